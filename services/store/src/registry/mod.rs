//! The resources that are served, and the names that they go by.

mod custom;
mod resource;
mod scale;

use std::sync::Arc;

use muster_custom_resources::compare_versions;
use muster_model::{Name, Reason, Status, quote, schema::table};
pub use resource::Resource;
use rustc_hash::FxHashMap;
pub use scale::{SCALE_COLUMNS, ScalePaths, scale_cells, scale_type};

use crate::object::{Change, Object};

/// The table of CustomResourceDefinitions. The table of each one's objects has the definition's name.
pub const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

pub struct Registry {
    /// Within a group, the preferred version comes first.
    resources: Vec<Arc<Resource>>,
    by_name: FxHashMap<String, Arc<Resource>>,
    by_kind: FxHashMap<(Name, Name), Arc<Resource>>,
}

impl Registry {
    pub fn built_in() -> Self {
        let versions =
            table().groups.iter().flat_map(|group| group.versions.iter().map(|version| (group.name, *version)));
        let entries = versions
            .flat_map(|place| table().resources.iter().filter(move |entry| (entry.group, entry.version) == place));
        Self::new(entries.filter_map(Resource::built_in).map(Arc::new).collect())
    }

    /// The registry after a change to a definition, unless that leaves it as it is.
    pub fn redefined(&self, change: &Change) -> Option<Self> {
        let table = change.new.as_ref().or(change.old.as_ref())?.meta.name.as_str();
        let (served, mut resources): (Vec<_>, Vec<_>) =
            self.resources.iter().cloned().partition(|resource| resource.table == table);
        let essence = |state: &Option<Arc<Object>>| state.as_deref().and_then(custom::essence);
        let wanted = essence(&change.new);
        if served.iter().any(|resource| resource.served_type().is_some()) || wanted == essence(&change.old) {
            return None;
        }
        resources
            .extend(wanted.iter().flat_map(|wanted| custom::resources(table, wanted, change.revision)).map(Arc::new));
        let first_custom = resources.partition_point(|resource| resource.served_type().is_some());
        resources[first_custom..].sort_by(|left, right| {
            let (left, right) = (&left.api, &right.api);
            left.group
                .cmp(&right.group)
                .then(compare_versions(&left.version, &right.version))
                .then(left.plural.cmp(&right.plural))
        });
        Some(Self::new(resources))
    }

    fn new(resources: Vec<Arc<Resource>>) -> Self {
        let mut by_name = FxHashMap::default();
        // Where names clash, a plural comes before any other name, and then the earlier group wins.
        let plurals = resources.iter().map(|resource| (resource, &resource.api.plural));
        let aliases = resources.iter().flat_map(|resource| {
            let api = &resource.api;
            [&api.kind, &api.singular].into_iter().chain(&api.short_names).map(move |alias| (resource, alias))
        });
        for (resource, name) in plurals.chain(aliases) {
            let (group, version) = (&resource.api.group, &resource.api.version);
            for name in [name.clone(), format!("{name}.{group}"), format!("{name}.{version}.{group}")] {
                by_name.entry(name).or_insert_with(|| resource.clone());
            }
        }
        let kind_of = |resource: &Arc<Resource>| (resource.api_version.clone(), resource.api.kind.as_str().into());
        let by_kind = resources.iter().map(|resource| (kind_of(resource), resource.clone())).collect();
        Self { resources, by_name, by_kind }
    }

    pub fn all(&self) -> &[Arc<Resource>] {
        &self.resources
    }

    /// The preferred version of each kind.
    pub fn one_for_each_table(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let is_preferred =
            |resource: &&Arc<Resource>| self.named(&resource.table).is_ok_and(|first| Arc::ptr_eq(first, resource));
        self.resources.iter().filter(is_preferred)
    }

    /// The resource with a name as kubectl takes them.
    pub fn named(&self, name: &str) -> Result<&Arc<Resource>, Status> {
        self.by_name.get(name).or_else(|| self.by_name.get(&name.to_lowercase())).ok_or_else(|| match name {
            "" => Status::bad_request("name a resource, such as \"pods\""),
            name => Status::new(Reason::NotFound, format!("the server doesn't have a resource type {}", quote(name))),
        })
    }

    pub fn of_kind(&self, api_version: &str, kind: &str) -> Result<&Arc<Resource>, Status> {
        self.by_kind.get(&(api_version.into(), kind.into())).ok_or_else(|| match (api_version, kind) {
            ("", _) | (_, "") => Status::bad_request("the object needs an apiVersion and a kind"),
            _ => Status::new(
                Reason::NotFound,
                format!("no matches for kind {} in version {}", quote(kind), quote(api_version)),
            ),
        })
    }
}
