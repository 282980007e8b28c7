use std::collections::BTreeSet;

use muster_endpoints::drivers;
use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, pod, running, with},
};
use serde_json::{Value, json};

use crate::service;

async fn add_pods(store: &TestStore, numbers: std::ops::Range<usize>) {
    for number in numbers {
        let name = format!("web-{number}");
        store.create(with(pod(&name), json!({"metadata": {"labels": {"app": "web"}}}))).await;
        store
            .patch("pods/status", &name, with(running(true), json!({"status": {"podIP": format!("10.0.0.{number}")}})))
            .await;
    }
}

fn endpoints(slices: &[Value]) -> impl Iterator<Item = &Value> {
    slices.iter().flat_map(|slice| slice["endpoints"].items())
}

async fn until_ready(store: &TestStore, ready: usize, all: usize) -> Vec<Value> {
    let has_counts = |slices: &[Value]| {
        let is_ready = |endpoint: &&Value| endpoint["conditions"]["ready"].is_true();
        !slices.is_empty() && (endpoints(slices).filter(is_ready).count(), endpoints(slices).count()) == (ready, all)
    };
    store.until("endpointslices", "kubernetes.io/service-name=web", has_counts).await
}

#[tokio::test]
async fn slices_and_endpoints_follow_the_pods() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(service("web", json!({}))).await;
    until_ready(&store, 0, 0).await;
    add_pods(&store, 1..4).await;
    until_ready(&store, 3, 3).await;

    store.patch("pods/status", "web-1", running(false)).await;
    store.patch("pods/status", "web-2", json!({"status": {"phase": "Failed"}})).await;
    until_ready(&store, 1, 2).await;
    let subset =
        store.until_object("endpoints", "web", |found| found["subsets"][0]["addresses"].items().len() == 1).await;
    assert_eq!(subset["subsets"][0]["notReadyAddresses"][0]["ip"], "10.0.0.1");

    store.patch("pods", "web-3", json!({"metadata": {"labels": {"app": "other"}}})).await;
    until_ready(&store, 0, 1).await;
    store.delete("services", "web").await;
    assert_eq!(store.get("endpoints", "web").await, None);
}

#[tokio::test]
async fn a_deleted_slice_comes_back_and_written_endpoints_are_mirrored() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(service("web", json!({"selector": null}))).await;
    let subsets = json!({"subsets": [{"addresses": [{"ip": "10.1.1.1"}], "ports": [{"port": 80}]}]});
    store.create(with(bare("v1", "Endpoints", "web"), subsets)).await;
    let slices = until_ready(&store, 1, 1).await;
    store.delete("endpointslices", slices[0]["metadata"]["name"].str()).await;
    until_ready(&store, 1, 1).await;
    store.delete("endpoints", "web").await;
    store.until("endpointslices", "kubernetes.io/service-name=web", <[Value]>::is_empty).await;
}

#[tokio::test]
async fn restarts_list_no_pod_twice_and_rewrite_nothing() {
    let store = TestStore::start().await;
    store.create(service("web", json!({}))).await;
    for first in [1, 41, 81] {
        let running = store.run(drivers()).await;
        add_pods(&store, first..first + 20).await;
        running.stop().await;
        add_pods(&store, first + 20..first + 40).await;
    }
    let running = store.run(drivers()).await;
    let slices = until_ready(&store, 120, 120).await;
    assert_eq!(BTreeSet::from_iter(endpoints(&slices).map(|endpoint| endpoint["addresses"][0].str())).len(), 120);
    assert!(slices.iter().all(|slice| slice["endpoints"].items().len() <= 100));
    let legacy =
        store.until_object("endpoints", "web", |found| found["subsets"][0]["addresses"].items().len() == 120).await;
    running.stop().await;

    let _running = store.run(drivers()).await;
    assert_eq!(store.list("endpointslices", "kubernetes.io/service-name=web").await, slices);
    assert_eq!(store.get("endpoints", "web").await, Some(legacy));
}
