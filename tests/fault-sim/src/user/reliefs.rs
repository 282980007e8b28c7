//! Lifts whatever rightly keeps the cluster from its spec. It touches nothing else, so it wakes no controller that has
//! forgotten its work.

use muster_model::{Json, keys::TRACKING};
use muster_proto::{Propagation, write::Request};
use serde_json::{Value, json};

use super::{
    CUSTOM_KIND, DEFINITION, DOWN, HOLD, READY, TAINT,
    definitions::serve_all,
    manifests::template,
    requests::{delete, merge, patch},
};
use crate::mirror::{Mirror, Object};

const AMPLE: &str = "1k";

pub fn reliefs(cluster: &Mirror) -> Vec<Request> {
    let request = |object: &Value| match relief(object) {
        Some(change) if matches!(object["kind"].str(), CUSTOM_KIND | DEFINITION) => Some(merge(object, &change)),
        Some(change) => Some(patch(object, &change)),
        None => must_go(object, cluster).then(|| delete(object, Propagation::Background, None)),
    };
    cluster.all().filter_map(request).collect()
}

/// What is stuck in Kubernetes too, until somebody deletes it.
fn must_go(object: &Value, cluster: &Mirror) -> bool {
    let spec = &object["spec"];
    match object["kind"].str() {
        _ if object.is_deleting() => false,
        // A namespace is emptied of Pods first, while such a Job keeps a failed Pod until it has made the next.
        "Job" if spec["backoffLimitPerIndex"].is_set() => {
            cluster.of_kind("Namespace").any(|it| it.name() == object.namespace() && it.is_deleting())
        }
        // A StatefulSet without claim templates has adopted a Pod whose claim is lost.
        "Pod" if object.mounts_a_claim() && !spec["nodeName"].is_set() => {
            let controller = object.controller().and_then(|uid| cluster.get(uid));
            controller.is_some_and(|set| set["kind"] == "StatefulSet" && !set["spec"]["volumeClaimTemplates"].is_set())
        }
        _ => false,
    }
}

fn relief(object: &Value) -> Option<Value> {
    let spec = &object["spec"];
    let annotations = &object["metadata"]["annotations"];
    let has_broken_template = spec["template"]["metadata"]["annotations"][READY] == "false";
    let is_taken_from_its_job = || {
        let mut owners = object["metadata"]["ownerReferences"].items().iter();
        owners.any(|owner| owner["controller"].is_true() && owner["kind"] != "Job")
    };
    Some(match object["kind"].str() {
        // As in Kubernetes, the Job controller leaves alone an orphan that another kind was quicker to adopt.
        "Pod" if object.has_finalizer(TRACKING) && is_taken_from_its_job() => {
            json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [TRACKING]}})
        }
        DEFINITION => serve_all(object)?,
        CUSTOM_KIND if object.has_finalizer(HOLD) => {
            let others = object["metadata"]["finalizers"].items().iter().filter(|name| *name != HOLD);
            json!({"metadata": {"finalizers": others.collect::<Vec<_>>()}})
        }
        _ if object.has_finalizer(HOLD) => json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [HOLD]}}),
        _ if annotations[DOWN].is_set() => json!({"metadata": {"annotations": {DOWN: null}}}),
        _ if annotations[READY] == "false" => json!({"metadata": {"annotations": {READY: "true"}}}),
        "ReplicaSet" if has_broken_template && object.controller().is_none() => {
            json!({"spec": {"template": {"metadata": {"annotations": {READY: "true"}}}}})
        }
        "Deployment" | "StatefulSet" | "DaemonSet" if has_broken_template => {
            json!({"spec": {"template": template(object.name(), 0)}})
        }
        "Node" if spec["unschedulable"].is_true() => json!({"spec": {"unschedulable": null}}),
        "Node" if spec["taints"].items().iter().any(|taint| taint["key"] == TAINT) => json!({"spec": {"taints": null}}),
        "Deployment" if spec["paused"].is_true() => json!({"spec": {"paused": false}}),
        "Job" | "CronJob" if spec["suspend"].is_true() => json!({"spec": {"suspend": false}}),
        "StatefulSet" if spec["updateStrategy"]["rollingUpdate"]["partition"].int() > 0 => {
            json!({"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}})
        }
        "ResourceQuota" if spec["hard"].entries().any(|(_, most)| most != AMPLE) => {
            json!({"spec": {"hard": Value::from_iter(spec["hard"].entries().map(|(resource, _)| (resource, AMPLE)))}})
        }
        _ => return None,
    })
}
