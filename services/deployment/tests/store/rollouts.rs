use muster_proto::Propagation;

use super::*;

#[tokio::test]
async fn a_rolling_update_keeps_its_bounds_at_every_moment() {
    let (store, _controllers) =
        start(6, json!({"strategy": {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 1}}})).await;
    finish(&store, "app:1", 6).await;
    let watching = store.until("pods", "", |pods| {
        assert!(pods.len() <= 8 && pods.iter().filter(|pod| is_ready(pod)).count() >= 5, "{pods:#?}");
        pods.iter().all(|pod| image(pod) == "app:2" && is_ready(pod)) && pods.len() == 6
    });
    let rolling = async {
        set_image(&store, "app:2").await;
        finish(&store, "app:2", 6).await
    };
    let (_, deployment) = tokio::join!(watching, rolling);
    assert_eq!((revision(&deployment), progress(&deployment)), ("2", "NewReplicaSetAvailable"));
    assert_eq!(deployment["metadata"]["generation"], 2);
    store.until_event("web", "ScalingReplicaSet").await;
}

#[tokio::test]
async fn going_back_revives_the_old_set_and_history_is_pruned() {
    let (store, _controllers) = start(1, json!({"revisionHistoryLimit": 1})).await;
    finish(&store, "app:1", 1).await;
    let first = until_sizes(&store, &[1]).await.remove(0);
    for image in ["app:2", "app:1", "app:3"] {
        set_image(&store, image).await;
        finish(&store, image, 1).await;
    }
    let sets = until_sizes(&store, &[0, 1]).await;
    assert_eq!((&sets[0]["metadata"]["uid"], revision(&sets[0])), (&first["metadata"]["uid"], "3"));
}

#[tokio::test]
async fn annotations_reach_the_set_and_a_hand_edit_of_its_size_is_undone() {
    let (store, _controllers) = start(2, json!({})).await;
    let annotations = json!({"muster.sim/scale-down": "oldest-first"});
    store.patch("deployments", "web", json!({"metadata": {"annotations": annotations}})).await;
    let name = until_sizes(&store, &[2]).await[0]["metadata"]["name"].str().to_owned();
    store
        .until_object("replicasets", &name, |set| set["metadata"]["annotations"]["muster.sim/scale-down"].is_set())
        .await;
    store.patch("replicasets", &name, json!({"spec": {"replicas": 5}})).await;
    until_sizes(&store, &[2]).await;
}

#[tokio::test]
async fn restarts_in_mid_rollout_duplicate_nothing_and_then_rewrite_nothing() {
    let store = TestStore::start().await;
    let _replicas = store.run(muster_replicaset::drivers()).await;
    store.create(web(4, json!({}))).await;
    for image in ["app:1", "app:2"] {
        set_image(&store, image).await;
        for _ in 0..4 {
            let controller = store.run(muster_deployment::drivers()).await;
            start_one(&store, image).await;
            controller.stop().await;
        }
    }
    let controller = store.run(muster_deployment::drivers()).await;
    let deployment = finish(&store, "app:2", 0).await;
    controller.stop().await;
    assert_eq!(store.list("pods", "").await.iter().map(image).collect::<Vec<_>>(), ["app:2"; 4]);
    until_sizes(&store, &[0, 4]).await;

    let _controller = store.run(muster_deployment::drivers()).await;
    assert_eq!(store.get("deployments", "web").await, Some(deployment));
}

#[tokio::test]
async fn a_deployment_that_is_being_orphaned_leaves_its_set_alone() {
    let (store, _controllers) = start(2, json!({})).await;
    finish(&store, "app:1", 2).await;
    store.try_delete("deployments", "web", Propagation::Orphan).await.unwrap();
    let generation =
        store.patch("deployments", "web", json!({"spec": {"replicas": 0}})).await["metadata"]["generation"].take();
    store.until_object("deployments", "web", |found| found["status"]["observedGeneration"] == generation).await;
    assert_eq!(store.list("replicasets", "").await[0]["spec"]["replicas"], 2);
}
