//! The kinds that the cluster knows: the built-in ones, and those that are defined at present.

use std::{collections::BTreeMap, sync::LazyLock};

use muster_controller::{Cache, Change, Index, Update};
use muster_model::{Name, schema};

use crate::{
    definition::Definition,
    object::{GroupKind, split_api_version},
};

#[derive(Default)]
pub struct Kinds {
    pub definitions: Cache<Definition>,
    by_kind: Index<GroupKind, Definition>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// By group and kind.
static BUILT_IN: LazyLock<BTreeMap<(&str, &str), Vec<&schema::Resource>>> = LazyLock::new(|| {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for resource in schema::table().resources.iter().filter(|resource| resource.verbs.contains(&"watch")) {
        kinds.entry((resource.group, resource.kind)).or_default().push(resource);
    }
    kinds
});

fn built_in<'a>(group: &'a str, kind: &'a str) -> Option<&'a [&'a schema::Resource]> {
    let kinds: &BTreeMap<(&str, &str), _> = &BUILT_IN;
    kinds.get(&(group, kind)).map(Vec::as_slice)
}

/// The kind, unless it is built in.
pub fn custom(api_version: &str, kind: &Name) -> Option<GroupKind> {
    built_in(split_api_version(api_version).0, kind).is_none().then(|| GroupKind::of(api_version, kind))
}

impl Kinds {
    pub fn observe(&mut self, change: &Change) -> Update<Definition> {
        let update = self.definitions.apply(change);
        self.by_kind.update(&update, Definition::group_kind);
        update
    }

    pub fn definitions_of(&self, kind: &GroupKind) -> impl Iterator<Item = &Definition> {
        self.by_kind.get(kind)
    }

    /// `None` unless the collector sees all objects of the kind, and so can tell that one is not there.
    pub fn scope(&self, api_version: &str, kind: &Name) -> Option<Scope> {
        let (group, version) = split_api_version(api_version);
        let is_namespaced = match built_in(group, kind) {
            Some(_) if kind == "Event" => return None,
            Some(versions) => versions.iter().find(|resource| resource.version == version)?.namespaced,
            None => {
                let mut definitions = self.by_kind.get(&GroupKind::of(api_version, kind));
                definitions.find(|definition| definition.serves(version))?.is_namespaced()
            }
        };
        Some(if is_namespaced { Scope::Namespaced } else { Scope::Cluster })
    }

    /// As in `deployments.apps`, or `pods.` in the core group.
    pub fn resource(&self, kind: &GroupKind) -> String {
        match built_in(&kind.group, &kind.kind).and_then(<[_]>::first) {
            Some(resource) => format!("{}.{}", resource.plural, resource.group),
            None => self.definitions_of(kind).next().map_or(&kind.kind, |found| &found.metadata.name).to_string(),
        }
    }
}
