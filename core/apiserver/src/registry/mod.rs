//! The resources that are served, and the names that they go by.

mod custom;
mod equivalents;
mod index;
mod resource;
mod scale;
mod shape;
mod versions;

use std::{
    collections::BTreeSet,
    ops::Bound,
    sync::{Arc, OnceLock},
};

pub use equivalents::Equivalents;
use index::{BuiltIn, Defined, Sort};
use muster_custom_resources::compare_versions;
use muster_model::{Reason, Revision, Status, quote, schema::table};
pub use resource::Resource;
pub use scale::{SCALE_COLUMNS, ScalePaths, scale_cells, scale_type};
pub use shape::ResourceShape;
pub use versions::Versions;

use crate::{
    object::{Change, Object},
    objects::Objects,
};

/// The table of CustomResourceDefinitions. The table of each one's objects has the definition's name.
pub const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// Whether a definition has the name of a built-in resource. It is established, and defines nothing.
pub(crate) fn is_built_in(definition: &str) -> bool {
    let name = definition.split_once('.');
    table().resources.iter().any(|resource| name == Some((resource.plural, resource.group)))
}

pub struct Registry {
    built_in: Arc<BuiltIn>,
    defined: Defined,
    /// All resources in the order of discovery. It is made only if it is asked for.
    listed: OnceLock<Vec<Arc<Resource>>>,
    /// The last revision at which custom objects went out of sight, or came back into it, with no change of their
    /// own. The log cannot tell a reader about that, so a reader from before it must list again.
    pub interrupted_at: Revision,
}

impl Registry {
    pub fn built_in() -> Self {
        let built_in = Arc::new(BuiltIn::new());
        Self { built_in, defined: Defined::default(), listed: OnceLock::new(), interrupted_at: 0 }
    }

    /// The registry after a change to a definition, unless that leaves it as it is.
    pub fn redefined(&self, change: &Change, objects: &Objects) -> Option<Self> {
        let table = &change.new.as_ref().or(change.old.as_ref())?.meta.name;
        let served = self.versions_of(table);
        let essence = |state: &Option<Arc<Object>>| state.as_deref().and_then(custom::essence);
        let wanted = essence(&change.new);
        if is_built_in(table) || wanted == essence(&change.old) {
            return None;
        }
        let defined = wanted.map(|wanted| custom::resources(table, &wanted, change.revision)).unwrap_or_default();
        let is_withdrawn = !served.is_empty() && defined.is_empty();
        let versions_before: BTreeSet<_> = served.iter().map(|resource| &resource.api.version).collect();
        let versions_after: BTreeSet<_> = defined.iter().map(|resource| &resource.api.version).collect();
        let is_interrupted = is_withdrawn || (versions_before != versions_after && objects.count(table) > 0);
        let interrupted_at = if is_interrupted { change.revision } else { self.interrupted_at };

        let mut index = self.defined.clone();
        index.replace(table, defined.into_iter().map(Arc::new).collect());
        Some(Self { built_in: self.built_in.clone(), defined: index, listed: OnceLock::new(), interrupted_at })
    }

    /// The built-in resources come first, and within a group the preferred version does.
    pub fn all(&self) -> &[Arc<Resource>] {
        self.listed.get_or_init(|| {
            let mut custom: Vec<_> = self.defined.by_table.values().flatten().collect();
            custom.sort_by(|left, right| {
                let by_group = left.api.group.cmp(&right.api.group);
                let by_version = || compare_versions(&left.api.version, &right.api.version);
                by_group.then_with(by_version).then_with(|| left.api.plural.cmp(&right.api.plural))
            });
            self.built_in.resources.iter().chain(custom).cloned().collect()
        })
    }

    /// One version of each custom kind that is new or has changed since an earlier registry.
    pub fn defined_since(&self, earlier: &Self) -> impl Iterator<Item = &Arc<Resource>> {
        let known = earlier.defined.by_revision.last().map_or(0, |(revision, _)| *revision);
        let later = self.defined.by_revision.range((Bound::Excluded(known), Bound::Unbounded));
        later.filter_map(|(_, table)| self.of_table(table))
    }

    /// The versions and groups in which a table's objects are served.
    pub(crate) fn versions_of(&self, table: &str) -> &[Arc<Resource>] {
        self.built_in.by_table.get(table).or_else(|| self.defined.by_table.get(table)).map_or(&[], Vec::as_slice)
    }

    /// One version of each kind.
    pub fn one_for_each_table(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let is_chosen = |resource: &&Arc<Resource>| {
            self.of_table(&resource.table).is_some_and(|chosen| Arc::ptr_eq(chosen, resource))
        };
        self.all().iter().filter(is_chosen)
    }

    /// The version that a name without one stands for. `None` if no version of the table's kind is served.
    pub fn of_table(&self, table: &str) -> Option<&Arc<Resource>> {
        self.versions_of(table).first()
    }

    /// The other versions and groups in which the same objects are served.
    pub fn equivalents<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.versions_of(&resource.table).iter().filter(|other| other.api_version != resource.api_version)
    }

    /// The resource with a name as kubectl takes them.
    pub fn named(&self, name: &str) -> Result<&Arc<Resource>, Status> {
        self.named_exactly(name).or_else(|| self.named_exactly(&name.to_lowercase())).ok_or_else(|| match name {
            "" => Status::bad_request("name a resource, such as \"pods\""),
            name => Status::new(Reason::NotFound, format!("the server doesn't have a resource type {}", quote(name))),
        })
    }

    fn named_exactly(&self, name: &str) -> Option<&Arc<Resource>> {
        let built_in = self.built_in.by_name.get(name).map(|(sort, resource)| (*sort, resource));
        match built_in {
            // Only a full name beats a plural, and that has dots. So `pods` needs no search among the definitions.
            Some((sort, resource)) if sort == Sort::Full || (sort == Sort::Plural && !name.contains('.')) => {
                Some(resource)
            }
            _ => built_in.into_iter().chain(self.defined.named(name)).min_by_key(|(sort, _)| *sort).map(|(_, it)| it),
        }
    }

    pub fn of_kind(&self, api_version: &str, kind: &str) -> Result<&Arc<Resource>, Status> {
        let key = (api_version.into(), kind.into());
        self.built_in.by_kind.get(&key).or_else(|| self.defined.by_kind.get(&key)).ok_or_else(|| {
            match (api_version, kind) {
                ("", _) | (_, "") => Status::bad_request("the object needs an apiVersion and a kind"),
                _ => Status::new(
                    Reason::NotFound,
                    format!("no matches for kind {} in version {}", quote(kind), quote(api_version)),
                ),
            }
        })
    }
}
