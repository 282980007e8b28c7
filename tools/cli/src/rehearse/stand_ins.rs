//! What an input takes for granted: its namespaces, and whatever the workloads of a dump needed in order to run.

use std::collections::{BTreeMap, BTreeSet};

use muster_catalog::WorkloadKind;
use muster_manifest::{Manifest, Report};
use muster_model::{Json, quote};
use muster_rehearsal::{Id, RehearsalCluster};
use serde_json::{Value, json};

use super::input::{manifest_of, namespace_of};

/// Where a volume, a projected source, an `envFrom` entry or a variable's `valueFrom` names configuration.
const REFERENCES: [(&str, &str); 6] = [
    ("configMap", "ConfigMap"),
    ("configMapKeyRef", "ConfigMap"),
    ("configMapRef", "ConfigMap"),
    ("secret", "Secret"),
    ("secretKeyRef", "Secret"),
    ("secretRef", "Secret"),
];

/// A kind, a namespace and a name.
type Need<'a> = (&'a str, &'a str, &'a str);
/// With the keys that a ConfigMap or a Secret must have.
type Needs<'a> = BTreeMap<Need<'a>, BTreeSet<&'a str>>;

/// For objects that are running already. It leaves out what `later` will bring and could not change.
pub fn for_running(
    manifests: &[Manifest],
    later: &[&Manifest],
    default: &str,
    cluster: &RehearsalCluster,
    report: &mut Report,
) -> Vec<Manifest> {
    let mut needed = needs_of_all(manifests, default);
    for dump in manifests.iter().filter(|it| it.is_dump()) {
        add_configuration(pod_spec_of(dump), namespace_of(dump, default), &mut needed);
    }
    let can_change = |it: &Manifest| matches!(it.kind(), "Namespace" | "ServiceAccount" | "ConfigMap" | "Secret");
    for given in manifests.iter().chain(later.iter().copied().filter(|it| !can_change(it))) {
        needed.remove(&identity(given, default));
    }
    make_up(needed, cluster, report)
}

/// For the change itself. It makes up no ConfigMap or Secret, because a misspelt one is what a rehearsal must find.
pub fn for_change(
    manifests: &[Manifest],
    default: &str,
    cluster: &RehearsalCluster,
    report: &mut Report,
) -> Vec<Manifest> {
    let mut needed = needs_of_all(manifests, default);
    for given in manifests {
        needed.remove(&identity(given, default));
    }
    let stand_ins = make_up(needed, cluster, report);
    for namespace in stand_ins.iter().filter(|it| it.kind() == "Namespace" && it.name() != default) {
        let why = "only --to names it, and nothing makes it; the change fails unless the cluster has it";
        report.note(format_args!("Namespace {}", quote(namespace.name())), why);
    }
    stand_ins
}

/// The ConfigMaps, Secrets and claims without which an object's Pods cannot start.
pub fn mounted_by(manifest: &Manifest) -> Vec<Id> {
    let pod = pod_spec_of(manifest);
    let mut needed = Needs::new();
    add_configuration(pod, manifest.namespace(), &mut needed);
    let claims = pod["volumes"].items().iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    let claims = claims.map(|name| ("PersistentVolumeClaim", manifest.namespace(), name));
    needed.into_keys().chain(claims).map(|(kind, namespace, name)| Id::new(kind, namespace, name)).collect()
}

fn needs_of_all<'a>(manifests: &'a [Manifest], default: &'a str) -> Needs<'a> {
    manifests.iter().flat_map(|it| needs(it, default)).map(|need| (need, BTreeSet::new())).collect()
}

fn make_up(needed: Needs, cluster: &RehearsalCluster, report: &mut Report) -> Vec<Manifest> {
    let mut stand_ins = Vec::new();
    for ((kind, namespace, name), keys) in needed {
        let (resource, mut object) = stand_in(kind);
        // Every namespace gets its `kube-root-ca.crt` when it is made.
        if name.is_empty() || name == "kube-root-ca.crt" || cluster.get(resource, namespace, name).is_some() {
            continue;
        }
        if kind != "Namespace" {
            report.note(format_args!("{kind} {}", quote(name)), "made up, because the dump needs it and lacks it");
        }
        object.set("kind", kind);
        object.set("metadata", json!({"name": name, "namespace": namespace}));
        keys.into_iter().for_each(|key| object.field("data").set(key, ""));
        stand_ins.extend(manifest_of(&object));
    }
    stand_ins
}

