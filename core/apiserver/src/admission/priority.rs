//! Gives each Pod the priority of its PriorityClass.

use std::collections::BTreeMap;

use muster_model::{Json, Name, Status, Time};
use serde_json::{Value, json};

use super::{Admission, FollowUp};
use crate::{
    object::{Change, Object},
    writes::{Attempt, Cluster},
};

const CLASSES: &str = "priorityclasses.scheduling.k8s.io";
const SYSTEM_CLASSES: [(&str, i64, &str); 2] = [
    ("system-node-critical", 2_000_001_000, "For Pods without which their node cannot work."),
    ("system-cluster-critical", 2_000_000_000, "For Pods without which the cluster cannot work, on whichever node."),
];
static NO_CLASS: Class = Class { value: 0, policy: Name::new_static("PreemptLowerPriority"), is_default: false };

#[derive(Default)]
pub struct Priorities {
    classes: BTreeMap<Name, Class>,
    has_started: bool,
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

impl Admission for Priorities {
    fn mutate(&self, attempt: &Attempt, pod: &mut Value, old: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        if !attempt.is_for("pods") {
            return Ok(());
        }
        let Some(old) = old else { return self.resolve(pod.field("spec")).map_err(|why| attempt.forbid(pod, why)) };
        for computed in ["priority", "preemptionPolicy"] {
            pod.field("spec").set_default(computed, old["spec"][computed].clone());
        }
        Ok(())
    }

    fn validate(&self, attempt: &Attempt, class: &Value, _: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        if attempt.is_for(CLASSES)
            && class["globalDefault"].is_true()
            && let Some(other) = self.default_class().filter(|other| **other != attempt.name)
        {
            let why = format!("PriorityClass {other} is already marked as default. Only one default can exist");
            return Err(attempt.forbid(class, why));
        }
        Ok(())
    }

    fn validate_delete(&self, attempt: &Attempt, _: &Object, _: &Cluster) -> Result<(), Status> {
        if attempt.is_for(CLASSES) && SYSTEM_CLASSES.iter().any(|(name, ..)| *name == attempt.name) {
            return Err(attempt.forbid(&Value::Null, "this is a system priority class and cannot be deleted"));
        }
        Ok(())
    }

    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table != CLASSES {
            return;
        }
        if let Some(old) = &change.old {
            self.classes.remove(&old.meta.name);
        }
        if let Some(new) = &change.new {
            let class = new.value();
            let (value, policy) = (class["value"].int(), class["preemptionPolicy"].str().into());
            let is_default = class["globalDefault"].is_true();
            self.classes.insert(new.meta.name.clone(), Class { value, policy, is_default });
        }
    }

    fn follow_ups(&mut self, _: &Cluster, _: Time) -> Vec<FollowUp> {
        if std::mem::replace(&mut self.has_started, true) {
            return Vec::new();
        }
        let create = |(name, value, description)| {
            FollowUp::create(&json!({
                "apiVersion": "scheduling.k8s.io/v1",
                "kind": "PriorityClass",
                "metadata": {"name": name},
                "value": value,
                "description": description,
            }))
        };
        SYSTEM_CLASSES.into_iter().filter(|(name, ..)| !self.classes.contains_key(*name)).map(create).collect()
    }
}
