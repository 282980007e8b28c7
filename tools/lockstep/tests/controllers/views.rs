//! Whatever the store accepts, every controller's view decodes.

use std::collections::BTreeSet;

use fastrand::Rng;
use muster_controller::Unreadable;
use muster_model::{Json, schema::table};
use muster_proto::{BatchResponse, WriteResult};
use muster_testkit::objects::{app_definition, bare, pod, template, with, workload};
use serde_json::{Value, json};

use crate::{
    cluster::TestCluster,
    mutation::{any_json, mutate},
};

const SAMPLES: [&str; 5] = [
    include_str!("../../../../tests/differential/objects/cluster.json"),
    include_str!("../../../../tests/differential/objects/network.json"),
    include_str!("../../../../tests/differential/objects/pods.json"),
    include_str!("../../../../tests/differential/objects/storage.json"),
    include_str!("../../../../tests/differential/objects/workloads.json"),
];
/// Of the other kinds, controllers read only the metadata.
const KINDS: &str = "ConfigMap ControllerRevision CronJob CustomResourceDefinition DaemonSet Deployment EndpointSlice \
    Endpoints HorizontalPodAutoscaler Job Lease Namespace Node PersistentVolume PersistentVolumeClaim Pod \
    PodDisruptionBudget ReplicaSet ReplicationController ResourceClaim ResourceClaimTemplate RoleBinding Secret Service SimulationRule StatefulSet StorageClass";
/// How many changes each sample goes through for one seed. Those that the store accepts build on each other.
const CHANGES: usize = 25;

fn samples() -> Vec<Value> {
    let mut all: Vec<Value> =
        SAMPLES.iter().flat_map(|file| serde_json::from_str::<Vec<Value>>(file).unwrap()).collect();
    all.push(with(pod("bound"), json!({"spec": {"nodeName": "node-0"}, "status": {"podIP": "10.0.0.1"}})));
    all.push(bare("coordination.k8s.io/v1", "Lease", "kube-node-lease/node"));
    all.push(with(
        bare("muster.sim/v1", "SimulationRule", "rule"),
        json!({"spec": {"match": {}, "pods": {"exitCode": 0}}}),
    ));
    all.retain(|object| KINDS.split(' ').any(|kind| object["kind"] == kind));
    all
}

