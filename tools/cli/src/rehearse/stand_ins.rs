//! What an input takes for granted: its namespaces, and whatever the workloads of a dump needed in order to run.

use std::collections::BTreeSet;

use muster_catalog::WorkloadKind;
use muster_manifest::{Manifest, Report};
use muster_model::{Json, quote};
use muster_proto::GetRequest;
use muster_rehearsal::RehearsalCluster;
use serde_json::{Value, json};

use super::input::{manifest_of, namespace_of};

/// A kind, a namespace and a name.
type Need<'a> = (&'a str, &'a str, &'a str);

/// Leaves out what the cluster has, and what `later` will bring and could not change.
pub fn add(
    manifests: &mut Vec<Manifest>,
    later: &[Manifest],
    default: &str,
    cluster: &RehearsalCluster,
    report: &mut Report,
) {
    let later = later.iter().filter(|it| !matches!(it.kind(), "Namespace" | "ServiceAccount"));
    let given: BTreeSet<_> = manifests.iter().chain(later).map(|it| identity(it, default)).collect();
    let needed: BTreeSet<_> = manifests.iter().flat_map(|it| needs(it, default)).collect();
    let mut stand_ins = Vec::new();
    for &(kind, namespace, name) in needed.difference(&given).filter(|(_, _, name)| !name.is_empty()) {
        let (resource, mut object) = stand_in(kind);
        let request = GetRequest {
            resource: resource.into(),
            namespace: namespace.into(),
            name: name.into(),
            ..Default::default()
        };
        if cluster.get(&request).is_ok() {
            continue;
        }
        if kind != "Namespace" {
            report.note(format_args!("{kind} {}", quote(name)), "made up, because the dump needs it and lacks it");
        }
        object.set("kind", kind);
        object.set("metadata", json!({"name": name, "namespace": namespace}));
        stand_ins.extend(manifest_of(&object));
    }
    manifests.splice(..0, stand_ins);
}

fn identity<'a>(manifest: &'a Manifest, default: &'a str) -> Need<'a> {
    let is_namespaced = matches!(manifest.kind(), "ServiceAccount" | "PersistentVolumeClaim");
    (manifest.kind(), if is_namespaced { namespace_of(manifest, default) } else { "" }, manifest.name())
}

fn needs<'a>(manifest: &'a Manifest, default: &'a str) -> Vec<Need<'a>> {
    let namespace = namespace_of(manifest, default);
    let spec = &manifest.object["spec"];
    let mut needs = vec![("Namespace", "", namespace)];
    if !manifest.is_dump() {
        return needs;
    }
    let pod = match WorkloadKind::named(manifest.kind()) {
        Some(workload) => manifest.object.pointer(workload.pod_spec).unwrap_or(&serde_json::Value::Null),
        None if manifest.kind() == "Pod" => spec,
        // Custom workloads usually keep their template where a Deployment does.
        None => &spec["template"]["spec"],
    };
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
