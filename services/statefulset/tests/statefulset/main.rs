//! The StatefulSet controller against a real store. The tests play the kubelet.

use muster_model::Json;
use muster_proto::{DeleteRequest, write::Request};
use muster_statefulset::drivers;
use muster_testkit::{
    TestStore,
    objects::{name_of, names, running, with, workload},
};
use serde_json::{Value, json};

fn image(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}})
}

/// Readies Pods as they come, and gives their names in that order.
async fn converge_by_crashes(store: &TestStore) -> Vec<String> {
    let mut started = Vec::new();
    while store.crash_after_each_write(drivers).await > 0 {
        for pod in store.list("pods", "").await.iter().filter(|pod| pod["status"]["phase"] == "Pending") {
            store.patch("pods/status", name_of(pod), running(true)).await;
            started.push(name_of(pod).to_owned());
        }
    }
    started
}

#[tokio::test]
async fn a_crash_after_any_write_neither_repeats_nor_reorders_a_step() {
    let store = TestStore::start().await;
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}});
    store.create(with(workload("StatefulSet", "db", 3), claims)).await;
    assert_eq!(converge_by_crashes(&store).await, ["db-0", "db-1", "db-2"]);
    for version in ["app:2", "app:1"] {
        store.patch("sts", "db", image(version)).await;
        assert_eq!(converge_by_crashes(&store).await, ["db-2", "db-1", "db-0"]);
    }
    assert_eq!(names(&store.list("pvc", "app=db").await), ["data-db-0", "data-db-1", "data-db-2"]);
    let mut numbers: Vec<_> =
        store.list("controllerrevisions", "").await.iter().map(|found| found["revision"].int()).collect();
    numbers.sort();
    assert_eq!(numbers, [2, 3]);
}

#[tokio::test]
async fn a_name_is_not_reused_until_its_pod_is_gone() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    let on_silent_node =
        json!({"spec": {"podManagementPolicy": "Parallel", "template": {"spec": {"nodeName": "silent"}}}});
    store.create(with(workload("StatefulSet", "db", 1), on_silent_node)).await;
    let first = store.until_object("pods", "db-0", |_| true).await;
    store.delete("pods", "db-0").await;
    store.patch("sts/scale", "db", json!({"spec": {"replicas": 2}})).await;
    let pods = store.until("pods", "", |pods| pods.len() == 2).await;
    assert_eq!(pods[0]["metadata"]["uid"], first["metadata"]["uid"]);

    let (resource, name) = ("pods".into(), "db-0".into());
    let by_force = DeleteRequest { resource, name, grace_period_seconds: Some(0), ..Default::default() };
    store.write(Request::Delete(by_force)).await.unwrap();
    store.until_object("pods", "db-0", |pod| pod["metadata"]["uid"] != first["metadata"]["uid"]).await;
}

#[tokio::test]
async fn a_set_that_is_made_again_takes_over_the_names_of_the_last() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(workload("StatefulSet", "db", 1)).await;
    store.until_object("pods", "db-0", |_| true).await;
    store.delete("sts", "db").await;
    let second = store.create(workload("StatefulSet", "db", 1)).await;
    store.until_object("sts", "db", |set| set["status"]["observedGeneration"] == 1).await;
    for resource in ["controllerrevisions", "pods"] {
        store.delete(resource, name_of(&store.list(resource, "").await[0])).await;
        let is_seconds = |found: &Value| found["metadata"]["ownerReferences"][0]["uid"] == second["metadata"]["uid"];
        store.until(resource, "", |found| found.iter().any(is_seconds)).await;
    }
}
