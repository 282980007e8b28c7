use super::*;

fn tolerating(node: &str, name: &str, seconds: Option<i64>) -> Value {
    let toleration = json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
    with(pod_on(node, name), json!({"spec": {"tolerations": [toleration]}}))
}

fn taints(node: &Value) -> Vec<String> {
    node["spec"]["taints"]
        .items()
        .iter()
        .map(|taint| format!("{}:{}", taint["key"].str(), taint["effect"].str()))
        .collect()
}

fn is_deleting(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_set()
}

#[tokio::test]
async fn a_node_whose_kubelet_stops_loses_its_pods_and_recovers() {
    let store = fast_store().await;
    let (_survivor, victim) = (kubelet(&store, 0).await, kubelet(&store, 1).await);
    store.create(tolerating("node-1", "hasty", Some(10))).await;
    store.create(tolerating("node-1", "patient", None)).await;
    store.until("pods", "", |pods| pods.iter().all(readiness_is("True"))).await;
    victim.stop().await;
    let _lifecycle = store.run(drivers()).await;

    let evicted = store.until_object("pods", "hasty", is_deleting).await;
    assert_eq!(condition(&evicted, "DisruptionTarget")["reason"], "DeletionByTaintManager");
    let node = store.until_object("nodes", "node-1", |node| taints(node).len() == 2).await;
    assert_eq!(
        taints(&node),
        ["NoSchedule", "NoExecute"].map(|effect| format!("node.kubernetes.io/unreachable:{effect}"))
    );
    assert!(!is_deleting(&store.until_object("pods", "patient", readiness_is("False")).await));
    store.until_event("node-1", "RegisteredNode").await;
    store.until_event("node-1", "NodeNotReady").await;

    let _victim = kubelet(&store, 1).await;
    store.until_object("nodes", "node-1", |node| readiness_is("True")(node) && taints(node).is_empty()).await;
    store.until_gone("pods", "hasty").await;
    store.until_object("pods", "patient", readiness_is("True")).await;
}

#[tokio::test]
async fn nothing_is_evicted_while_no_node_is_ready() {
    let store = fast_store().await;
    kubelet(&store, 0).await.stop().await;
    store.create(tolerating("node-0", "web", Some(0))).await;
    let _lifecycle = store.run(drivers()).await;
    let node = store.until_object("nodes", "node-0", |node| !taints(node).is_empty()).await;
    assert_eq!(taints(&node), ["node.kubernetes.io/unreachable:NoSchedule"]);
    assert!(!is_deleting(&store.get("pods", "web").await.unwrap()));
    let _other = kubelet(&store, 1).await;
    store.until_object("pods", "web", is_deleting).await;
}

#[tokio::test]
async fn a_cordon_taints_a_node_and_a_users_taint_evicts() {
    let store = TestStore::start().await;
    let _running = (kubelet(&store, 0).await, store.run(drivers()).await);
    store.create(pod_on("node-0", "web")).await;
    store.until_object("pods", "web", readiness_is("True")).await;
    let spec = json!({"unschedulable": true, "taints": [{"key": "repair", "effect": "NoExecute"}]});
    store.patch("nodes", "node-0", json!({"spec": spec})).await;
    store.until_gone("pods", "web").await;
    store
        .until_object("nodes", "node-0", |node| {
            taints(node) == ["repair:NoExecute", "node.kubernetes.io/unschedulable:NoSchedule"]
        })
        .await;
    store.patch("nodes", "node-0", json!({"spec": {"unschedulable": false}})).await;
    store.until_object("nodes", "node-0", |node| taints(node) == ["repair:NoExecute"]).await;
}

#[tokio::test]
async fn an_outage_of_the_store_marks_no_node_as_lost() {
    // At this speed a node has five seconds of grace.
    let mut store = TestStore::start_with(|config| config.speed = 10.0).await;
    let _running = (kubelet(&store, 0).await, store.run(drivers()).await);
    let before = store.list("nodes", "").await;
    store.stop().await;
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    store.restart().await;
    let mut renewals = std::collections::BTreeSet::new();
    let has_beaten_thrice =
        |lease: &Value| renewals.insert(lease["spec"]["renewTime"].to_string()) && renewals.len() > 3;
    store.until_object("leases", "kube-node-lease/node-0", has_beaten_thrice).await;
    assert_eq!(store.list("nodes", "").await, before);
}
