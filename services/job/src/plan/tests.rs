use muster_controller::{Clock, Controller, Plan};
use muster_model::{Json, Time};
use muster_testkit::{
    objects::{template, with},
    planning::{actions, owned, planned, reasons, show, status, stored},
};
use serde_json::{Value, json};

use crate::{
    controller::{Input, Jobs},
    pod::{INDEX, INDEX_FAILURES, INDEX_IGNORED_FAILURES, TRACKING},
};

fn at(second: i64) -> Time {
    Time::from_seconds(1_000_000 + second)
}

fn job(spec: Value, status: Value) -> Value {
    let usual = json!({
        "spec": {"completions": 1, "parallelism": 1, "backoffLimit": 6, "selector": {"matchLabels": {"app": "work"}}, "template": template("work")},
        "status": {"startTime": at(-100)},
    });
    with(stored("work", usual), json!({"spec": spec, "status": status}))
}

fn indexed(spec: Value, status: Value) -> Value {
    job(with(json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3}), spec), status)
}

fn running(name: &str) -> Value {
    owned(name, "work", json!({"metadata": {"finalizers": [TRACKING]}, "status": {"phase": "Running"}}))
}

fn exited(name: &str, code: i32, second: i64) -> Value {
    let container = json!({"name": "main", "state": {"terminated": {"exitCode": code, "finishedAt": at(second)}}});
    let phase = if code == 0 { "Succeeded" } else { "Failed" };
    with(running(name), json!({"status": {"phase": phase, "containerStatuses": [container]}}))
}

fn terminating(name: &str) -> Value {
    with(running(name), json!({"metadata": {"deletionTimestamp": at(-70), "deletionGracePeriodSeconds": 30}}))
}

fn counted(pod: Value) -> Value {
    with(pod, json!({"metadata": {"finalizers": null}}))
}

fn at_index(index: usize, failures: u32, pod: Value) -> Value {
    with(pod, json!({"metadata": {"annotations": {INDEX: index.to_string(), INDEX_FAILURES: failures.to_string()}}}))
}

fn plan(job: Value, pods: &[Value]) -> Plan {
    planned::<Jobs>("work", &[(Input::Jobs, &[job]), (Input::Pods, pods)], at(0))
}

