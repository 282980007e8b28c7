//! Faults that Kubernetes has had.

use super::*;

#[tokio::test]
async fn a_stale_scaling_annotation_stalls_nothing() {
    let (store, _controllers) = start(2, json!({})).await;
    finish(&store, "app:1", 2).await;
    set_image(&store, "app:2").await;
    for set in until_sizes(&store, &[2, 1]).await {
        let stale = json!({"metadata": {"annotations": {"deployment.kubernetes.io/desired-replicas": "7"}}});
        store.patch("replicasets", set["metadata"]["name"].str(), stale).await;
    }
    finish(&store, "app:2", 2).await;
}

#[tokio::test]
async fn very_large_sets_are_scaled_in_proportion() {
    let store = TestStore::start().await;
    let _controller = store.run(muster_deployment::drivers()).await;
    store.create(web(800_000_000, json!({}))).await;
    until_sizes(&store, &[800_000_000]).await;
    set_image(&store, "app:2").await;
    until_sizes(&store, &[600_000_000, 400_000_000]).await;
    store.patch("deployments", "web", json!({"spec": {"replicas": 1_600_000_000}})).await;
    until_sizes(&store, &[1_200_000_000, 800_000_000]).await;
}

#[tokio::test]
async fn a_name_that_is_taken_costs_one_collision() {
    let (store, _controllers) = start(1, json!({})).await;
    let name = until_sizes(&store, &[1]).await[0]["metadata"]["name"].str().to_owned();
    store.patch("replicasets", &name, json!({"spec": {"template": {"spec": {"hostname": "edited"}}}})).await;
    let deployment = store.until_object("deployments", "web", |found| revision(found) == "2").await;
    assert_eq!(deployment["status"]["collisionCount"], 1);
    let new = until_sizes(&store, &[1, 1]).await.remove(1);
    assert!(new["spec"]["template"]["spec"]["hostname"].is_null());
}

#[tokio::test]
async fn recreate_waits_for_terminating_pods_and_not_for_failed_ones() {
    let (store, _controllers) = start(1, json!({"strategy": {"type": "Recreate"}})).await;
    finish(&store, "app:1", 1).await;
    let failed = store.list("pods", "").await.remove(0);
    store.patch("pods/status", failed["metadata"]["name"].str(), json!({"status": {"phase": "Failed"}})).await;
    finish(&store, "app:1", 1).await;
    let lingering = store.list("pods", "").await.into_iter().find(is_ready).unwrap()["metadata"]["name"].take();
    store.patch("pods", lingering.str(), json!({"metadata": {"finalizers": ["example.com/hold"]}})).await;

    set_image(&store, "app:2").await;
    let is_drained =
        |found: &Value| found["status"]["observedGeneration"] == 2 && found["status"]["replicas"].is_null();
    store.until_object("deployments", "web", is_drained).await;
    assert_eq!(store.list("replicasets", "").await.len(), 1);
    store.patch("pods", lingering.str(), json!({"metadata": {"finalizers": null}})).await;
    finish(&store, "app:2", 1).await;
    assert!(store.get("pods", failed["metadata"]["name"].str()).await.is_some());
}

#[tokio::test]
async fn a_new_rollout_is_never_seen_with_the_timeout_of_the_last() {
    for strategy in ["RollingUpdate", "Recreate"] {
        let (store, _controllers) =
            start(1, json!({"progressDeadlineSeconds": 1, "strategy": {"type": strategy}})).await;
        store.until_object("deployments", "web", |found| progress(found) == "ProgressDeadlineExceeded").await;
        let template = json!({"metadata": {"annotations": {"mended": "yes"}}});
        let change = json!({"spec": {"progressDeadlineSeconds": 100_000, "template": template}});
        let watching = store.until_object("deployments", "web", |found| found["status"]["observedGeneration"] == 2);
        let (observed, _) = tokio::join!(watching, store.patch("deployments", "web", change));
        assert_ne!(progress(&observed), "ProgressDeadlineExceeded");
    }
}

#[tokio::test]
async fn a_set_that_a_quota_refuses_is_reported_and_made_once_there_is_room() {
    let (store, _controllers) = start(0, json!({})).await;
    finish(&store, "app:1", 0).await;
    let spec = json!({"spec": {"hard": {"count/replicasets.apps": "1"}}});
    store.create(with(muster_testkit::objects::bare("v1", "ResourceQuota", "tight"), spec)).await;
    set_image(&store, "app:2").await;
    store.until_object("deployments", "web", |found| progress(found) == "ReplicaSetCreateError").await;
    store.until_event("web", "ReplicaSetCreateError").await;
    store.delete("resourcequotas", "tight").await;
    store.until_object("deployments", "web", |found| progress(found) == "NewReplicaSetAvailable").await;
}
