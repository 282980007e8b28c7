//! How objects refer to each other, apart from ownership.

use std::collections::BTreeSet;

use muster_explain::{Object, Target};
use muster_model::Json;
use serde_json::Value;

use super::{Scene, containers::pod_spec_of};

const MAX_LINKS: usize = 30;
/// Where a volume, a projected source, an `envFrom` entry or a variable's `valueFrom` names another object.
const REFERENCES: [(&str, &str); 8] = [
    ("/configMap/name", "ConfigMap"),
    ("/configMapKeyRef/name", "ConfigMap"),
    ("/configMapRef/name", "ConfigMap"),
    ("/persistentVolumeClaim/claimName", "PersistentVolumeClaim"),
    ("/secret/name", "Secret"),
    ("/secret/secretName", "Secret"),
    ("/secretKeyRef/name", "Secret"),
    ("/secretRef/name", "Secret"),
];

pub fn selects_pods(object: &Object) -> bool {
    matches!((object.group(), object.kind.as_str()), ("", "Service") | ("policy", "PodDisruptionBudget"))
}

/// The Services that select this Pod, or a Pod that this object owns.
pub fn services_of(scene: &Scene, object: &Object) -> Vec<Target> {
    if selects_pods(object) {
        return Vec::new();
    }
    let is_own = |pod: &&Object| scene.family.contains(&pod.meta.uid);
    let beside =
        super::core(scene.cluster, "Service").filter(|service| service.meta.namespace == object.meta.namespace);
    let serving = beside.filter(|service| scene.cluster.objects.selected_pods(service).iter().any(is_own));
    serving.take(MAX_LINKS).map(Object::target).collect()
}

/// The ConfigMaps, Secrets and claims that a Pod or a template names. They need not exist.
pub fn used_by(object: &Object, value: &Value) -> Vec<Target> {
    let spec = pod_spec_of(object, value);
    let mut sources = Vec::new();
    for volume in spec["volumes"].items() {
        sources.push(volume);
        sources.extend(volume["projected"]["sources"].items());
    }
    for container in spec["initContainers"].items().iter().chain(spec["containers"].items()) {
        sources.extend(container["envFrom"].items());
        sources.extend(container["env"].items().iter().map(|variable| &variable["valueFrom"]));
    }
    let mut used = BTreeSet::new();
    for source in sources {
        for (pointer, kind) in REFERENCES {
            if let Some(name) = source.pointer(pointer).and_then(Value::as_str) {
                used.insert(Target::new(kind, &object.meta.namespace, name));
            }
        }
    }
    used.into_iter().take(MAX_LINKS).collect()
}
