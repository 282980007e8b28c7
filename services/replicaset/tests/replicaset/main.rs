//! The ReplicaSet controller against a real store. The tests play the kubelet.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::BTreeSet;

use muster_model::Json;
use muster_proto::Propagation;
use muster_replicaset::{drivers, replication_controller_drivers};
use muster_testkit::{
    TestStore,
    objects::{bare, pod, running, with, workload},
};
use serde_json::{Value, json};

fn name(object: &Value) -> &str {
    object["metadata"]["name"].str()
}

fn uids(objects: &[Value]) -> BTreeSet<&str> {
    objects.iter().map(|object| object["metadata"]["uid"].str()).collect()
}

/// Waits until the set reports this size for its newest spec, and gives its Pods.
async fn settled_at(store: &TestStore, replicas: i64) -> Vec<Value> {
    let is_settled = |set: &Value| {
        set["status"]["replicas"] == replicas && set["status"]["observedGeneration"] == set["metadata"]["generation"]
    };
    store.until_object("rs", "web", is_settled).await;
    store.list("pods", "app=web").await
}

async fn scale(store: &TestStore, replicas: i64) {
    store.patch("rs/scale", "web", json!({"spec": {"replicas": replicas}})).await;
}

#[tokio::test]
async fn it_creates_heals_scales_and_reports() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(workload("ReplicaSet", "web", 3)).await;
    let first = settled_at(&store, 3).await;
    store.patch("pods/status", name(&first[0]), running(true)).await;
    store.until_object("rs", "web", |set| set["status"]["availableReplicas"] == 1).await;

    store.delete("pods", name(&first[1])).await;
    store.until("pods", "", |pods| pods.len() == 3 && uids(pods) != uids(&first)).await;
    scale(&store, 1).await;
    assert_eq!(uids(&settled_at(&store, 1).await), uids(&first[..1]));
    let event = store.until_event("web", "SuccessfulDelete").await;
    assert!(event["message"].str().starts_with("Deleted pod: web-"));
}

#[tokio::test]
async fn it_adopts_and_releases_by_every_operator() {
    let store = TestStore::start().await;
    let labelled = |name, labels: Value| with(pod(name), json!({"metadata": {"labels": labels}}));
    let fitting = json!({"app": "web", "tier": "front"});
    store.create(labelled("fits", fitting.clone())).await;
    for (name, flaw) in [
        ("in", json!({"app": "db"})),
        ("exists", json!({"tier": null})),
        ("not-in", json!({"tier": "back"})),
        ("absent", json!({"canary": ""})),
    ] {
        store.create(labelled(name, with(fitting.clone(), flaw))).await;
    }
    let terms = json!([
        {"key": "app", "operator": "In", "values": ["web"]}, {"key": "tier", "operator": "Exists"},
        {"key": "tier", "operator": "NotIn", "values": ["back"]}, {"key": "canary", "operator": "DoesNotExist"},
    ]);
    let spec = json!({"selector": {"matchLabels": null, "matchExpressions": terms}, "template": {"metadata": {"labels": fitting}}});
    store.create(with(workload("ReplicaSet", "web", 1), json!({"spec": spec}))).await;
    let _running = store.run(drivers()).await;
    settled_at(&store, 1).await;
    let pods = store.list("pods", "").await;
    let owned: Vec<_> = pods.iter().filter(|pod| pod["metadata"]["ownerReferences"].is_set()).map(name).collect();
    assert_eq!((owned, pods.len()), (vec!["fits"], 5));

    store.patch("pods", "fits", json!({"metadata": {"labels": {"canary": "yes"}}})).await;
    store.until_object("pods", "fits", |pod| !pod["metadata"]["ownerReferences"].is_set()).await;
    store.until("pods", "", |pods| pods.len() == 6).await;
}

#[tokio::test]
async fn a_namesake_inherits_nothing() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(workload("ReplicaSet", "web", 2)).await;
    let old = settled_at(&store, 2).await;
    store.delete("rs", "web").await;
    store.create(workload("ReplicaSet", "web", 1)).await;
    let all = settled_at(&store, 1).await;
    assert!(all.len() == 3 && uids(&all).is_superset(&uids(&old)));
}

#[tokio::test]
async fn a_set_that_is_being_orphaned_keeps_its_pods_through_a_scale_down() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(workload("ReplicaSet", "web", 3)).await;
    let before = settled_at(&store, 3).await;
    store.try_delete("rs", "web", Propagation::Orphan).await.unwrap();
    scale(&store, 0).await;
    assert_eq!(uids(&settled_at(&store, 3).await), uids(&before));
}

