//! The CronJob controller against a real store. The tests play the Job controller.

use muster_cronjob::drivers;
use muster_model::{Json, Time};
use muster_testkit::{
    TestStore,
    objects::{bare, name_of, template, with},
};
use serde_json::json;

/// A CronJob that missed its time a day ago, and has its next in many days.
async fn overdue(spec: serde_json::Value) -> TestStore {
    let store = TestStore::start().await;
    let template = with(template("tick"), json!({"spec": {"restartPolicy": "Never"}}));
    let spec = with(json!({"schedule": "@every 720h", "jobTemplate": {"spec": {"template": template}}}), spec);
    store.create(with(bare("batch/v1", "CronJob", "tick"), json!({"spec": spec}))).await;
    let last = Time::wall_clock().plus_seconds(-31 * 24 * 3600);
    store.patch("cronjobs/status", "tick", json!({"status": {"lastScheduleTime": last}})).await;
    store
}

#[tokio::test]
async fn a_crash_after_any_write_makes_one_job_for_one_time() {
    for policy in ["Allow", "Forbid", "Replace"] {
        let store = overdue(json!({"concurrencyPolicy": policy})).await;
        assert_eq!(store.crash_after_each_write(drivers).await, 3, "the Job, its time and its UID");
        let (jobs, cron_jobs) = (store.list("jobs", "").await, store.list("cronjobs", "").await);
        assert_eq!((jobs.len(), &cron_jobs[0]["status"]["active"][0]["uid"]), (1, &jobs[0]["metadata"]["uid"]));
    }
}

#[tokio::test]
async fn a_missed_job_runs_on_resuming_and_is_trimmed_once_it_is_recorded() {
    let store = overdue(json!({"suspend": true, "successfulJobsHistoryLimit": 0})).await;
    assert_eq!(store.crash_after_each_write(drivers).await, 0);
    let _running = store.run(drivers()).await;
    store.patch("cronjobs", "tick", json!({"spec": {"suspend": false}})).await;
    let job = store.until("jobs", "", |jobs| jobs.len() == 1).await.remove(0);

    let now = Time::wall_clock();
    let conditions = ["SuccessCriteriaMet", "Complete"].map(|kind| json!({"type": kind, "status": "True"}));
    let done = json!({"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions});
    store.patch("jobs/status", name_of(&job), json!({"status": done})).await;
    store.until_gone("jobs", name_of(&job)).await;
    let status = &store.list("cronjobs", "").await[0]["status"];
    assert_eq!((&status["lastSuccessfulTime"], status["active"].is_set()), (&json!(now), false));
    store.until_event("tick", "SawCompletedJob").await;
}
