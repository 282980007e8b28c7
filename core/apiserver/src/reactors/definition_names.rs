//! A CustomResourceDefinition is granted its names and established in its own commit, so it can be used at once.

use std::collections::{BTreeMap, BTreeSet};

use muster_custom_resources::{TakenNames, status_of};
use muster_model::{Json, Name, Time, schema::table};
use serde_json::{Value, json};

use super::{API_SERVER, FollowUp, Reactor};
use crate::{
    Caller, Cluster,
    object::Change,
    registry::{DEFINITIONS, is_built_in},
};

#[derive(Default)]
pub struct DefinitionNames {
    /// The definitions whose status may be out of date.
    unchecked: BTreeSet<Name>,
    groups: BTreeMap<Name, Group>,
}

#[derive(Default)]
struct Group {
    /// Each name that has been granted, with the definition that has it.
    granted: BTreeSet<(Sort, Name, Name)>,
    /// The same by definition.
    names_of: BTreeMap<Name, Vec<(Sort, Name)>>,
    /// The definitions that were refused a name, which a change to another may free.
    waiting: BTreeSet<Name>,
}

/// Names clash only with others of their sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Resource,
    Kind,
}

impl Group {
    fn record(&mut self, definition: &Name, accepted: &Value) {
        for (sort, name) in self.names_of.remove(definition).unwrap_or_default() {
            self.granted.remove(&(sort, name, definition.clone()));
        }
        let resources = [&accepted["plural"], &accepted["singular"]].into_iter().chain(accepted["shortNames"].items());
        let resources = resources.map(|name| (Sort::Resource, name));
        let kinds = [&accepted["kind"], &accepted["listKind"]].map(|name| (Sort::Kind, name));
        for (sort, name) in resources.chain(kinds).filter(|(_, name)| !name.str().is_empty()) {
            self.granted.insert((sort, name.str().into(), definition.clone()));
            self.names_of.entry(definition.clone()).or_default().push((sort, name.str().into()));
        }
    }

    fn has_granted(&self, sort: Sort, name: &str) -> bool {
        let next = self.granted.range((sort, Name::from(name), Name::default())..).next();
        next.is_some_and(|(next_sort, next_name, _)| *next_sort == sort && next_name == name)
    }
}

/// A definition's name is its plural and its group.
fn group_of(definition: &str) -> &str {
    definition.split_once('.').unwrap_or_default().1
}

impl Reactor for DefinitionNames {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table != DEFINITIONS {
            return;
        }
        let Some(name) = change.new.as_ref().or(change.old.as_ref()).map(|it| &it.meta.name) else { return };
        let definition = change.new.as_ref().and_then(|new| new.value_or_log()).unwrap_or_default();
        let group = self.groups.entry(group_of(name).into()).or_default();
        group.record(name, &definition["status"]["acceptedNames"]);
        self.unchecked.extend(std::mem::take(&mut group.waiting));
        self.unchecked.insert(name.clone());
        if group.names_of.is_empty() {
            self.groups.remove(group_of(name));
        }
    }

    /// One at a time, because each takes names that the next may want.
    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        while let Some(name) = self.unchecked.pop_first() {
            let Some(stored) = cluster.objects.get(DEFINITIONS, "", &name) else { continue };
            let Some(definition) = stored.value_or_log() else { continue };
            let group = self.groups.entry(group_of(&name).into()).or_default();
            let status = status_of(&definition, &Taken { definition: &name, group }, now);
            if status["acceptedNames"] != definition["spec"]["names"] {
                group.waiting.insert(name);
            }
            if status != definition["status"] {
                let write = FollowUp::merge(DEFINITIONS, stored, "status", &status_patch(status));
                return vec![write.managed_by(API_SERVER).by(Caller::own_client())];
            }
        }
        Vec::new()
    }
}

fn status_patch(mut status: Value) -> Value {
    for optional in ["shortNames", "categories"] {
        status.field("acceptedNames").fields_mut().entry(optional).or_insert(Value::Null);
    }
    json!({"status": status})
}

/// The names that a definition cannot have: those of its group's other definitions and built-in resources.
struct Taken<'a> {
    definition: &'a str,
    group: &'a Group,
}

impl Taken<'_> {
    fn built_in(&self) -> impl Iterator<Item = &'static muster_model::schema::Resource> {
        // A definition that defines nothing cannot be mistaken for a built-in kind.
        let group = (!is_built_in(self.definition)).then(|| group_of(self.definition));
        table().resources.iter().filter(move |resource| Some(resource.group) == group)
    }
}

impl TakenNames for Taken<'_> {
    fn has_resource(&self, name: &str) -> bool {
        self.group.has_granted(Sort::Resource, name)
            || self.built_in().any(|it| it.plural == name || it.singular == name || it.short_names.contains(&name))
    }

    fn has_kind(&self, name: &str) -> bool {
        self.group.has_granted(Sort::Kind, name)
            || self.built_in().any(|it| it.kind == name || name.strip_suffix("List") == Some(it.kind))
    }
}
