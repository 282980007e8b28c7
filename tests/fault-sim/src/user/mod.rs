//! What users do.

mod definitions;
mod manifests;
mod reliefs;
mod requests;

pub use definitions::{CUSTOM_KIND, DEFINITION};
use fastrand::Rng;
use manifests::{BROKEN_VERSION, template};
use muster_model::{Json, keys::DOWN};
use muster_proto::{Propagation, write::Request};
pub use reliefs::reliefs;
use requests::{create, delete, evict, patch};
use serde_json::{Value, json};

use crate::mirror::{Mirror, Object};

/// How often every CronJob runs.
pub const CRON_SECONDS: i64 = 300;

const SCALABLE: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];
/// The kinds with most to go wrong come more often.
const WORKLOADS: [&str; 11] = [
    "Deployment",
    "Deployment",
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "Job",
    "CronJob",
];
const DEPENDENTS: [&str; 3] = ["Pod", "ReplicaSet", "Job"];
const POLICIES: [Propagation; 4] =
    [Propagation::Default, Propagation::Background, Propagation::Foreground, Propagation::Orphan];
/// A namespace that comes and goes.
const TEAM: &str = "team";
const READY: &str = "muster.sim/ready";
const HOLD: &str = "example.com/hold";
const TAINT: &str = "example.com/broken";

pub fn one_of<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn any<'a>(rng: &mut Rng, cluster: &'a Mirror, kinds: &[&str]) -> Option<&'a Value> {
    rng.choice(cluster.all().filter(|object| kinds.contains(&object["kind"].str())).collect::<Vec<_>>())
}

/// `None` if the action that was drawn has nothing to act on.
pub fn action(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    match rng.u32(..127) {
        0..21 => Some(create(&manifests::workload(rng))),
        21..24 => Some(create(&manifests::bare_pod(rng))),
        24..32 => Some(create(&manifests::accessory(rng))),
        32..63 => edit_spec(rng, cluster),
        63..75 => edit_ownership(rng, cluster),
        75..94 => remove(rng, cluster),
        94..100 => harm_node(rng, cluster),
        100..102 => toggle_webhook(rng, cluster),
        _ => definitions::action(rng, cluster),
    }
}

fn toggle_webhook(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let configuration = manifests::webhook_configuration(rng);
    Some(match cluster.of_kind(configuration["kind"].str()).next() {
        Some(registered) => delete(registered, Propagation::Default, None),
        None => create(&configuration),
    })
}

fn edit_spec(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let (kinds, spec): (&[&str], _) = match rng.u32(..20) {
        0..8 => {
            let target = any(rng, cluster, &["Deployment", "StatefulSet", "DaemonSet"])?;
            let version = one_of(rng, &[0, 0, 1, 1, 2, 2, BROKEN_VERSION]);
            return Some(patch(target, &json!({"spec": {"template": template(target.name(), version)}})));
        }
        8..14 => (&SCALABLE, json!({"replicas": rng.u32(..7)})),
        14 => (&["Deployment"], json!({"paused": rng.bool()})),
        15 => (&["Deployment"], json!({"strategy": manifests::strategy(rng)})),
        16 => (&["StatefulSet"], json!({"updateStrategy": {"rollingUpdate": {"partition": rng.u32(..4)}}})),
        17 => (&["Job", "CronJob"], json!({"suspend": rng.bool()})),
        18 => (&["Job"], json!({"parallelism": rng.u32(1..4)})),
        _ => (&["ResourceQuota"], manifests::quota_spec(rng)),
    };
    Some(patch(any(rng, cluster, kinds)?, &json!({"spec": spec})))
}

fn edit_ownership(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let target = any(rng, cluster, &DEPENDENTS)?;
    let metadata = match rng.u32(..12) {
        0..3 => json!({"labels": {"app": "strayed", "batch.kubernetes.io/controller-uid": null}}),
        3 => {
            let stray = rng.choice(cluster.all().filter(|object| object.app() == "strayed").collect::<Vec<_>>())?;
            let home: Vec<_> = stray.name().split('-').take(2).collect();
            return Some(patch(stray, &json!({"metadata": {"labels": {"app": home.join("-")}}})));
        }
        // Nothing but its StatefulSet would give a Pod its claim back.
        4 if !target.mounts_a_claim() => json!({"labels": {"app": manifests::adopter(rng)}}),
        4..7 => json!({"ownerReferences": null}),
        7 => json!({"finalizers": [HOLD]}),
        _ => {
            let patron = cluster.beside(target, "ConfigMap").find(|map| map.name() == "patron")?;
            let mut owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "patron", "uid": patron.uid()});
            owner.set("blockOwnerDeletion", rng.bool());
            owner.set("controller", target.controller().is_some() && rng.u32(..3) == 0);
            json!({"ownerReferences": [owner]})
        }
    };
    Some(patch(target, &json!({"metadata": metadata})))
}

fn remove(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let target = match rng.u32(..20) {
        0..10 => any(rng, cluster, &WORKLOADS)?,
        10..15 => return Some(delete(any(rng, cluster, &["Pod"])?, one_of(rng, &POLICIES), rng.bool().then_some(0))),
        15 => return any(rng, cluster, &["Pod"]).map(evict),
        16 => any(rng, cluster, &["ResourceQuota", "ControllerRevision", "EndpointSlice"])?,
        17 => cluster.of_kind("Namespace").find(|namespace| namespace.name() == TEAM)?,
        _ => cluster.of_kind("ConfigMap").find(|map| map.name() == "patron")?,
    };
    Some(delete(target, one_of(rng, &POLICIES), None))
}

fn harm_node(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let node = any(rng, cluster, &["Node"])?;
    let change = match rng.u32(..8) {
        0 => return Some(delete(node, Propagation::Background, None)),
        1 => json!({"spec": {"unschedulable": rng.bool()}}),
        2 => json!({"spec": {"taints": [{"key": TAINT, "effect": "NoExecute"}]}}),
        _ => json!({"metadata": {"annotations": {DOWN: (rng.u32(..3) > 0).then_some("true")}}}),
    };
    Some(patch(node, &change))
}
