//! The autoscaler against a real store. The tests make the Pods.

use muster_autoscaler::drivers;
use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, pod, running, with, workload},
};
use serde_json::{Value, json};

/// A cluster with two ready Pods that each request 100m.
async fn start() -> TestStore {
    let store = TestStore::start_with(|config| config.speed = 1000.0).await;
    for name in ["a", "b"] {
        let containers = json!([{"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "100m"}}}]);
        store
            .create(with(
                pod(name),
                json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}}),
            ))
            .await;
        store.patch("pods/status", name, running(true)).await;
    }
    store
}

/// It aims for 80%.
async fn autoscale(store: &TestStore, api_version: &str, kind: &str) {
    let spec = json!({"maxReplicas": 10, "scaleTargetRef": {"apiVersion": api_version, "kind": kind, "name": "web"}});
    store.create(with(bare("autoscaling/v2", "HorizontalPodAutoscaler", "web"), json!({"spec": spec}))).await;
}

async fn set_usage(store: &TestStore, cpu: &str) {
    let spec = json!({"spec": {"pods": {"cpu": cpu}}});
    if store.try_patch("simulationrules", "busy", spec.clone()).await.is_err() {
        store.create(with(bare("muster.sim/v1", "SimulationRule", "busy"), spec)).await;
    }
}

async fn until_reason(store: &TestStore, reason: &str) -> Value {
    let has_it = |scaler: &Value| scaler["status"]["conditions"].items().iter().any(|found| found["reason"] == reason);
    store.until_object("hpa", "web", has_it).await
}

async fn until_size(store: &TestStore, resource: &str, replicas: i64) {
    store.until_object(resource, "web", |target| target["spec"]["replicas"] == replicas).await;
}

#[tokio::test]
async fn each_built_in_kind_is_scaled_up_and_down() {
    for kind in ["Deployment", "ReplicaSet", "StatefulSet"] {
        let store = start().await;
        let _running = store.run(drivers()).await;
        autoscale(&store, "apps/v1", kind).await;
        until_reason(&store, "FailedGetScale").await;
        set_usage(&store, "200m").await;
        store.create(workload(kind, "web", 2)).await;
        until_size(&store, kind, 5).await;
        store.until_event("web", "SuccessfulRescale").await;
        set_usage(&store, "10m").await;
        until_size(&store, kind, 1).await;
    }
}

#[tokio::test]
async fn a_restart_finishes_the_scaling_and_then_rewrites_nothing() {
    let store = start().await;
    set_usage(&store, "800m").await;
    store.create(workload("Deployment", "web", 2)).await;
    autoscale(&store, "apps/v1", "Deployment").await;
    store.run(drivers()).await.stop().await;

    let running = store.run(drivers()).await;
    let is_settled = |scaler: &Value| scaler["status"]["currentReplicas"] == 10;
    let scaler = store.until_object("hpa", "web", is_settled).await;
    running.stop().await;
    let _running = store.run(drivers()).await;
    assert_eq!(store.get("hpa", "web").await, Some(scaler));
    // One write each for 4, 8 and 10.
    assert_eq!(store.get("deployments", "web").await.unwrap()["metadata"]["generation"], 4);
}

#[tokio::test]
async fn a_custom_resource_is_scaled_by_its_definitions_paths_and_may_refuse() {
    let store = start().await;
    let _running = store.run(drivers()).await;
    set_usage(&store, "160m").await;
    autoscale(&store, "example.com/v1", "App").await;
    until_reason(&store, "FailedGetScale").await;

    let at_most = |most: i64| {
        let spec = json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": most}}});
        let paths = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size", "labelSelectorPath": ".status.pods"});
        app_definition(json!({"properties": {"spec": spec}}), json!({"scale": paths}))
    };
    store.create(at_most(3)).await;
    store.create(with(bare("example.com/v1", "App", "web"), json!({"spec": {"size": 2}}))).await;
    until_reason(&store, "InvalidSelector").await;
    store.patch("apps", "web", json!({"status": {"pods": "app=web"}})).await;
    until_reason(&store, "FailedUpdateScale").await;
    store.until_event("web", "FailedRescale").await;

    store.patch("crds", "apps.example.com", at_most(9)).await;
    store.until_object("apps", "web", |app| app["spec"]["size"] == 4).await;
}
