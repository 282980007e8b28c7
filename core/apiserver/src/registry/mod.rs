//! The resources that are served, and the names that they go by.

mod custom;
mod resource;
mod scale;
mod shape;
mod versions;

use std::{collections::BTreeSet, sync::Arc};

use muster_custom_resources::compare_versions;
use muster_model::{Name, Reason, Revision, Status, quote, schema::table};
pub use resource::Resource;
use rustc_hash::FxHashMap;
pub use scale::{SCALE_COLUMNS, ScalePaths, scale_cells, scale_type};
pub use shape::ResourceShape;
pub use versions::Versions;

use crate::{
    object::{Change, Object},
    objects::Objects,
};

/// The table of CustomResourceDefinitions. The table of each one's objects has the definition's name.
pub const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

pub struct Registry {
    /// Within a group, the preferred version comes first.
    resources: Vec<Arc<Resource>>,
    by_name: FxHashMap<String, Arc<Resource>>,
    by_kind: FxHashMap<(Name, Name), Arc<Resource>>,
    /// The version that a name without one stands for.
    by_table: FxHashMap<Name, Arc<Resource>>,
    /// The last revision at which custom objects went out of sight, or came back into it, with no change of their
    /// own. The log cannot tell a reader about that, so a reader from before it must list again.
    pub interrupted_at: Revision,
}

impl Registry {
    pub fn built_in() -> Self {
        let versions =
            table().groups.iter().flat_map(|group| group.versions.iter().map(|version| (group.name, *version)));
        let entries = versions
            .flat_map(|place| table().resources.iter().filter(move |entry| (entry.group, entry.version) == place));
        Self::new(entries.filter_map(Resource::built_in).map(Arc::new).collect(), 0)
    }

    /// The registry after a change to a definition, unless that leaves it as it is.
    pub fn redefined(&self, change: &Change, objects: &Objects) -> Option<Self> {
        let table = change.new.as_ref().or(change.old.as_ref())?.meta.name.as_str();
        let (served, mut resources): (Vec<_>, Vec<_>) =
            self.resources.iter().cloned().partition(|resource| resource.table == table);
        let essence = |state: &Option<Arc<Object>>| state.as_deref().and_then(custom::essence);
        let wanted = essence(&change.new);
        if served.iter().any(|resource| resource.served_type().is_some()) || wanted == essence(&change.old) {
            return None;
        }
        let defined = wanted.map(|wanted| custom::resources(table, &wanted, change.revision)).unwrap_or_default();
        let is_withdrawn = !served.is_empty() && defined.is_empty();
        let versions_before: BTreeSet<_> = served.iter().map(|resource| &resource.api.version).collect();
        let versions_after: BTreeSet<_> = defined.iter().map(|resource| &resource.api.version).collect();
        let is_interrupted = is_withdrawn || (versions_before != versions_after && objects.count(table) > 0);
        let interrupted_at = if is_interrupted { change.revision } else { self.interrupted_at };

        resources.extend(defined.into_iter().map(Arc::new));
        let first_custom = resources.partition_point(|resource| resource.served_type().is_some());
        resources[first_custom..].sort_by(|left, right| {
            let left = &left.api;
            let right = &right.api;
            left.group
                .cmp(&right.group)
                .then(compare_versions(&left.version, &right.version))
                .then(left.plural.cmp(&right.plural))
        });
        Some(Self::new(resources, interrupted_at))
    }

    fn new(resources: Vec<Arc<Resource>>, interrupted_at: Revision) -> Self {
        // A name without a version avoids the versions that need a webhook, so that controllers do not depend on one.
        let mut by_preference: Vec<_> = resources.iter().collect();
        by_preference.sort_by_key(|resource| resource.is_served_through_webhook());

        let mut by_table = FxHashMap::default();
        for &resource in &by_preference {
            by_table.entry(resource.table.clone()).or_insert_with(|| resource.clone());
        }
        let kind_of = |resource: &Arc<Resource>| (resource.api_version.clone(), resource.api.kind.as_str().into());
        let by_kind = resources.iter().map(|resource| (kind_of(resource), resource.clone())).collect();
        Self { by_name: index_names(&by_preference), resources, by_kind, by_table, interrupted_at }
    }

    pub fn all(&self) -> &[Arc<Resource>] {
        &self.resources
    }

    /// One version of each kind.
    pub fn one_for_each_table(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let is_chosen = |resource: &&Arc<Resource>| {
            self.of_table(&resource.table).is_some_and(|chosen| Arc::ptr_eq(chosen, resource))
        };
        self.resources.iter().filter(is_chosen)
    }

    /// `None` if no version of the table's kind is served.
    pub fn of_table(&self, table: &str) -> Option<&Arc<Resource>> {
        self.by_table.get(table)
    }

    /// The other versions and groups in which the same objects are served.
    pub fn equivalents<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.resources.iter().filter(|other| other.table == resource.table && other.api_version != resource.api_version)
    }

    /// Whether a table is a built-in kind's. A definition can have such a name, and then defines nothing.
    pub fn is_built_in(&self, table: &str) -> bool {
        self.of_table(table).is_some_and(|resource| resource.served_type().is_some())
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

/// Where names clash, a full name comes first, then a plural, then any other name. Among equals the earlier wins.
fn index_names(resources: &[&Arc<Resource>]) -> FxHashMap<String, Arc<Resource>> {
    let mut by_name: FxHashMap<_, _> =
        resources.iter().map(|&resource| (resource.full_name(), resource.clone())).collect();
    let plurals = resources.iter().map(|&resource| (resource, &resource.api.plural));
    let aliases = resources.iter().flat_map(|&resource| {
        let api = &resource.api;
        [&api.kind, &api.singular].into_iter().chain(&api.short_names).map(move |alias| (resource, alias))
    });
    for (resource, name) in plurals.chain(aliases) {
        let group = &resource.api.group;
        let version = &resource.api.version;
        for name in [name.clone(), format!("{name}.{group}"), format!("{name}.{version}.{group}")] {
            by_name.entry(name).or_insert_with(|| resource.clone());
        }
    }
    by_name
}
