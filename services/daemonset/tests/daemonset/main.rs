//! The DaemonSet controller against a real store. The tests play the kubelet.

use muster_daemonset::drivers;
use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, name_of, running, with, workload},
};
use serde_json::{Value, json};

async fn start(nodes: &[&str], spec: Value) -> TestStore {
    let store = TestStore::start().await;
    for node in nodes {
        add_node(&store, node).await;
    }
    store
        .create(with(
            with(workload("DaemonSet", "agent", 0), json!({"spec": {"replicas": null}})),
            json!({"spec": spec}),
        ))
        .await;
    store
}

async fn add_node(store: &TestStore, name: &str) {
    store.create(bare("v1", "Node", name)).await;
    store.patch("nodes", name, json!({"spec": {"taints": null}})).await;
}

fn nodes_of(pods: &[Value]) -> Vec<&str> {
    let affinities = pods.iter().map(|pod| &pod["spec"]["affinity"]["nodeAffinity"]);
    let terms =
        affinities.map(|affinity| &affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"][0]);
    let mut nodes: Vec<_> = terms.map(|term| term["matchFields"][0]["values"][0].str()).collect();
    nodes.sort();
    nodes
}

#[tokio::test]
async fn a_crash_after_any_write_makes_one_pod_a_node_and_keeps_the_pace() {
    for (max_unavailable, max_surge) in [(1, 0), (0, 1)] {
        let pace = json!({"rollingUpdate": {"maxUnavailable": max_unavailable, "maxSurge": max_surge}});
        let store = start(&["a", "b", "c"], json!({"updateStrategy": pace})).await;
        let mut waves = Vec::new();
        for image in ["app:1", "app:2"] {
            let containers = json!([{"name": "main", "image": image}]);
            store.patch("ds", "agent", json!({"spec": {"template": {"spec": {"containers": containers}}}})).await;
            while store.crash_after_each_write(drivers).await > 0 {
                let mut pods = store.list("pods", "").await;
                assert!(pods.len() <= 3 + max_surge);
                pods.retain(|pod| pod["status"]["phase"] == "Pending");
                for pod in &pods {
                    store.patch("pods/status", name_of(pod), running(true)).await;
                }
                waves.push(nodes_of(&pods).concat());
            }
        }
        assert_eq!(waves, ["abc", "", "a", "b", "c", ""]);
        assert_eq!(store.list("controllerrevisions", "").await.len(), 2);
    }
}

#[tokio::test]
async fn pods_follow_nodes_as_they_come_change_and_go() {
    let store = start(&["a"], json!({})).await;
    let _running = store.run(drivers()).await;
    add_node(&store, "b").await;
    store.until("pods", "", |pods| nodes_of(pods) == ["a", "b"]).await;
    store.patch("nodes", "a", json!({"spec": {"taints": [{"key": "broken", "effect": "NoExecute"}]}})).await;
    store.until("pods", "", |pods| nodes_of(pods) == ["b"]).await;
    store.delete("nodes", "b").await;
    store.until("pods", "", <[Value]>::is_empty).await;
    store.until_object("ds", "agent", |set| set["status"]["desiredNumberScheduled"] == 0).await;
}