fn conditions(plan: &Plan) -> String {
    let describe = |condition: &Value| format!("{} {}", condition["type"].str(), condition["reason"].str());
    status(plan)["conditions"].items().iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn as_many_pods_run_as_are_still_wanted() {
    let (three, slow) = ([running("a"), running("b"), running("c")], [terminating("a")]);
    for (spec, succeeded, pods, expected) in [
        (json!({"completions": 9, "parallelism": 5}), 0, &three[..], "create work-, create work-"),
        (json!({"completions": 9, "parallelism": 5}), 5, &three, "create work-"),
        (json!({"completions": 9, "parallelism": 2}), 0, &three, "patch c, delete c"),
        (json!({"completions": null, "parallelism": 5}), 1, &three, ""),
        (json!({"parallelism": 0}), 0, &[], ""),
        (json!({"suspend": true}), 0, &three[..1], "patch a, delete a"),
        (json!({}), 0, &slow, "patch a, create work-"),
        (json!({"podReplacementPolicy": "Failed"}), 0, &slow, ""),
        (json!({"managedBy": "example.com/other"}), 0, &[], ""),
    ] {
        assert_eq!(actions(&plan(job(spec.clone(), json!({"succeeded": succeeded})), pods)), expected, "{spec}");
    }
}

#[test]
fn a_pod_that_is_no_longer_selected_loses_its_finalizer_in_the_same_write_and_under_a_deleted_job_too() {
    let strayed = [with(running("a"), json!({"metadata": {"labels": {"app": "other"}}}))];
    let deleted = with(job(json!({}), json!({})), json!({"metadata": {"deletionTimestamp": at(-1)}}));
    for (job, is_released) in [(job(json!({}), json!({})), true), (deleted, false)] {
        let metadata = &plan(job, &strayed).writes[0].body()["metadata"];
        assert_eq!(metadata["$deleteFromPrimitiveList/finalizers"], json!([TRACKING]));
        assert_eq!(metadata["ownerReferences"].is_set(), is_released);
    }
}

#[test]
fn a_pod_is_listed_then_released_then_counted() {
    let (pod, listed) = (exited("a", 0, -1), json!({"uncountedTerminatedPods": {"succeeded": ["a"]}}));
    let first = plan(job(json!({}), json!({})), std::slice::from_ref(&pod));
    assert_eq!(status(&first)["uncountedTerminatedPods"]["succeeded"], json!(["a"]));
    assert!(first.writes[0].subresource == "status" && first.writes[1].after_previous);

    let after_crash = plan(job(json!({}), listed.clone()), std::slice::from_ref(&pod));
    assert_eq!((actions(&after_crash).as_str(), &status(&after_crash)["succeeded"]), ("patch a", &json!(0)));
    assert_eq!(status(&after_crash)["uncountedTerminatedPods"]["succeeded"], json!(["a"]));

    for pods in [&[counted(pod)][..], &[]] {
        let last = plan(job(json!({}), listed.clone()), pods);
        assert_eq!((&status(&last)["succeeded"], reasons(&last)), (&json!(1), vec!["Completed"]));
    }
}

#[test]
fn each_ending_has_its_reason() {
    let fatal = json!({"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}]});
    let ignored = json!({"rules": [{"action": "Ignore", "onExitCodes": {"operator": "NotIn", "values": [42]}}]});
    let restarted = |count: i32| {
        let rest =
            json!({"spec": {"restartPolicy": "OnFailure"}, "status": {"containerStatuses": [{"restartCount": count}]}});
        with(running(&format!("restarted-{count}")), rest)
    };
    let (none, failed) = (json!({}), at_index(1, 0, exited("a", 1, -1)));
    let plain = |spec| job(spec, json!({}));
    for (job, pods, expected) in [
        (job(json!({"backoffLimit": 2}), json!({"failed": 1})), vec![failed.clone()], ""),
        (
            job(json!({"backoffLimit": 2}), json!({"failed": 2})),
            vec![failed.clone()],
            "FailureTarget BackoffLimitExceeded",
        ),
        (plain(json!({})), vec![restarted(5)], ""),
        (plain(json!({"parallelism": 2})), vec![restarted(2), restarted(4)], "FailureTarget BackoffLimitExceeded"),
        (plain(json!({"backoffLimit": 0})), vec![restarted(0)], ""),
        (plain(json!({"backoffLimit": 0})), vec![restarted(1)], "FailureTarget BackoffLimitExceeded"),
        (plain(json!({"activeDeadlineSeconds": 200})), vec![running("a")], ""),
        (plain(json!({"activeDeadlineSeconds": 50})), vec![running("a")], "FailureTarget DeadlineExceeded"),
        (plain(json!({"activeDeadlineSeconds": 50, "suspend": true})), vec![], "Suspended JobSuspended"),
        (plain(json!({"podFailurePolicy": fatal})), vec![exited("a", 42, -1)], "FailureTarget PodFailurePolicy"),
        (plain(json!({"podFailurePolicy": ignored, "backoffLimit": 0})), vec![failed.clone()], ""),
        (
            indexed(json!({"backoffLimitPerIndex": 0, "maxFailedIndexes": 0}), none.clone()),
            vec![failed.clone()],
            "FailureTarget MaxFailedIndexesExceeded",
        ),
        (
            indexed(json!({"backoffLimitPerIndex": 0}), json!({"completedIndexes": "0,2"})),
            vec![failed.clone()],
            "FailureTarget FailedIndexes",
        ),
        (
            indexed(
                json!({"successPolicy": {"rules": [{"succeededIndexes": "0,1"}]}}),
                json!({"completedIndexes": "0,2"}),
            ),
            vec![],
            "",
        ),
        (
            indexed(json!({"successPolicy": {"rules": [{"succeededCount": 2}]}}), json!({"completedIndexes": "0,2"})),
            vec![],
            "SuccessCriteriaMet SuccessPolicy, Complete SuccessPolicy",
        ),
    ] {
        assert_eq!(conditions(&plan(job.clone(), &pods)), expected, "{job}");
    }
}

#[test]
fn a_job_does_not_end_while_a_pod_is_stopping() {
    let doomed = json!({"conditions": [{"type": "FailureTarget", "status": "True", "reason": "Why"}]});
    assert_eq!(actions(&plan(job(json!({}), doomed.clone()), &[running("a")])), "patch a, delete a");
    assert_eq!(conditions(&plan(job(json!({}), doomed.clone()), &[counted(terminating("a"))])), "FailureTarget Why");
    assert_eq!(conditions(&plan(job(json!({}), doomed), &[])), "FailureTarget Why, Failed Why");
}

#[test]
fn resuming_starts_the_deadline_afresh() {
    let suspended = json!({"conditions": [{"type": "Suspended", "status": "True"}]});
    let plan = plan(job(json!({"activeDeadlineSeconds": 50}), suspended), &[]);
    assert_eq!((&status(&plan)["startTime"], plan.wake_at), (&json!(at(0)), Some(at(50))));
}

#[test]
fn the_back_off_doubles_until_a_success_and_outlasts_a_restart() {
    let ended = |codes: &[i32]| {
        let pods = codes.iter().zip(-5..).map(|(code, second)| counted(exited(&format!("pod{second}"), *code, second)));
        plan(job(json!({"completions": 5}), json!({})), &pods.collect::<Vec<_>>()).wake_at
    };
    // Each timestamp stands for the end of its second.
    assert_eq!(
        [&[1][..], &[1, 1, 1], &[1, 1, 0, 1], &[1, 0]].map(ended),
        [Some(at(6)), Some(at(38)), Some(at(9)), None]
    );
}

#[test]
fn speed_does_not_let_a_rounded_start_time_end_a_job_early() {
    let now = at(0) + std::time::Duration::from_millis(900);
    let mut controller = Jobs::default();
    show(
        &mut controller,
        &[(Input::Jobs, &[job(json!({"activeDeadlineSeconds": 60}), json!({"startTime": at(0)}))])],
        now,
    );
    let plan = controller.plan(&"work".into(), Clock { now, speed: 100.0 });
    assert_eq!((conditions(&plan).as_str(), actions(&plan).as_str()), ("", "create work-"));
}

#[test]
fn each_index_has_one_pod() {
    let done = json!({"completedIndexes": "0"});
    for (pods, expected) in [
        (vec![], "create work-1-, create work-2-"),
        (vec![at_index(1, 0, running("a"))], "create work-2-"),
        (vec![at_index(1, 0, running("a")), at_index(1, 0, running("b"))], "patch b, delete b"),
        (vec![at_index(3, 0, running("a"))], "patch a, delete a"),
    ] {
        assert_eq!(actions(&plan(indexed(json!({}), done.clone()), &pods)), expected);
    }
}

#[test]
fn a_failed_index_keeps_its_pod_until_the_next_has_the_count() {
    let ignored = json!({"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [9]}}]});
    let job =
        indexed(json!({"backoffLimitPerIndex": 2, "podFailurePolicy": ignored}), json!({"completedIndexes": "0,2"}));
    let waiting = plan(job.clone(), &[at_index(1, 1, exited("a", 1, -5))]);
    assert_eq!((actions(&waiting).as_str(), waiting.wake_at), ("", Some(at(15))));
    for (code, expected) in [(1, json!(["2", null])), (9, json!(["1", "1"]))] {
        let due = plan(job.clone(), &[at_index(1, 1, exited("a", code, -20))]);
        let annotations = &due.writes.last().unwrap().body()["metadata"]["annotations"];
        assert_eq!(json!([annotations[INDEX_FAILURES], annotations[INDEX_IGNORED_FAILURES]]), expected);
    }
    assert_eq!(actions(&plan(job, &[at_index(1, 1, exited("a", 1, -20)), at_index(1, 2, running("b"))])), "patch a");
}

#[test]
fn a_finished_job_goes_when_its_time_to_live_has_passed() {
    let complete = json!({"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": at(-10)}]});
    for (ttl, expected, wake_at) in
        [(json!(null), "", None), (json!(60), "", Some(at(51))), (json!(0), "delete work", None)]
    {
        let plan = plan(job(json!({"ttlSecondsAfterFinished": ttl}), complete.clone()), &[]);
        assert_eq!((actions(&plan).as_str(), plan.wake_at), (expected, wake_at));
    }
}

#[test]
fn a_job_that_ends_at_once_stays_long_enough_for_its_creator_to_see() {
    let complete = json!({"type": "Complete", "status": "True", "lastTransitionTime": at(-1)});
    let job = job(json!({"ttlSecondsAfterFinished": 0}), json!({"startTime": at(-1), "conditions": [complete]}));
    let plan = plan(job, &[]);
    assert_eq!((actions(&plan).as_str(), plan.wake_at), ("", Some(at(3))));
}