#[tokio::test]
async fn two_billion_replicas_stop_at_the_pod_limit_and_can_be_scaled_back() {
    let store = TestStore::start_with(|config| config.limits.pods = 20).await;
    let _running = store.run(drivers()).await;
    store.create(workload("ReplicaSet", "web", 2_000_000_000)).await;
    let set = store.until_object("rs", "web", |set| set["status"]["conditions"].is_set()).await;
    assert!(set["status"]["conditions"][0]["message"].str().contains("at its limit of 20 Pods"));
    store.until_event("web", "FailedCreate").await;
    scale(&store, 2).await;
    assert_eq!(settled_at(&store, 2).await.len(), 2);
    store.until_object("rs", "web", |set| !set["status"]["conditions"].is_set()).await;
}

#[tokio::test]
async fn rejected_pods_are_explained_and_a_new_template_is_tried_at_once() {
    // At this speed the back-off after the second failure outlasts the test.
    let store = TestStore::start_with(|config| config.speed = 0.001).await;
    let _running = store.run(drivers()).await;
    store.create(workload("ReplicaSet", "web", 1)).await;
    let is_pending = |pod: &&Value| pod["status"]["phase"] == "Pending";
    for _ in 0..2 {
        let pods = store.until("pods", "", |pods| pods.iter().any(|pod| is_pending(&pod))).await;
        let rejection = json!({"status": {"phase": "Failed", "reason": "SysctlForbidden"}});
        store.patch("pods/status", name(pods.iter().find(is_pending).unwrap()), rejection).await;
    }
    store
        .until_object("rs", "web", |set| set["status"]["conditions"][0]["message"].str().ends_with("SysctlForbidden"))
        .await;
    assert_eq!(store.list("pods", "").await.len(), 2);
    store.patch("rs", "web", json!({"spec": {"template": {"metadata": {"annotations": {"mended": "yes"}}}}})).await;
    store.until("pods", "", |pods| pods.len() == 3).await;
}

#[tokio::test]
async fn restarts_of_the_controller_and_the_store_never_make_a_pod_too_many() {
    let mut store = TestStore::start().await;
    store.create(workload("ReplicaSet", "web", 150)).await;
    store.run(drivers()).await.stop().await;
    let _running = store.run(drivers()).await;
    store.restart().await;
    assert_eq!(settled_at(&store, 150).await.len(), 150);
    let events = store.list("events", "").await;
    assert!(events.iter().all(|event| event["reason"] == "SuccessfulCreate"));
}

#[tokio::test]
async fn a_set_that_admission_holds_back_goes_on_without_waiting_for_a_back_off() {
    // At this speed the shortest back-off takes over an hour.
    let store = TestStore::start_with(|config| config.speed = 1e-6).await;
    let _running = store.run(drivers()).await;
    store.create(with(bare("v1", "ResourceQuota", "cap"), json!({"spec": {"hard": {"pods": "2"}}}))).await;
    store.create(pod("other")).await;
    let needs_account = json!({"spec": {"template": {"spec": {"serviceAccountName": "robot"}}}});
    store.create(with(workload("ReplicaSet", "web", 3), needs_account)).await;
    store.until_object("rs", "web", |set| set["status"]["conditions"][0]["type"] == "ReplicaFailure").await;
    store.create(bare("v1", "ServiceAccount", "robot")).await;
    settled_at(&store, 1).await;
    store.delete("pods", "other").await;
    settled_at(&store, 2).await;
    store.patch("resourcequotas", "cap", json!({"spec": {"hard": {"pods": "3"}}})).await;
    settled_at(&store, 3).await;
}

#[tokio::test]
async fn a_replication_controller_follows_its_selector_through_a_crash_after_any_write() {
    let store = TestStore::start().await;
    let as_v1 = json!({"apiVersion": "v1", "spec": {"selector": null}});
    store.create(with(workload("ReplicationController", "web", 3), as_v1)).await;
    store.crash_after_each_write(replication_controller_drivers).await;
    let labels = json!({"app": "other"});
    store.patch("rc", "web", json!({"spec": {"selector": labels, "template": {"metadata": {"labels": labels}}}})).await;
    store.crash_after_each_write(replication_controller_drivers).await;
    for (labels, owner) in [("app=web", Value::Null), ("app=other", json!("ReplicationController"))] {
        let pods = store.list("pods", labels).await;
        assert_eq!(
            pods.iter().map(|pod| &pod["metadata"]["ownerReferences"][0]["kind"]).collect::<Vec<_>>(),
            [&owner; 3]
        );
    }
}