/// A cluster in which every controller has reason to follow all its sources.
fn busy_cluster() -> TestCluster {
    let mut cluster = TestCluster::start();
    let stuck = json!({"metadata": {"annotations": {"muster.sim/stop-delay": "1h"}}});
    let configured = json!({"name": "main", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]});
    let claims = json!([{"name": "gpu", "resourceClaimName": "gpu"}]);
    let recreated = json!({"spec": {"strategy": {"type": "Recreate"}, "template": stuck}});
    let deployment = cluster.create(&with(workload("Deployment", "web", 1), recreated)).unwrap();
    let scale = json!({"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}});
    let owner = json!({"apiVersion": "example.com/v1", "kind": "App", "name": "app", "uid": "1", "controller": true});
    let tainted = json!({"spec": {"taints": [{"key": "spot", "effect": "NoExecute"}]}});
    cluster.settle();
    for object in [
        app_definition(json!({}), scale),
        with(pod("of-an-app"), json!({"metadata": {"ownerReferences": [owner], "finalizers": ["example.com/keep"]}})),
        with(pod("on-a-missing-node"), json!({"spec": {"nodeName": "missing"}})),
        with(pod("configured"), json!({"spec": {"containers": [configured]}})),
        with(pod("with-devices"), json!({"spec": {"resourceClaims": claims}})),
        with(bare("v1", "Node", "tainted-1"), tainted.clone()),
        with(bare("v1", "Node", "tainted-2"), tainted),
        with(bare("policy/v1", "PodDisruptionBudget", "relative"), json!({"spec": {"maxUnavailable": 1}})),
    ] {
        cluster.create(&object).unwrap();
    }
    for (api_version, kind) in [
        ("apps/v1", "Deployment"),
        ("apps/v1", "ReplicaSet"),
        ("apps/v1", "StatefulSet"),
        ("v1", "ReplicationController"),
        ("example.com/v1", "App"),
    ] {
        let spec =
            json!({"maxReplicas": 1, "scaleTargetRef": {"apiVersion": api_version, "kind": kind, "name": "none"}});
        let scaler = bare("autoscaling/v2", "HorizontalPodAutoscaler", &kind.to_lowercase());
        cluster.create(&with(scaler, json!({"spec": spec}))).unwrap();
    }
    cluster.patch(&deployment, "", &json!({"spec": {"template": {"metadata": {"labels": {"new": ""}}}}})).unwrap();
    cluster.settle();
    cluster
}

/// Lets the controllers read and plan. Their writes are dropped, since a change may ask for billions of Pods.
/// Returns the errors of those that could not read this object.
fn unreadable(cluster: &mut TestCluster, object: &Value) -> Vec<String> {
    let mut failures = Vec::new();
    for actor in &mut cluster.actors {
        // A controller that asks for new sources reads them in its second step.
        for _ in 0..2 {
            while actor.fill_stream(&cluster.store.published) {
                actor.hear_frame();
            }
            actor.think(cluster.now);
            if let Some(request) = actor.request.take() {
                let results = vec![WriteResult::default(); request.writes.len()];
                actor.hear_reply(Some(BatchResponse { results, revision: 0 }), cluster.now);
            }
        }
        let driver = actor.driver();
        let is_it = |found: &Unreadable| object["metadata"]["uid"] == found.metadata.uid.as_str();
        let errors = driver.unreadable().into_iter().filter(is_it).map(|found| found.error);
        failures.extend(errors.map(|error| format!("{}: {error}", driver.name())));
    }
    failures
}

/// An update is checked by other rules than a creation, and so may get through where that does not.
fn try_update(cluster: &mut TestCluster, earlier: &Value, changed: &Value, failures: &mut BTreeSet<String>) {
    let Ok(stored) = cluster.create(earlier) else { return };
    let patch = json!({"spec": changed["spec"], "metadata": with(changed["metadata"].clone(), json!({"name": null}))});
    if cluster.patch(&stored, "", &patch).is_ok() {
        failures.extend(unreadable(cluster, &stored).iter().map(|failure| format!("{failure}\n    update: {changed}")));
    }
    cluster.delete(&stored).ok();
}

/// Creates the object, and then gives it its status. Returns whether the store accepted both.
fn try_object(cluster: &mut TestCluster, object: &Value, failures: &mut BTreeSet<String>) -> bool {
    let Ok(stored) = cluster.create(object) else { return false };
    let mut found = unreadable(cluster, &stored);
    let has_status = object["status"].is_object();
    let is_accepted = !has_status || cluster.patch(&stored, "status", &json!({"status": object["status"]})).is_ok();
    found.extend(unreadable(cluster, &stored));
    failures.extend(found.iter().map(|failure| format!("{failure}\n    {object}")));
    // Without its writes no controller finishes a deletion, so some objects stay. Each has a name of its own.
    cluster.delete(&stored).ok();
    is_accepted && found.is_empty()
}

fn check_seed(seed: u64, failures: &mut BTreeSet<String>) {
    let (mut rng, mut cluster) = (Rng::with_seed(seed), busy_cluster());
    let (mut tried, mut accepted) = (0, 0);
    let mut named = |object: &Value| {
        tried += 1;
        let name = format!("object-{tried}");
        match object["kind"].str() {
            "CustomResourceDefinition" => {
                let group = format!("{name}.example.com");
                with(object.clone(), json!({"metadata": {"name": format!("apps.{group}")}, "spec": {"group": group}}))
            }
            _ => with(object.clone(), json!({"metadata": {"name": name}})),
        }
    };
    let mut samples = samples();
    // One of each kind stays, so that the sources that depend on it stay on.
    samples.iter().for_each(|sample| drop(cluster.create(&named(sample)).unwrap()));
    samples.push(app_definition(json!({}), json!({})));
    for mut sample in samples {
        if table().kind(sample["apiVersion"].str(), sample["kind"].str()).unwrap().field("status").is_some() {
            sample.set_default("status", json!({}));
        }
        for _ in 0..CHANGES {
            let mut changed = sample.clone();
            mutate(&mut changed, &mut rng);
            if try_object(&mut cluster, &named(&changed), failures) {
                accepted += 1;
                sample = changed;
            } else {
                try_update(&mut cluster, &named(&sample), &changed, failures);
            }
        }
    }
    for _ in 0..CHANGES {
        let app =
            with(bare("example.com/v1", "App", ""), json!({"spec": any_json(&mut rng), "status": any_json(&mut rng)}));
        try_object(&mut cluster, &named(&app), failures);
    }
    assert!(accepted > tried / 4, "the store accepted only {accepted} of {tried} objects");
}

/// `MUSTER_VIEW_SEEDS` asks for a longer search.
#[test]
fn whatever_the_store_accepts_every_view_decodes() {
    let seeds = std::env::var("MUSTER_VIEW_SEEDS").map_or(3, |count| count.parse().unwrap());
    let mut failures = BTreeSet::new();
    (0..seeds).for_each(|seed| check_seed(seed, &mut failures));
    assert!(failures.is_empty(), "{}", Vec::from_iter(failures).join("\n"));
}

#[test]
fn a_job_with_an_empty_failure_policy_runs() {
    let template = with(template("batch"), json!({"spec": {"restartPolicy": "Never"}}));
    let mut cluster = TestCluster::start();
    let spec = json!({"podFailurePolicy": {}, "template": template});
    cluster.create(&with(bare("batch/v1", "Job", "batch"), json!({"spec": spec}))).unwrap();
    cluster.settle();
    assert_eq!(cluster.list("jobs.batch")[0]["status"]["succeeded"], 1);
}
