//! The Job controller against a real store. The tests play the kubelet.

use muster_job::drivers;
use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, name_of, template, with},
};
use serde_json::{Value, json};

fn job(spec: Value) -> Value {
    let template = with(template("work"), json!({"spec": {"restartPolicy": "Never"}}));
    with(bare("batch/v1", "Job", "work"), json!({"spec": with(json!({"template": template}), spec)}))
}

fn has(job: &Value, condition: &str) -> bool {
    job["status"]["conditions"].items().iter().any(|found| found["type"] == condition)
}

async fn end(store: &TestStore, pod: &Value, phase: &str) {
    store.patch("pods/status", name_of(pod), json!({"status": {"phase": phase}})).await;
}

async fn fast_store() -> TestStore {
    TestStore::start_with(|config| config.speed = 1e9).await
}

#[tokio::test]
async fn a_crash_after_any_write_counts_no_pod_twice_and_misses_none() {
    for mode in ["NonIndexed", "Indexed"] {
        let store = fast_store().await;
        store.create(job(json!({"completions": 5, "parallelism": 3, "completionMode": mode}))).await;
        let mut endings =
            ["Succeeded", "Failed", "Succeeded", "Succeeded", "Failed", "Succeeded", "Succeeded"].into_iter();
        while endings.len() > 0 {
            store.crash_after_each_write(drivers).await;
            let pods = store.list("pods", "").await;
            assert!(pods.len() <= 3);
            // Each is deleted before the controller has seen it end.
            for (pod, phase) in pods.iter().zip(endings.by_ref()) {
                end(&store, pod, phase).await;
                store.delete("pods", name_of(pod)).await;
            }
        }
        store.crash_after_each_write(drivers).await;
        let done = store.until_object("jobs", "work", |job| has(job, "Complete")).await;
        assert_eq!((done["status"]["succeeded"].int(), done["status"]["failed"].int()), (5, 2), "{mode}");
        assert_eq!(store.list("pods", "").await, [] as [Value; 0]);
    }
}

#[tokio::test]
async fn restarts_count_towards_the_backoff_limit() {
    let store = TestStore::start().await;
    let _running = store.run(drivers()).await;
    store.create(job(json!({"backoffLimit": 3, "template": {"spec": {"restartPolicy": "OnFailure"}}}))).await;
    let pod = store.until("pods", "", |pods| pods.len() == 1).await.remove(0);
    let container = json!({"name": "main", "image": "app:1", "restartCount": 3});
    store
        .patch("pods/status", name_of(&pod), json!({"status": {"phase": "Running", "containerStatuses": [container]}}))
        .await;
    assert_eq!(store.until_object("jobs", "work", |job| has(job, "Failed")).await["status"]["failed"], 1);
    store.until_event("work", "BackoffLimitExceeded").await;
    store.until_gone("pods", name_of(&pod)).await;
}

#[tokio::test]
async fn a_failure_is_retried_and_the_finished_job_expires() {
    let store = fast_store().await;
    let _running = store.run(drivers()).await;
    store.create(job(json!({"ttlSecondsAfterFinished": 3600}))).await;
    for phase in ["Failed", "Succeeded"] {
        let is_new = |pod: &&Value| pod["status"]["phase"] == "Pending";
        let pods = store.until("pods", "", |pods| pods.iter().any(|pod| is_new(&pod))).await;
        for pod in pods.iter().filter(is_new) {
            end(&store, pod, phase).await;
        }
    }
    let expired = store.until_object("jobs", "work", |job| job["metadata"]["deletionTimestamp"].is_set()).await;
    assert_eq!(
        (&expired["metadata"]["finalizers"], expired["status"]["failed"].int()),
        (&json!(["foregroundDeletion"]), 1)
    );
}

#[tokio::test]
async fn the_pods_of_a_job_that_went_during_an_outage_lose_their_finalizer() {
    let store = TestStore::start().await;
    store.create(job(json!({"parallelism": 2}))).await;
    store.crash_after_each_write(drivers).await;
    store.delete("jobs", "work").await;
    let orphan = store.list("pods", "").await.remove(0);
    store.patch("pods", name_of(&orphan), json!({"metadata": {"ownerReferences": null}})).await;
    let _running = store.run(drivers()).await;
    let pods = store.until("pods", "", |pods| pods.iter().all(|pod| !pod["metadata"]["finalizers"].is_set())).await;
    assert_eq!(pods.len(), 2);
}

#[tokio::test]
async fn a_job_is_suspended_and_resumed_without_counting_a_failure() {
    let store = TestStore::start().await;
    store.create(job(json!({"parallelism": 2}))).await;
    store.crash_after_each_write(drivers).await;
    for (suspend, pods) in [(true, 0), (false, 2)] {
        store.patch("jobs", "work", json!({"spec": {"suspend": suspend}})).await;
        store.crash_after_each_write(drivers).await;
        let status = &store.list("jobs", "").await[0]["status"];
        assert_eq!((store.list("pods", "").await.len(), status["failed"].int()), (pods, 0));
        assert_eq!(status["conditions"][0]["status"] == "True", suspend);
    }
}
