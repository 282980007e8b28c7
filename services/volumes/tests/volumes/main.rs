//! The volume controller, with the store's admission of claims.

use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, names, pod, with},
};
use muster_volumes::drivers;
use serde_json::{Value, json};

fn request(size: &str) -> Value {
    json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}})
}

fn claim(name: &str) -> Value {
    with(bare("v1", "PersistentVolumeClaim", name), request("1Gi"))
}

fn is_bound(object: &Value) -> bool {
    object["status"]["phase"] == "Bound"
}

#[tokio::test]
async fn a_crash_after_any_write_gives_each_claim_one_volume_of_its_own() {
    let store = TestStore::start().await;
    let spec = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "storageClassName": "standard", "hostPath": {"path": "/x"}});
    store.create(with(bare("v1", "PersistentVolume", "kept"), json!({"spec": spec}))).await;
    for name in ["a", "b", "c"] {
        store.create(claim(name)).await;
    }
    store.crash_after_each_write(drivers).await;
    let (claims, volumes) = (store.list("pvc", "").await, store.list("pv", "").await);
    assert!(claims.iter().chain(&volumes).all(is_bound));
    let mut chosen: Vec<_> = claims.iter().map(|claim| claim["spec"]["volumeName"].str()).collect();
    chosen.sort();
    assert_eq!(chosen, names(&volumes));

    for name in ["a", "b", "c"] {
        store.delete("pvc", name).await;
    }
    store.crash_after_each_write(drivers).await;
    let left = store.list("pv", "").await;
    assert_eq!((names(&left), left[0]["status"]["phase"].str()), (vec!["kept"], "Released"));
}

#[tokio::test]
async fn a_claim_lasts_as_long_as_its_pod() {
    let store = TestStore::start().await;
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    store
        .create(with(
            pod("user"),
            json!({"spec": {"nodeName": "node-0", "terminationGracePeriodSeconds": 0, "volumes": volumes}}),
        ))
        .await;
    store.create(claim("data")).await;
    store.crash_after_each_write(drivers).await;
    store.delete("pvc", "data").await;
    assert_eq!(store.crash_after_each_write(drivers).await, 0);

    let _running = store.run(drivers()).await;
    store.delete("pods", "user").await;
    store.until_gone("pvc", "data").await;
    store.until("pv", "", <[Value]>::is_empty).await;
}

#[tokio::test]
async fn a_late_claim_waits_for_its_node_and_grows_only_if_its_class_allows() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    let class = json!({"provisioner": "example.com/disks", "volumeBindingMode": "WaitForFirstConsumer"});
    store.create(with(bare("storage.k8s.io/v1", "StorageClass", "late"), class)).await;
    store.create(with(claim("data"), json!({"spec": {"storageClassName": "late"}}))).await;
    store.until_event("data", "WaitForFirstConsumer").await;
    store
        .patch("pvc", "data", json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "node-0"}}}))
        .await;
    store.until_object("pvc", "data", is_bound).await;

    assert_eq!(store.try_patch("pvc", "data", request("3Gi")).await.map_err(|status| status.code), Err(403));
    store.patch("storageclasses", "late", json!({"allowVolumeExpansion": true})).await;
    store.patch("pvc", "data", request("3Gi")).await;
    store.until_object("pvc", "data", |claim| claim["status"]["capacity"]["storage"] == "3Gi").await;
}

#[tokio::test]
async fn an_ephemeral_volume_gets_a_claim_that_its_pod_owns() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    let volumes = json!([{"name": "tmp", "ephemeral": {"volumeClaimTemplate": request("1Gi")}}]);
    store.create(with(pod("user"), json!({"spec": {"volumes": volumes}}))).await;
    assert_eq!(store.until_object("pvc", "user-tmp", is_bound).await["metadata"]["ownerReferences"][0]["name"], "user");
}

#[tokio::test]
async fn the_default_class_is_made_only_at_the_first_start() {
    let mut store = TestStore::start().await;
    assert_eq!(store.create(claim("first")).await["spec"]["storageClassName"], "standard");
    store.delete("storageclasses", "standard").await;
    store.restart().await;
    assert_eq!(store.create(claim("second")).await["spec"]["storageClassName"], Value::Null);
}
