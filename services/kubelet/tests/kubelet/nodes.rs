use muster_testkit::objects::{bare, with};

use super::*;

async fn next_heartbeat(store: &TestStore, node: &str) -> Value {
    let (name, mut first) = (format!("kube-node-lease/{node}"), None);
    let is_renewed = |lease: &Value| *first.get_or_insert(lease["spec"].clone()) != lease["spec"];
    store.until_object("leases", &name, is_renewed).await
}

#[tokio::test]
async fn nodes_are_ready_by_the_time_the_kubelet_has_started() {
    let store = TestStore::start().await;
    let _kubelet = store.run(drivers(Config { count: Some(600), ..Config::default() })).await;
    assert_eq!(store.list("nodes", "kubernetes.io/os=linux").await.iter().filter(|node| is_ready(node)).count(), 600);
    store.until("leases", "!apiserver.kubernetes.io/identity", |leases| leases.len() == 600).await;
}

#[tokio::test]
async fn a_lease_is_renewed_and_made_again() {
    let (store, _kubelet) = start().await;
    let lease = next_heartbeat(&store, "node-1").await;
    assert_eq!(lease["metadata"]["ownerReferences"][0]["name"], "node-1");
    store.delete("leases", "kube-node-lease/node-1").await;
    assert_ne!(next_heartbeat(&store, "node-1").await["metadata"]["uid"], lease["metadata"]["uid"]);
}

#[tokio::test]
async fn a_node_that_is_down_does_nothing_until_it_is_up() {
    let (store, _kubelet) = start().await;
    store.patch("nodes", "node-1", annotated("down", "true")).await;
    store.create(pod_on("node-1", "stranded", json!({}))).await;
    run_pod(&store, "node-0", "other").await;
    // A renewal that was already on its way has landed after two of another node's.
    next_heartbeat(&store, "node-0").await;
    next_heartbeat(&store, "node-0").await;
    let lease = store.get("leases", "kube-node-lease/node-1").await;
    next_heartbeat(&store, "node-0").await;
    next_heartbeat(&store, "node-0").await;
    assert_eq!(store.get("leases", "kube-node-lease/node-1").await, lease);
    assert_eq!(store.get("pods", "stranded").await.unwrap()["status"]["startTime"], Value::Null);

    store.patch("nodes", "node-1", annotated("down", Value::Null)).await;
    store.until_object("pods", "stranded", is_ready).await;
    next_heartbeat(&store, "node-1").await;
}

#[tokio::test]
async fn only_nodes_marked_fake_are_played() {
    let (store, _kubelet) = start().await;
    store.create(bare("v1", "Node", "foreign")).await;
    let mut addresses = Vec::new();
    for name in ["small", "tiny"] {
        let node = with(bare("v1", "Node", name), json!({"status": {"capacity": {"cpu": "2"}}}));
        store.create(with(node, annotated("fake", "true"))).await;
        let pod = run_pod(&store, name, name).await;
        addresses.push(["hostIP", "podIP"].map(|field| pod["status"][field].str().to_owned()));
    }
    assert_eq!(addresses, [["172.24.0.1", "100.64.0.1"], ["172.24.0.2", "100.64.0.2"]]);
    let node = store
        .until_object("nodes", "small", |node| node["metadata"]["labels"]["kubernetes.io/hostname"] == "small")
        .await;
    assert_eq!(["cpu", "pods"].map(|name| node["status"]["allocatable"][name].str()), ["2", "110"]);
    assert!(!is_ready(&store.get("nodes", "foreign").await.unwrap()));
}

#[tokio::test]
async fn a_deleted_node_stays_away_until_the_next_start_which_may_resize_the_rest() {
    let (store, kubelet) = start().await;
    store.delete("nodes", "node-2").await;
    next_heartbeat(&store, "node-0").await;
    next_heartbeat(&store, "node-0").await;
    assert_eq!(store.get("nodes", "node-2").await, None);
    kubelet.stop().await;
    let _kubelet = store.run(drivers(Config { node_pods: Some(7), ..Config::default() })).await;
    let sizes: Vec<_> =
        store.list("nodes", "").await.iter().map(|node| node["status"]["allocatable"]["pods"].clone()).collect();
    assert_eq!(sizes, ["7", "7", "7"]);
}
