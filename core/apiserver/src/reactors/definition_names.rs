//! A CustomResourceDefinition is granted its names and established in its own commit, so it can be used at once.

use std::collections::BTreeSet;

use muster_custom_resources::{Names, status_of};
use muster_model::{Json, Name, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster,
    object::{Change, Object},
    registry::DEFINITIONS,
};

#[derive(Default)]
pub struct DefinitionNames {
    /// The definitions whose status may be out of date.
    unchecked: BTreeSet<Name>,
    /// Those that were refused a name, which any change to another may free.
    waiting: BTreeSet<Name>,
}

impl Reactor for DefinitionNames {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table == DEFINITIONS {
            self.unchecked.append(&mut self.waiting);
            self.unchecked.extend(change.new.iter().map(|definition| definition.meta.name.clone()));
        }
    }

    /// One at a time, because each takes names that the next may want.
    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        while let Some(name) = self.unchecked.pop_first() {
            let Some(stored) = cluster.objects.get(DEFINITIONS, "", &name) else { continue };
            let Some(definition) = stored.value_or_log() else { continue };
            let status = status_of(&definition, &names_taken(stored, definition["spec"]["group"].str(), cluster), now);
            if status["acceptedNames"] != definition["spec"]["names"] {
                self.waiting.insert(name);
            }
            if status != definition["status"] {
                return vec![FollowUp::merge(DEFINITIONS, stored, "status", &status_patch(status))];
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

fn names_taken(definition: &Object, group: &str, cluster: &Cluster) -> Names {
    let mut names = Names::default();
    for resource in cluster.registry.all().iter().filter(|resource| resource.api.group == group) {
        if resource.table != definition.meta.name || resource.served_type().is_some() {
            let api = &resource.api;
            names.resources.extend([&api.plural, &api.singular].into_iter().chain(&api.short_names).cloned());
            names.kinds.extend([api.kind.clone(), format!("{}List", api.kind)]);
        }
    }
    names
}
