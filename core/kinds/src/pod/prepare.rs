//! What the server computes in a new Pod, and keeps in its status.

use muster_model::Json;
use serde_json::{Value, json};

use super::{
    defaults::mirror_service_account,
    placement::{PREFERRED, REQUIRED},
    resources,
};
use crate::fill::{copy, visit};

pub fn create(pod: &mut Value) {
    let mut status = json!({"phase": "Pending", "qosClass": resources::qos_class(&pod["spec"])});
    if pod["spec"]["schedulingGates"].is_set() {
        status.list("conditions").push(json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null,
            "lastTransitionTime": pod["metadata"]["creationTimestamp"],
        }));
    }
    pod.set("status", status);
    // Admission may have named the account since defaulting.
    mirror_service_account(pod.field("spec"));
    super::annotations::copy_apparmor_to_fields(pod);
    if pod["spec"]["affinity"].is_set() || pod["spec"]["topologySpreadConstraints"].is_set() {
        let labels = pod["metadata"]["labels"].clone();
        merge_label_keys(pod.field("spec"), &labels);
    }
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into terms of their selectors.
fn merge_label_keys(spec: &mut Value, labels: &Value) {
    let mut merge = |term: &mut Value| {
        for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in term[list].clone().items().iter().filter(|key| labels[key.str()].is_set()) {
                let requirement = json!({"key": key, "operator": operator, "values": [labels[key.str()]]});
                visit(term, "labelSelector", &mut |selector| {
                    selector.list("matchExpressions").push(requirement.clone())
                });
            }
        }
    };
    visit(spec, "topologySpreadConstraints", &mut merge);
    for path in ["affinity.podAffinity", "affinity.podAntiAffinity"] {
        visit(spec, path, &mut |affinity| {
            visit(affinity, REQUIRED, &mut merge);
            visit(affinity, PREFERRED, &mut |weighted| visit(weighted, "podAffinityTerm", &mut merge));
        });
    }
}

pub fn status(pod: &mut Value, old: &Value) {
    copy(pod.field("metadata"), "ownerReferences", &old["metadata"]);
    let status = pod.field("status");
    super::status::drop_gated(status);
    for name in ["qosClass", "observedGeneration"] {
        if status[name].is_null() {
            copy(status, name, &old["status"]);
        }
    }
}
