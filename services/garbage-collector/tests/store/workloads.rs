//! Beside the controllers that adopt, create and delete the same objects.

use muster_testkit::objects::workload;

use super::*;

async fn start_with_workloads() -> (TestStore, Running) {
    let store = TestStore::start().await;
    let all =
        store.run([drivers(), muster_deployment::drivers(), muster_replicaset::drivers()].into_iter().flatten()).await;
    (store, all)
}

fn uids(pods: &[Value]) -> Vec<&str> {
    pods.iter().map(|pod| pod["metadata"]["uid"].str()).collect()
}

#[tokio::test]
async fn the_same_pods_survive_orphaning_that_races_with_adoption_and_scale_down() {
    let (store, _all) = start_with_workloads().await;
    store.create(workload("ReplicaSet", "web", 20)).await;
    let before = store.until("pods", "", |pods| pods.len() == 20).await;
    for _ in 0..10 {
        store.try_delete("replicasets", "web", Propagation::Orphan).await.unwrap();
        // The set may be gone already.
        let _ = store.try_patch("replicasets", "web", json!({"spec": {"replicas": 0}})).await;
        store.until_gone("replicasets", "web").await;
        store.create(workload("ReplicaSet", "web", 20)).await;
    }
    store.until_object("replicasets", "web", |set| set["status"]["replicas"] == 20).await;
    catch_up(&store).await;
    assert_eq!(uids(&store.list("pods", "").await), uids(&before));
}

#[tokio::test]
async fn an_owner_made_again_under_its_name_inherits_nothing() {
    let (store, _all) = start_with_workloads().await;
    for kind in ["ReplicaSet", "Deployment"] {
        let (name, resource) = (kind.to_lowercase(), kind.to_lowercase() + "s");
        let selector = format!("app={name}");
        store.create(workload(kind, &name, 3)).await;
        let before = store.until("pods", &selector, |pods| pods.len() == 3).await;
        store.delete(&resource, &name).await;
        store.create(workload(kind, &name, 3)).await;
        store
            .until("pods", &selector, |pods| {
                pods.len() == 3 && uids(pods).iter().all(|uid| !uids(&before).contains(uid))
            })
            .await;
    }
}
