//! The scheduler against a real store.

use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, pod, with},
};
use serde_json::{Value, json};

async fn add_node(store: &TestStore, name: &str) {
    store.create(bare("v1", "Node", name)).await;
    store.patch("nodes/status", name, json!({"status": {"allocatable": {"cpu": "4", "pods": "110"}}})).await;
    store.patch("nodes", name, json!({"spec": {"taints": null}})).await;
}

fn requesting(name: &str, cpu: &str) -> Value {
    let container = json!({"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}});
    with(pod(name), json!({"spec": {"containers": [container]}}))
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_set()
}

async fn until_told(store: &TestStore, name: &str, start: &str) -> Value {
    store.until_object("pods", name, |pod| pod["status"]["conditions"][0]["message"].str().starts_with(start)).await
}

#[tokio::test]
async fn pods_fill_the_nodes_exactly_and_the_rest_wait_for_more() {
    let store = TestStore::start().await;
    let _running = store.run(muster_scheduler::drivers()).await;
    add_node(&store, "node-0").await;
    for number in 0..20 {
        store.create(requesting(&format!("web-{number}"), "500m")).await;
    }
    until_told(&store, "web-19", "0/1 nodes are available: 1 Insufficient cpu.").await;
    assert_eq!(store.until_event("web-19", "FailedScheduling").await["type"], "Warning");
    assert_eq!(
        store.until_event("web-0", "Scheduled").await["message"],
        "Successfully assigned default/web-0 to node-0"
    );

    add_node(&store, "node-1").await;
    until_told(&store, "web-19", "0/2 nodes are available: 2 Insufficient cpu.").await;
    let pods = store.list("pods", "").await;
    let count = |node| pods.iter().filter(|pod| pod["spec"]["nodeName"] == node).count();
    assert_eq!([count("node-0"), count("node-1")], [8, 8]);
}

/// A kubelet counts a Pod for just as long, or it would refuse the Pod that takes its place.
#[tokio::test]
async fn a_terminating_pod_holds_its_room_until_it_has_finished() {
    let store = TestStore::start().await;
    add_node(&store, "node-0").await;
    store.create(with(requesting("old", "3"), json!({"spec": {"nodeName": "node-0"}}))).await;
    store.delete("pods", "old").await;
    store.create(requesting("new", "3")).await;
    let _running = store.run(muster_scheduler::drivers()).await;
    until_told(&store, "new", "0/1 nodes are available: 1 Insufficient cpu.").await;
    store.patch("pods/status", "old", json!({"status": {"phase": "Succeeded"}})).await;
    store.until_object("pods", "new", is_bound).await;
}

#[tokio::test]
async fn a_preemption_goes_on_across_a_restart() {
    let mut store = TestStore::start().await;
    let running = store.run(muster_scheduler::drivers()).await;
    add_node(&store, "node-0").await;
    store.create(requesting("victim", "3")).await;
    store.until_object("pods", "victim", is_bound).await;
    store
        .create(with(requesting("urgent", "3"), json!({"spec": {"priorityClassName": "system-cluster-critical"}})))
        .await;
    store.until_event("victim", "Preempted").await;
    assert_eq!(store.get("pods", "urgent").await.unwrap()["status"]["nominatedNodeName"], "node-0");

    running.stop().await;
    store.restart().await;
    store.create(requesting("small", "1")).await;
    let _running = store.run(muster_scheduler::drivers()).await;
    until_told(&store, "small", "0/1 nodes are available: 1 Insufficient cpu.").await;
    store.patch("pods/status", "victim", json!({"status": {"phase": "Failed"}})).await;
    store.until_object("pods", "urgent", is_bound).await;
    store.until_object("pods", "small", is_bound).await;
}

#[tokio::test]
async fn a_delayed_claim_is_given_a_node_before_its_pod_is() {
    const CLAIMS: &str = "persistentvolumeclaims";
    let store = TestStore::start().await;
    let _running = store.run(muster_scheduler::drivers()).await;
    add_node(&store, "node-0").await;
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    store.create(with(pod("db"), json!({"spec": {"volumes": volumes}}))).await;
    until_told(&store, "db", "0/1 nodes are available: persistentvolumeclaim \"data\" not found.").await;

    let class = json!({"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"});
    store.create(with(bare("storage.k8s.io/v1", "StorageClass", "late"), class)).await;
    let (modes, size) = (json!(["ReadWriteOnce"]), json!({"storage": "1Gi"}));
    let spec = json!({"storageClassName": "late", "accessModes": modes, "resources": {"requests": size}});
    store.create(with(bare("v1", "PersistentVolumeClaim", "data"), json!({"spec": spec}))).await;
    let is_selected =
        |claim: &Value| claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] == "node-0";
    store.until_object(CLAIMS, "data", is_selected).await;
    assert!(!is_bound(&store.get("pods", "db").await.unwrap()));

    let spec = json!({"accessModes": modes, "capacity": size, "hostPath": {"path": "/data"}});
    store.create(with(bare("v1", "PersistentVolume", "disk"), json!({"spec": spec}))).await;
    store.patch(CLAIMS, "data", json!({"spec": {"volumeName": "disk"}})).await;
    store.patch("persistentvolumeclaims/status", "data", json!({"status": {"phase": "Bound"}})).await;
    store.until_object("pods", "db", is_bound).await;
}