fn add_configuration<'a>(pod: &'a Value, namespace: &'a str, needed: &mut Needs<'a>) {
    let mut sources = Vec::new();
    for volume in pod["volumes"].items() {
        sources.push(volume);
        sources.extend(volume["projected"]["sources"].items());
    }
    for container in pod["initContainers"].items().iter().chain(pod["containers"].items()) {
        sources.extend(container["envFrom"].items());
        sources.extend(container["env"].items().iter().map(|variable| &variable["valueFrom"]));
    }
    for (source, (field, kind)) in sources.into_iter().flat_map(|source| REFERENCES.map(|it| (source, it))) {
        let reference = &source[field];
        let Some(name) = reference["name"].as_str().or(reference["secretName"].as_str()) else { continue };
        if !reference["optional"].is_true() {
            let keys = reference["items"].items().iter().chain([reference]).filter_map(|it| it["key"].as_str());
            needed.entry((kind, namespace, name)).or_default().extend(keys);
        }
    }
}

fn pod_spec_of(manifest: &Manifest) -> &Value {
    let spec = &manifest.object["spec"];
    match WorkloadKind::named(manifest.kind()) {
        Some(workload) => manifest.object.pointer(workload.pod_spec).unwrap_or(&Value::Null),
        None if manifest.kind() == "Pod" => spec,
        // Custom workloads usually keep their template where a Deployment does.
        None => &spec["template"]["spec"],
    }
}

fn identity<'a>(manifest: &'a Manifest, default: &'a str) -> Need<'a> {
    let is_namespaced = matches!(manifest.kind(), "ServiceAccount" | "PersistentVolumeClaim" | "ConfigMap" | "Secret");
    (manifest.kind(), if is_namespaced { namespace_of(manifest, default) } else { "" }, manifest.name())
}

fn needs<'a>(manifest: &'a Manifest, default: &'a str) -> Vec<Need<'a>> {
    let namespace = namespace_of(manifest, default);
    let spec = &manifest.object["spec"];
    let mut needs = vec![("Namespace", "", namespace)];
    if !manifest.is_dump() {
        return needs;
    }
    let pod = pod_spec_of(manifest);
    let account = Some(pod["serviceAccountName"].str()).filter(|name| *name != "default");
    needs.extend(account.map(|name| ("ServiceAccount", namespace, name)));
    needs.push(("PriorityClass", "", pod["priorityClassName"].str()));
    needs.push(("RuntimeClass", "", pod["runtimeClassName"].str()));
    // A StatefulSet makes its Pods' claims itself.
    if manifest.kind() != "Pod" || !manifest.object["metadata"]["labels"]["controller-revision-hash"].is_set() {
        let claims = pod["volumes"].items().iter().map(|volume| volume["persistentVolumeClaim"]["claimName"].str());
        needs.extend(claims.map(|name| ("PersistentVolumeClaim", namespace, name)));
    }
    let claims = spec["volumeClaimTemplates"].items().iter().map(|claim| &claim["spec"]).chain([spec]);
    needs.extend(claims.map(|claim| ("StorageClass", "", claim["storageClassName"].str())));
    needs
}

/// Its resource, and all of it but its kind and name.
fn stand_in(kind: &str) -> (&'static str, Value) {
    match kind {
        "Namespace" => ("namespaces", json!({"apiVersion": "v1"})),
        "ServiceAccount" => ("serviceaccounts", json!({"apiVersion": "v1"})),
        "ConfigMap" => ("configmaps", json!({"apiVersion": "v1"})),
        "Secret" => ("secrets", json!({"apiVersion": "v1"})),
        "PriorityClass" => ("priorityclasses", json!({"apiVersion": "scheduling.k8s.io/v1", "value": 0})),
        "RuntimeClass" => ("runtimeclasses", json!({"apiVersion": "node.k8s.io/v1", "handler": "runc"})),
        "StorageClass" => {
            ("storageclasses", json!({"apiVersion": "storage.k8s.io/v1", "provisioner": "muster.sim/disks"}))
        }
        _ => {
            let spec = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
            ("persistentvolumeclaims", json!({"apiVersion": "v1", "spec": spec}))
        }
    }
}
