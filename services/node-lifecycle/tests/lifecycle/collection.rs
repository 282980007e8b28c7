use muster_node_lifecycle::drivers_keeping;

use super::*;

fn pinned(pod: Value) -> Value {
    with(pod, json!({"metadata": {"finalizers": ["example.com/pin"]}}))
}

#[tokio::test]
async fn pods_go_with_their_node_whenever_it_went() {
    let store = fast_store().await;
    for node in ["early", "late", "kept"] {
        store.create(objects::bare("v1", "Node", node)).await;
        store.create(with(pod_on(node, node), json!({"spec": {"tolerations": [{"operator": "Exists"}]}}))).await;
        store.patch("pods/status", node, objects::running(true)).await;
    }
    store.delete("nodes", "early").await;
    let _lifecycle = store.run(drivers()).await;
    store.until_gone("pods", "early").await;
    store.delete("nodes", "late").await;
    store.until_gone("pods", "late").await;

    store.create(pinned(pod_on("never", "never"))).await;
    let pod = store.until_object("pods", "never", |pod| pod["metadata"]["deletionGracePeriodSeconds"] == 0).await;
    assert_eq!(
        (pod["status"]["phase"].str(), condition(&pod, "DisruptionTarget")["reason"].str()),
        ("Failed", "DeletionByPodGC")
    );
    assert_eq!(store.get("pods", "kept").await.unwrap()["status"]["phase"], "Running");
}

#[tokio::test]
async fn a_pod_deleted_before_it_was_scheduled_fails() {
    let store = TestStore::start().await;
    let _lifecycle = store.run(drivers()).await;
    store.create(pinned(objects::pod("web"))).await;
    store.delete("pods", "web").await;
    store.until_object("pods", "web", |pod| pod["status"]["phase"] == "Failed").await;
}

#[tokio::test]
async fn finished_pods_are_kept_up_to_a_bound() {
    let store = TestStore::start().await;
    let _lifecycle = store.run(drivers_keeping(2)).await;
    for (number, phase) in ["Running", "Succeeded", "Failed", "Succeeded", "Failed", "Pending"].into_iter().enumerate()
    {
        store.create(objects::pod(&format!("pod-{number}"))).await;
        store.patch("pods/status", &format!("pod-{number}"), json!({"status": {"phase": phase}})).await;
    }
    let pods = store.until("pods", "", |pods| pods.len() == 4).await;
    assert_eq!([&pods[0], &pods[3]].map(|pod| pod["status"]["phase"].str()), ["Running", "Pending"]);
}
