use muster_controller::Plan;
use muster_model::{Json, Time};
use muster_testkit::{
    objects::with,
    planning::{actions, owned, planned, reasons, status, stored},
};
use serde_json::{Value, json};

use super::SCHEDULED_FOR;
use crate::controller::{CronJobs, Input};

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

fn cron_job(created: &str, spec: Value) -> Value {
    stored("tick", json!({"metadata": {"creationTimestamp": created}, "spec": spec}))
}

fn plan(cron_job: &Value, jobs: &[Value], now: Time) -> Plan {
    planned::<CronJobs>("tick", &[(Input::CronJobs, std::slice::from_ref(cron_job)), (Input::Jobs, jobs)], now)
}

fn scheduled_for(plan: &Plan) -> Option<String> {
    plan.writes
        .iter()
        .find_map(|write| write.body()["metadata"]["annotations"][SCHEDULED_FOR].as_str().map(String::from))
}

/// Plays a virtual clock that jumps to each time at which the controller asks to wake.
fn runs(schedule: &str, zone: &str, from: &str, until: &str) -> Vec<String> {
    let mut cron_job = cron_job(from, json!({"schedule": schedule, "timeZone": zone}));
    let (mut now, mut runs) = (time(from), Vec::new());
    while now < time(until) {
        let plan = plan(&cron_job, &[], now);
        if let Some(run) = scheduled_for(&plan) {
            assert_eq!(time(&run), now);
            runs.push(run);
            cron_job.field("status").set("lastScheduleTime", now);
        }
        now = plan.wake_at.unwrap();
    }
    runs
}

#[test]
fn when_clocks_go_forward_the_missing_time_is_skipped() {
    let spring = |schedule| runs(schedule, "Europe/Paris", "2026-03-28T00:00:00Z", "2026-03-30T23:00:00Z");
    assert_eq!(spring("30 2 * * *"), ["2026-03-28T02:30:00+01:00", "2026-03-30T02:30:00+02:00"]);
    assert_eq!(spring("0 9 28,29 * *"), ["2026-03-28T09:00:00+01:00", "2026-03-29T09:00:00+02:00"]);
    assert_eq!(spring("0 * 29 * *").len(), 23);
}

#[test]
fn when_clocks_go_back_the_repeated_time_runs_twice() {
    let autumn = |schedule| runs(schedule, "America/New_York", "2026-10-31T12:00:00Z", "2026-11-02T12:00:00Z");
    assert_eq!(
        autumn("30 1 * * *"),
        ["2026-11-01T01:30:00-04:00", "2026-11-01T01:30:00-05:00", "2026-11-02T01:30:00-05:00"]
    );
    assert_eq!(autumn("0 * 1 * *").len(), 25);
}

#[test]
fn after_an_outage_only_the_last_missed_time_runs_and_only_within_the_deadline() {
    let now = time("2026-06-15T12:34:56Z");
    for (schedule, since, deadline, expected, is_warned) in [
        ("* * * * *", "2016-01-01T00:00:00Z", None, Some("2026-06-15T12:34:00Z"), true),
        ("0,1 0 * * *", "2016-01-01T12:00:00Z", None, Some("2026-06-15T00:01:00Z"), true),
        ("0 0 29 2 *", "2015-01-01T00:00:00Z", None, Some("2024-02-29T00:00:00Z"), false),
        ("@every 7h", "2026-06-01T00:00:00Z", None, Some("2026-06-15T07:00:00Z"), false),
        ("0 * * * *", "2016-01-01T00:00:00Z", Some(3600), Some("2026-06-15T12:00:00Z"), false),
        ("0 * * * *", "2016-01-01T00:00:00Z", Some(600), None, false),
    ] {
        let plan = plan(&cron_job(since, json!({"schedule": schedule, "startingDeadlineSeconds": deadline})), &[], now);
        assert_eq!(scheduled_for(&plan).as_deref(), expected, "{schedule}");
        assert_eq!(reasons(&plan).contains(&"TooManyMissedTimes"), is_warned, "{schedule}");
        assert!(plan.wake_at > Some(now));
    }
}

#[test]
fn a_time_that_never_comes_sets_no_timer() {
    let never = cron_job("2026-01-01T00:00:00Z", json!({"schedule": "0 0 30 2 *"}));
    assert_eq!(plan(&never, &[], time("2026-06-01T00:00:00Z")), Plan::default());
}

/// With the Job of minute 1 active.
fn minutely(spec: Value) -> Value {
    let cron_job = cron_job("1970-01-01T00:00:00Z", with(json!({"schedule": "* * * * *"}), spec));
    with(
        cron_job,
        json!({"status": {"active": [{"name": "tick-1", "uid": "tick-1"}], "lastScheduleTime": Time::from_seconds(60)}}),
    )
}

fn ended(name: &str, ending: &str, second: i64) -> Value {
    let (time, conditions) = (Time::from_seconds(second), json!([{"type": ending, "status": "True"}]));
    owned(name, "tick", json!({"status": {"startTime": time, "completionTime": time, "conditions": conditions}}))
}

#[test]
fn the_policy_says_what_becomes_of_a_job_that_still_runs() {
    for (spec, expected, active) in [
        (json!({"concurrencyPolicy": "Allow"}), "create tick-2", 2),
        (json!({"concurrencyPolicy": "Forbid"}), "", 0),
        (json!({"concurrencyPolicy": "Replace"}), "delete tick-1, create tick-2", 1),
        (json!({"suspend": true}), "", 0),
    ] {
        let plan = plan(&minutely(spec), &[owned("tick-1", "tick", json!({}))], Time::from_seconds(120));
        assert_eq!((actions(&plan).as_str(), status(&plan)["active"].items().len()), (expected, active));
    }
}

#[test]
fn a_job_leaves_the_active_list_when_it_ends_or_goes() {
    for (jobs, reason, last_success) in [
        (vec![ended("tick-1", "Complete", 70)], "SawCompletedJob", json!(Time::from_seconds(70))),
        (vec![ended("tick-1", "Failed", 70)], "SawCompletedJob", json!(null)),
        (vec![], "MissingJob", json!(null)),
    ] {
        let plan = plan(&minutely(json!({})), &jobs, Time::from_seconds(90));
        let status = status(&plan);
        assert_eq!(
            (reasons(&plan), &status["active"], &status["lastSuccessfulTime"]),
            (vec![reason], &json!([]), &last_success)
        );
    }
}

#[test]
fn history_limits_take_the_oldest_of_each_ending() {
    let limited = minutely(json!({"successfulJobsHistoryLimit": 1, "failedJobsHistoryLimit": 0}));
    let cron_job = with(limited, json!({"status": {"active": null, "lastSuccessfulTime": Time::from_seconds(30)}}));
    let jobs = [
        ended("a", "Complete", 30),
        ended("b", "Complete", 10),
        ended("c", "Failed", 20),
        owned("d", "tick", json!({})),
    ];
    let plan = plan(&cron_job, &jobs, Time::from_seconds(90));
    assert_eq!((actions(&plan).as_str(), reasons(&plan)[0]), ("delete b, delete c", "UnexpectedJob"));
}

#[test]
fn a_job_past_the_limit_stays_long_enough_for_its_creator_to_see() {
    let limited = minutely(json!({"failedJobsHistoryLimit": 0}));
    let cron_job = with(limited, json!({"status": {"active": null}}));
    let plan = plan(&cron_job, &[ended("a", "Failed", 89)], Time::from_seconds(90));
    assert_eq!((actions(&plan).as_str(), plan.wake_at), ("", Some(Time::from_seconds(93))));
}
