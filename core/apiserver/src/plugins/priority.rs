//! Gives each Pod the priority of its PriorityClass.

use std::collections::BTreeMap;

use muster_model::{Json, Name};
use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::{Cluster, Halt, object::Change};

pub const PRIORITY_CLASSES: &str = "priorityclasses.scheduling.k8s.io";
/// The name, value and description of the classes that every cluster has.
pub const SYSTEM_PRIORITY_CLASSES: [(&str, i64, &str); 2] = [
    ("system-node-critical", 2_000_001_000, "For Pods without which their node cannot work."),
    ("system-cluster-critical", 2_000_000_000, "For Pods without which the cluster cannot work, on whichever node."),
];
static NO_CLASS: Class = Class { value: 0, policy: Name::new_static("PreemptLowerPriority"), is_default: false };

#[derive(Default)]
pub struct Priorities {
    classes: BTreeMap<Name, Class>,
}

struct Class {
    value: i64,
    policy: Name,
    is_default: bool,
}

impl Priorities {
    fn default_class(&self) -> Option<&Name> {
        self.classes.iter().find(|(_, class)| class.is_default).map(|(name, _)| name)
    }

    fn resolve(&self, spec: &mut Value) -> Result<(), String> {
        if let Some(name) = self.default_class() {
            spec.set_default("priorityClassName", name.as_str());
        }
        let Class { value, policy, .. } = match spec["priorityClassName"].str() {
            "" => &NO_CLASS,
            name => self.classes.get(name).ok_or_else(|| format!("no PriorityClass with name {name} was found"))?,
        };
        let overruled = |what: String, computed: &dyn std::fmt::Display| {
            Err(format!(
                "the {what} must not be provided in pod spec; priority admission controller computed {computed} from \
                 the given PriorityClass name"
            ))
        };
        if let Some(given) = spec["priority"].as_i64().filter(|given| given != value) {
            return overruled(format!("integer value of priority ({given})"), value);
        }
        if let Some(given) = spec["preemptionPolicy"].as_str().filter(|given| given != policy) {
            return overruled(format!("string value of PreemptionPolicy ({given})"), policy);
        }
        spec.set("priority", *value);
        spec.set("preemptionPolicy", policy.as_str());
        Ok(())
    }
}

impl Plugin for Priorities {
    fn name(&self) -> &'static str {
        "Priority"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.writes("pods") || request.is_for(PRIORITY_CLASSES)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[PRIORITY_CLASSES])
    }

    fn mutate(&self, request: &Admission, pod: &mut Value, old: Option<&Value>) -> Result<(), Halt> {
        if !request.is_for("pods") {
            return Ok(());
        }
        if let Some(old) = old {
            for computed in ["priority", "preemptionPolicy"] {
                pod.field("spec").set_default(computed, old["spec"][computed].clone());
            }
        } else if let Err(why) = self.resolve(pod.field("spec")) {
            return Err(request
                .forbid(pod, why)
                .due_to("PriorityClass", pod["spec"]["priorityClassName"].str())
                .into());
        }
        Ok(())
    }

    fn validate(&self, request: &Admission, class: &Value, _: Option<&Value>) -> Result<(), Halt> {
        if !request.is_for(PRIORITY_CLASSES) {
            return Ok(());
        }
        if request.operation == Operation::Delete
            && SYSTEM_PRIORITY_CLASSES.iter().any(|(name, ..)| *name == request.name)
        {
            return Err(request.forbid(class, "this is a system priority class and cannot be deleted").into());
        }
        if class["globalDefault"].is_true()
            && let Some(other) = self.default_class().filter(|other| **other != request.name)
        {
            let why = format!("PriorityClass {other} is already marked as default. Only one default can exist");
            return Err(request.forbid(class, why).due_to("PriorityClass", other).into());
        }
        Ok(())
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        if change.table != PRIORITY_CLASSES {
            return;
        }
        if let Some(old) = &change.old {
            self.classes.remove(&old.meta.name);
        }
        if let Some(new) = &change.new
            && let Some(value) = new.value_or_log()
        {
            let class = Class {
                value: value["value"].int(),
                policy: value["preemptionPolicy"].str().into(),
                is_default: value["globalDefault"].is_true(),
            };
            self.classes.insert(new.meta.name.clone(), class);
        }
    }
}
