//! What users do. They have few names to choose from, so their actions collide.

use fastrand::Rng;
use muster_model::Json;
use muster_proto::{CreateRequest, DeleteRequest, PatchRequest, PatchType, Propagation, write::Request};
use serde_json::{Value, json};

use crate::mirror::{Mirror, Object};

const SCALABLE: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];
const WORKLOADS: [&str; 9] = [
    "Deployment",
    "Deployment",
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
];
const DOWN: &str = "muster.sim/down";

fn one_of<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// `None` if the action that was drawn has nothing to act on.
pub fn action(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let draw = rng.u32(..100);
    let mut any = |kinds: &[&str]| {
        rng.choice(cluster.all().filter(|object| kinds.contains(&object["kind"].str())).collect::<Vec<_>>())
    };
    Some(match draw {
        0..25 => create(&workload(rng)),
        25..40 => merge(any(&SCALABLE)?, &json!({"spec": {"replicas": rng.u32(..7)}})),
        40..58 => {
            let target = any(&["Deployment", "StatefulSet", "DaemonSet"])?;
            merge(target, &json!({"spec": {"template": template(rng, target.name(), false)}}))
        }
        58..61 => merge(any(&["Deployment"])?, &json!({"spec": {"paused": rng.bool()}})),
        61..63 => merge(any(&["Job", "CronJob"])?, &json!({"spec": {"suspend": rng.bool()}})),
        63..75 => delete(
            any(&WORKLOADS)?,
            one_of(rng, &[Propagation::Background, Propagation::Foreground, Propagation::Orphan]),
            None,
        ),
        75..85 => delete(any(&["Pod"])?, Propagation::Background, rng.bool().then_some(0)),
        85..88 => merge(any(&["Pod"])?, &json!({"metadata": {"labels": {"app": "strayed"}}})),
        88..93 => merge(any(&["Node"])?, &json!({"metadata": {"annotations": {DOWN: rng.bool().then_some("true")}}})),
        93..96 => create(&object("v1", "ResourceQuota", "cap", json!({"hard": {"pods": rng.u32(2..15)}}))),
        96..98 => delete(any(&["ResourceQuota"])?, Propagation::Background, None),
        _ => create(&object(
            "v1",
            "Service",
            "front",
            json!({"selector": {"app": "deployment-a"}, "ports": [{"port": 80}]}),
        )),
    })
}

/// Lifts whatever could rightly keep the cluster from its spec, or keep it busy for ever.
pub fn reliefs(cluster: &Mirror) -> Vec<Request> {
    let relief = |object: &Value| match object["kind"].str() {
        "ResourceQuota" => Some(delete(object, Propagation::Background, None)),
        "Node" => Some(merge(object, &json!({"metadata": {"annotations": {DOWN: null}}}))),
        "Deployment" => Some(merge(object, &json!({"spec": {"paused": false}}))),
        "Job" => Some(merge(object, &json!({"spec": {"suspend": false}}))),
        "CronJob" => Some(merge(object, &json!({"spec": {"suspend": true}}))),
        _ => None,
    };
    cluster.all().filter_map(relief).collect()
}

fn workload(rng: &mut Rng) -> Value {
    let kind = one_of(rng, &WORKLOADS);
    let name = format!("{}-{}", kind.to_lowercase(), one_of(rng, &["a", "a", "b"]));
    let mut spec = json!({"template": template(rng, &name, kind.ends_with("Job"))});
    if kind.ends_with("Job") {
        spec.set("completions", rng.u32(1..5));
        spec.set("parallelism", rng.u32(1..4));
        spec.set("backoffLimit", rng.u32(..4));
        spec.set("completionMode", one_of(rng, &["NonIndexed", "Indexed"]));
    } else {
        let labels = json!({"app": name});
        spec.set("selector", if kind == "ReplicationController" { labels } else { json!({"matchLabels": labels}) });
        spec.set("replicas", SCALABLE.contains(&kind).then(|| rng.u32(..7)));
        spec.set("minReadySeconds", one_of(rng, &[0, 0, 5]));
    }
    let (surge, unavailable) = one_of(
        rng,
        &[(json!("25%"), json!("25%")), (json!(1), json!(0)), (json!(0), json!(2)), (json!("100%"), json!(1))],
    );
    match kind {
        "Deployment" if rng.u32(..5) == 0 => spec.set("strategy", json!({"type": "Recreate"})),
        "Deployment" => {
            spec.set("strategy", json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}))
        }
        "DaemonSet" if rng.bool() => {
            spec.set("updateStrategy", json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}))
        }
        "StatefulSet" => {
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            spec.set("podManagementPolicy", one_of(rng, &["OrderedReady", "Parallel"]));
            spec.set(
                "volumeClaimTemplates",
                rng.bool().then(|| json!([{"metadata": {"name": "data"}, "spec": claim}])),
            );
            spec.set(
                "persistentVolumeClaimRetentionPolicy",
                rng.bool().then(|| json!({"whenDeleted": "Delete", "whenScaled": "Delete"})),
            );
        }
        "CronJob" => {
            let policy = one_of(rng, &["Allow", "Forbid", "Replace"]);
            spec = json!({"schedule": "*/5 * * * *", "concurrencyPolicy": policy, "jobTemplate": {"spec": spec}});
        }
        _ => {}
    }
    let api_version = match kind {
        "ReplicationController" => "v1",
        "Job" | "CronJob" => "batch/v1",
        _ => "apps/v1",
    };
    object(api_version, kind, &name, spec)
}

fn template(rng: &mut Rng, app: &str, is_for_job: bool) -> Value {
    let version = rng.usize(..3);
    let mut annotations = json!({"muster.sim/start-delay": (["0s", "3s", "1s"][version]), "muster.sim/stop-delay": (["0s", "0s", "4s"][version])});
    let mut spec = json!({"containers": [{"name": "main", "image": format!("app:{version}")}]});
    if is_for_job {
        spec.set("restartPolicy", "Never");
        annotations.set("muster.sim/run-for", one_of(rng, &["0s", "5s"]));
        annotations.set("muster.sim/exit-code", one_of(rng, &["0", "0", "1"]));
    }
    json!({"metadata": {"labels": {"app": app}, "annotations": annotations}, "spec": spec})
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn create(object: &Value) -> Request {
    Request::Create(CreateRequest { json: object.to_string().into(), ..CreateRequest::default() })
}

fn merge(target: &Value, patch: &Value) -> Request {
    let (resource, name, json) = (target["kind"].str().into(), target.name().into(), patch.to_string().into());
    Request::Patch(PatchRequest { resource, name, json, r#type: PatchType::Merge.into(), ..PatchRequest::default() })
}

fn delete(target: &Value, propagation: Propagation, grace_period_seconds: Option<i64>) -> Request {
    let (resource, name, propagation) = (target["kind"].str().into(), target.name().into(), propagation.into());
    Request::Delete(DeleteRequest { resource, name, propagation, grace_period_seconds, ..DeleteRequest::default() })
}
