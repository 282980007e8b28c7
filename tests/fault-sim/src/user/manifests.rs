//! What users create. They have few names to choose from, so their objects collide.

use fastrand::Rng;
use muster_model::Json;
use serde_json::{Value, json};

use super::{CRON_SECONDS, READY, SCALABLE, TEAM, WORKLOADS, one_of};

/// The Pods of this version of a template never become ready.
pub const BROKEN_VERSION: usize = 3;

pub fn object(rng: &mut Rng, api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let namespace = if rng.u32(..8) == 0 { TEAM } else { "default" };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub fn name_of(rng: &mut Rng, kind: &str) -> String {
    format!("{}-{}", kind.to_lowercase(), one_of(rng, &["a", "a", "b"]))
}

pub fn workload(rng: &mut Rng) -> Value {
    let kind = one_of(rng, &WORKLOADS);
    let name = name_of(rng, kind);
    let (api_version, spec) = match kind {
        "Job" => ("batch/v1", job(rng, &name)),
        "CronJob" => ("batch/v1", cron_job(rng, &name)),
        "ReplicationController" => ("v1", long_running(rng, kind, &name)),
        _ => ("apps/v1", long_running(rng, kind, &name)),
    };
    object(rng, api_version, kind, &name, spec)
}

fn long_running(rng: &mut Rng, kind: &str, name: &str) -> Value {
    let labels = json!({"app": name});
    let mut spec = json!({"template": template(name, rng.usize(..3))});
    spec.set("selector", if kind == "ReplicationController" { labels } else { json!({"matchLabels": labels}) });
    spec.set("replicas", SCALABLE.contains(&kind).then(|| rng.u32(..7)));
    spec.set("minReadySeconds", one_of(rng, &[0, 0, 5]));
    match kind {
        "Deployment" => {
            spec.set("strategy", strategy(rng));
            spec.set("revisionHistoryLimit", one_of(rng, &[0, 1, 10]));
        }
        "DaemonSet" if rng.bool() => {
            spec.set("updateStrategy", json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}));
        }
        "StatefulSet" => {
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            let retention = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
            spec.set("podManagementPolicy", one_of(rng, &["OrderedReady", "Parallel"]));
            spec.set(
                "volumeClaimTemplates",
                rng.bool().then(|| json!([{"metadata": {"name": "data"}, "spec": claim}])),
            );
            spec.set("persistentVolumeClaimRetentionPolicy", rng.bool().then_some(retention));
        }
        _ => {}
    }
    spec
}

pub fn strategy(rng: &mut Rng) -> Value {
    let bounds = [json!(["25%", "25%"]), json!([1, 0]), json!([0, 2]), json!(["100%", 1]), json!([0, "10%"])];
    match rng.choice(bounds).filter(|_| rng.u32(..5) > 0) {
        Some(pair) => {
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": pair[0], "maxUnavailable": pair[1]}})
        }
        None => json!({"type": "Recreate", "rollingUpdate": null}),
    }
}

fn job(rng: &mut Rng, name: &str) -> Value {
    let mut template = template(name, rng.usize(..3));
    template.field("spec").set("restartPolicy", "Never");
    let annotations = template.field("metadata").field("annotations");
    annotations.set("muster.sim/run-for", one_of(rng, &["0s", "5s"]));
    annotations.set("muster.sim/exit-code", one_of(rng, &["0", "0", "1"]));
    let mut spec = json!({"template": template, "completions": rng.u32(1..5), "parallelism": rng.u32(1..4)});
    spec.set("backoffLimit", rng.u32(..4));
    spec.set("completionMode", one_of(rng, &["NonIndexed", "Indexed"]));
    match rng.u32(..8) {
        0 => spec.set("podReplacementPolicy", "Failed"),
        1 => spec.set("activeDeadlineSeconds", 8),
        2 => spec.set("ttlSecondsAfterFinished", 5),
        3 if spec["completionMode"] == "Indexed" => spec.set("backoffLimitPerIndex", 1),
        _ => {}
    }
    spec
}

