//! Finding resources by their names.
//!
//! The built-in resources never change, so they are in hash maps. The custom ones are in persistent maps, so that a new
//! registry shares all but one definition with the last, and a definition costs the same however many there are.

use std::{ops::Bound, sync::Arc};

use muster_custom_resources::compare_versions;
use muster_model::{Name, Revision, schema::table};
use rpds::RedBlackTreeMapSync;
use rustc_hash::FxHashMap;

use super::Resource;

/// Where names clash, the first of these wins. Among equals the resource that discovery lists earlier does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    #[default]
    Full,
    Plural,
    Alias,
}

/// Every name that kubectl takes for a resource.
fn names_of(resource: &Resource) -> Vec<(String, Sort)> {
    let api = &resource.api;
    let aliases = [&api.kind, &api.singular].into_iter().chain(&api.short_names).map(|alias| (alias, Sort::Alias));
    let mut names = vec![(resource.full_name(), Sort::Full)];
    for (name, sort) in [(&api.plural, Sort::Plural)].into_iter().chain(aliases) {
        let forms = [name.clone(), format!("{name}.{}", api.group), format!("{name}.{}.{}", api.version, api.group)];
        names.extend(forms.map(|form| (form, sort)));
    }
    names
}

fn kind_of(resource: &Resource) -> (Name, Name) {
    (resource.api_version.clone(), resource.api.kind.as_str().into())
}

#[derive(Default)]
pub struct BuiltIn {
    /// Within a group, the preferred version comes first.
    pub resources: Vec<Arc<Resource>>,
    pub by_name: FxHashMap<String, (Sort, Arc<Resource>)>,
    pub by_kind: FxHashMap<(Name, Name), Arc<Resource>>,
    /// The versions and groups in which a table's objects are served, the preferred one first.
    pub by_table: FxHashMap<Name, Vec<Arc<Resource>>>,
}

impl BuiltIn {
    pub fn new() -> Self {
        let versions =
            table().groups.iter().flat_map(|group| group.versions.iter().map(|version| (group.name, *version)));
        let entries = versions
            .flat_map(|place| table().resources.iter().filter(move |entry| (entry.group, entry.version) == place));
        let mut index = Self::default();
        for resource in entries.filter_map(Resource::built_in).map(Arc::new) {
            for (name, sort) in names_of(&resource) {
                if index.by_name.get(&name).is_none_or(|(earlier, _)| sort < *earlier) {
                    index.by_name.insert(name, (sort, resource.clone()));
                }
            }
            index.by_kind.insert(kind_of(&resource), resource.clone());
            index.by_table.entry(resource.table.clone()).or_default().push(resource.clone());
            index.resources.push(resource);
        }
        index
    }
}

/// One definition's claim to a name. Of the claims to one name, the least wins.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    name: Name,
    sort: Sort,
    group: Name,
    table: Name,
}

#[derive(Clone, Default)]
pub struct Defined {
    /// Each definition's served versions, first the one that a name without a version stands for.
    pub by_table: RedBlackTreeMapSync<Name, Vec<Arc<Resource>>>,
    pub by_kind: RedBlackTreeMapSync<(Name, Name), Arc<Resource>>,
    /// The tables, by the revision at which their definitions last changed.
    pub by_revision: RedBlackTreeMapSync<Revision, Name>,
    by_name: RedBlackTreeMapSync<Claim, Arc<Resource>>,
}

impl Defined {
    /// Replaces the resources of one definition.
    pub fn replace(&mut self, table: &Name, mut resources: Vec<Arc<Resource>>) {
        for resource in self.by_table.get(table).cloned().unwrap_or_default() {
            for claim in claims_of(&resource) {
                self.by_name.remove_mut(&claim);
            }
            self.by_kind.remove_mut(&kind_of(&resource));
            self.by_revision.remove_mut(&resource.defined_at());
        }
        self.by_table.remove_mut(table);
        let Some(any) = resources.first() else { return };
        self.by_revision.insert_mut(any.defined_at(), table.clone());

        // A name without a version avoids the versions that need a webhook, so that controllers do not depend on one.
        resources.sort_by(|left, right| compare_versions(&left.api.version, &right.api.version));
        resources.sort_by_key(|resource| resource.is_served_through_webhook());
        // The preferred version comes last here, and so keeps the names that all versions claim.
        for resource in resources.iter().rev() {
            claims_of(resource).for_each(|claim| self.by_name.insert_mut(claim, resource.clone()));
            self.by_kind.insert_mut(kind_of(resource), resource.clone());
        }
        self.by_table.insert_mut(table.clone(), resources);
    }

    pub fn named(&self, name: &str) -> Option<(Sort, &Arc<Resource>)> {
        if self.by_name.is_empty() {
            return None;
        }
        let least = Claim { name: name.into(), ..Claim::default() };
        let (claim, resource) = self.by_name.range((Bound::Included(least), Bound::Unbounded)).next()?;
        (claim.name == name).then_some((claim.sort, resource))
    }
}

fn claims_of(resource: &Resource) -> impl Iterator<Item = Claim> {
    let group = Name::from(&resource.api.group);
    let claim = move |(name, sort): (String, Sort)| Claim {
        name: name.into(),
        sort,
        group: group.clone(),
        table: resource.table.clone(),
    };
    names_of(resource).into_iter().map(claim)
}
