//! What `kubectl get -o yaml` prints beyond what its author wrote.

use std::collections::BTreeSet;

use muster_model::{Json, last_applied, quote};
use serde_json::Value;

use crate::{Manifest, Report, manifest::group_of};

const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

/// Removes the objects that the cluster will make by itself, and from the others what belongs to another cluster.
pub fn clean(manifests: &mut Vec<Manifest>, report: &mut Report) {
    let identity = |parts: [&str; 4]| parts.map(str::to_owned);
    let present: BTreeSet<_> =
        manifests.iter().map(|it| identity([it.group(), it.kind(), it.namespace(), it.name()])).collect();
    let selecting = manifests.iter().filter(|it| it.is("", "Service") && it.object["spec"]["selector"].is_set());
    let endpoints: BTreeSet<_> = selecting.map(|it| identity(["", "Endpoints", it.namespace(), it.name()])).collect();
    manifests.retain_mut(|manifest| {
        let metadata = &manifest.object["metadata"];
        let is_dump = manifest.is_dump();
        let controller = metadata["ownerReferences"].items().iter().find(|owner| owner["controller"].is_true());
        if let Some(owner) = controller {
            let group = group_of(owner["apiVersion"].str());
            let kind = owner["kind"].str();
            let name = owner["name"].str();
            if [manifest.namespace(), ""]
                .iter()
                .any(|namespace| present.contains(&identity([group, kind, namespace, name])))
            {
                manifest
                    .note(format!("skipped, because its controller {kind} {} is in the input", quote(name)), report);
                return false;
            }
        }
        if is_dump && manifest.is("", "ConfigMap") && manifest.name() == "kube-root-ca.crt" {
            manifest.note("skipped, because every cluster makes its own", report);
            return false;
        }
        if is_dump
            && endpoints.contains(&identity([manifest.group(), manifest.kind(), manifest.namespace(), manifest.name()]))
        {
            manifest.note("skipped, because its Service is in the input", report);
            return false;
        }
        if is_dump {
            drop_other_clusters_marks(manifest, report);
        }
        drop_server_fields(&mut manifest.object);
        true
    });
}

pub fn drop_server_fields(object: &mut Value) {
    remove(object, "/metadata", &SERVER_METADATA);
    last_applied::remove(object);
    let mut status = object.unset("status");
    if object["apiVersion"] == "v1" && object["kind"] == "Node" {
        for (name, amounts) in ["capacity", "allocatable"].map(|name| (name, status.unset(name))) {
            if amounts.is_set() {
                object.field("status").set(name, amounts);
            }
        }
    }
}

/// UIDs elsewhere in an object, and what controllers count or hand out.
fn drop_other_clusters_marks(manifest: &mut Manifest, report: &mut Report) {
    if !manifest.object.field("metadata").unset("ownerReferences").items().is_empty() {
        manifest.note("left out its ownerReferences, whose UIDs would get it garbage-collected", report);
    }
    let api_version = manifest.api_version().to_owned();
    let kind = manifest.kind().to_owned();
    let object = &mut manifest.object;
    match (api_version.as_str(), kind.as_str()) {
        ("apps/v1", "Deployment") => remove(object, "/metadata/annotations", &["deployment.kubernetes.io/revision"]),
        ("apps/v1", "DaemonSet") => {
            remove(object, "/metadata/annotations", &["deprecated.daemonset.template.generation"])
        }
        ("batch/v1", "Job") if !object["spec"]["manualSelector"].is_true() => {
            remove(object, "/spec", &["selector"]);
            remove(object, "/metadata/labels", &JOB_UID_LABELS);
            remove(object, "/spec/template/metadata/labels", &JOB_UID_LABELS);
        }
        ("v1", "Service") if object["spec"]["clusterIP"] != "None" => {
            remove(object, "/spec", &["clusterIP", "clusterIPs"])
        }
        ("v1", "PersistentVolume") => remove(object, "/spec/claimRef", &["uid", "resourceVersion"]),
        _ => {}
    }
}

fn remove(object: &mut Value, parent: &str, names: &[&str]) {
    if let Some(fields) = object.pointer_mut(parent).and_then(Value::as_object_mut) {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
}