fn cron_job(rng: &mut Rng, name: &str) -> Value {
    json!({
        "schedule": format!("*/{} * * * *", CRON_SECONDS / 60),
        "concurrencyPolicy": one_of(rng, &["Allow", "Forbid", "Replace"]),
        "successfulJobsHistoryLimit": rng.u32(..2),
        "jobTemplate": {"spec": job(rng, name)},
    })
}

/// As a patch, it replaces any other version.
pub fn template(app: &str, version: usize) -> Value {
    let [start, stop, cpu] = [["0s", "0s", "100m"], ["3s", "0s", "200m"], ["1s", "4s", "100m"]][version % 3];
    let mut annotations = json!({"muster.sim/start-delay": start, "muster.sim/stop-delay": stop});
    annotations.set(READY, if version == BROKEN_VERSION { "false" } else { "true" });
    let container = json!({"name": "main", "image": format!("app:{version}"), "resources": {"requests": {"cpu": cpu}}});
    json!({"metadata": {"labels": {"app": app}, "annotations": annotations}, "spec": {"containers": [container]}})
}

/// A workload may adopt it.
pub fn bare_pod(rng: &mut Rng) -> Value {
    let app = adopter(rng);
    let name = name_of(rng, "Pod");
    let template = template(&app, rng.usize(..3));
    let mut pod = object(rng, "v1", "Pod", &name, template["spec"].clone());
    ["labels", "annotations"]
        .into_iter()
        .for_each(|part| pod.field("metadata").set(part, template["metadata"][part].clone()));
    pod
}

/// The name of a workload that adopts whatever Pod has it as its label.
pub fn adopter(rng: &mut Rng) -> String {
    let kind = one_of(rng, &["ReplicaSet", "ReplicationController", "DaemonSet"]);
    name_of(rng, kind)
}

pub fn quota_spec(rng: &mut Rng) -> Value {
    match rng.u32(..5) {
        0 => json!({"hard": {"requests.cpu": format!("{}00m", rng.u32(2..20))}}),
        1 => {
            json!({"hard": {"count/replicasets.apps": rng.u32(1..5), "count/jobs.batch": 1, "persistentvolumeclaims": 2}})
        }
        _ => json!({"hard": {"pods": rng.u32(2..15)}}),
    }
}

/// Something that is no workload.
pub fn accessory(rng: &mut Rng) -> Value {
    let labels = json!({"app": "deployment-a"});
    match rng.u32(..8) {
        0 => object(rng, "v1", "Service", "front", json!({"selector": labels, "ports": [{"port": 80}]})),
        1 => {
            let spec = json!({"selector": {"matchLabels": labels}, "maxUnavailable": 1});
            object(rng, "policy/v1", "PodDisruptionBudget", "budget", spec)
        }
        2..4 => json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "patron"}}),
        4..6 => json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": TEAM}}),
        _ => {
            let spec = quota_spec(rng);
            object(rng, "v1", "ResourceQuota", "cap", spec)
        }
    }
}

/// A webhook for some of what controllers write.
pub fn webhook_configuration(rng: &mut Rng) -> Value {
    let sort = one_of(rng, &["Mutating", "Validating"]);
    let resources: &[&str] =
        one_of(rng, &[&["pods"][..], &["pods/*"], &["replicasets", "jobs"], &["*/status"], &["*/*"]]);
    let operations: &[&str] = one_of(rng, &[&["CREATE"][..], &["CREATE", "UPDATE"], &["*"]]);
    let webhook = json!({
        "name": format!("{}.example.com", sort.to_lowercase()),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": one_of(rng, &["Fail", "Ignore"]),
        "clientConfig": {"url": "https://127.0.0.1/"},
        "rules": [{"apiGroups": ["", "apps", "batch"], "apiVersions": ["*"], "resources": resources, "operations": operations}],
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{sort}WebhookConfiguration"),
        "metadata": {"name": "gate"},
        "webhooks": [webhook],
    })
}
