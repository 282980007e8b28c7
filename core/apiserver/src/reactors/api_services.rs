//! The local APIServices: one for each built-in API, and one for each group and version that a definition serves.
//!
//! As in Kubernetes, a start puts back the built-in ones, and those of definitions are kept right at all times. An
//! APIService without the label that marks it as the server's is left alone.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Name, Time};
use muster_proto::PatchType;
use serde_json::{Value, json};

use super::{FollowUp, Reactor, patch_request};
use crate::{Cluster, object::Change, registry::DEFINITIONS};

const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";
const MANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

/// The priorities of a group and of a version, which order discovery.
type Priorities = (i64, i64);

const CUSTOM: Priorities = (1000, 100);
const BUILT_IN: [(&str, Priorities); 21] = [
    ("v1.", (18000, 1)),
    ("v1.admissionregistration.k8s.io", (16700, 15)),
    ("v1.apiextensions.k8s.io", (16700, 15)),
    ("v1.apps", (17800, 15)),
    ("v1.authentication.k8s.io", (17700, 15)),
    ("v1.authorization.k8s.io", (17600, 15)),
    ("v1.autoscaling", (17500, 15)),
    ("v1.batch", (17400, 15)),
    ("v1.certificates.k8s.io", (17300, 15)),
    ("v1.coordination.k8s.io", (16500, 15)),
    ("v1.discovery.k8s.io", (16200, 15)),
    ("v1.events.k8s.io", (17750, 15)),
    ("v1.flowcontrol.apiserver.k8s.io", (16100, 21)),
    ("v1.networking.k8s.io", (17200, 15)),
    ("v1.node.k8s.io", (16300, 15)),
    ("v1.policy", (17100, 15)),
    ("v1.rbac.authorization.k8s.io", (17000, 15)),
    ("v1.resource.k8s.io", (16200, 21)),
    ("v1.scheduling.k8s.io", (16600, 15)),
    ("v1.storage.k8s.io", (16800, 15)),
    ("v2.autoscaling", (17500, 30)),
];

#[derive(Default)]
pub struct ApiServices {
    has_started: bool,
    /// The APIServices that each definition needs.
    needed_by: BTreeMap<Name, Vec<Name>>,
    /// How many definitions need each APIService.
    needs: BTreeMap<Name, usize>,
    unchecked: BTreeSet<Name>,
}

impl ApiServices {
    fn redefine(&mut self, definition: &Name, cluster: &Cluster) {
        for name in self.needed_by.remove(definition).unwrap_or_default() {
            self.needs.entry(name.clone()).and_modify(|count| *count -= 1);
            self.unchecked.insert(name);
        }
        let versions = cluster.registry.versions_of(definition).iter().filter(|it| it.served_type().is_none());
        for resource in versions {
            let name = Name::from(format!("{}.{}", resource.api.version, resource.api.group));
            *self.needs.entry(name.clone()).or_default() += 1;
            self.needed_by.entry(definition.clone()).or_default().push(name.clone());
            self.unchecked.insert(name);
        }
    }

    fn check(&mut self, name: &Name, cluster: &Cluster, now: Time) -> Option<FollowUp> {
        let is_needed = self.needs.get(name).is_some_and(|count| *count > 0);
        if !is_needed {
            self.needs.remove(name);
        }
        if BUILT_IN.iter().any(|(built_in, _)| built_in == name) {
            return None;
        }
        let Some(found) = cluster.objects.get(API_SERVICES, "", name) else {
            return is_needed.then(|| local(name, CUSTOM, "true", now));
        };
        if found.meta.labels.get(MANAGED).is_none_or(|value| value != "true") || found.meta.is_deleting() {
            return None;
        }
        if !is_needed {
            return Some(FollowUp::delete(API_SERVICES, found));
        }
        let wanted = spec(name, CUSTOM);
        (found.value_or_log()?["spec"] != wanted).then(|| {
            let operations = json!([{"op": "add", "path": "/spec", "value": wanted}]);
            FollowUp::Write(patch_request(API_SERVICES, found, "", PatchType::Json, &operations).into())
        })
    }
}

impl Reactor for ApiServices {
    fn observe(&mut self, change: &Change, cluster: &Cluster, _: Time) {
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        match change.table.as_str() {
            DEFINITIONS => self.redefine(&object.meta.name, cluster),
            API_SERVICES => drop(self.unchecked.insert(object.meta.name.clone())),
            _ => {}
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        if !std::mem::replace(&mut self.has_started, true) {
            let missing = BUILT_IN.iter().filter(|(name, _)| cluster.objects.get(API_SERVICES, "", name).is_none());
            owed.extend(missing.map(|(name, priorities)| local(name, *priorities, "onstart", now)));
        }
        while let Some(name) = self.unchecked.pop_first() {
            owed.extend(self.check(&name, cluster, now));
        }
        owed
    }
}

fn spec(name: &str, (of_group, of_version): Priorities) -> Value {
    let (version, group) = name.split_once('.').unwrap_or_default();
    let mut spec = json!({"version": version, "groupPriorityMinimum": of_group, "versionPriority": of_version});
    if !group.is_empty() {
        spec["group"] = group.into();
    }
    spec
}

fn local(name: &str, priorities: Priorities, managed: &str, now: Time) -> FollowUp {
    let object = json!({
        "metadata": {"name": name, "labels": {MANAGED: managed}},
        "spec": spec(name, priorities),
        "status": {"conditions": [{
            "type": "Available", "status": "True", "lastTransitionTime": Value::from(now),
            "reason": "Local", "message": "Local APIServices are always available",
        }]},
    });
    FollowUp::Put { table: API_SERVICES, object }
}
