use muster_controller::Action;
use muster_model::{Json, Time, patch::merge};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::*;
use crate::annotations::{DESIRED_REPLICAS, MAX_REPLICAS};

const NOW: i64 = 1_000_000;
/// The version of the template that [`deployment`] has.
const NEW: i64 = 9;

pub fn view<V: DeserializeOwned>(mut object: Value, change: Value) -> V {
    merge(&mut object, change).unwrap();
    serde_json::from_str(&object.to_string()).unwrap()
}

pub fn template(version: i64) -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"image": format!("web:{version}")}]}})
}

fn deployment(replicas: i64, change: Value) -> Deployment {
    let object = json!({
        "metadata": {"name": "web", "namespace": "shop", "uid": "web", "generation": 2},
        "spec": {
            "replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template(NEW),
            "strategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
            "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600,
        },
    });
    view(object, change)
}

fn bounded(replicas: i64, surge: impl Into<Value>, unavailable: impl Into<Value>) -> Deployment {
    let bounds = json!({"maxSurge": surge.into(), "maxUnavailable": unavailable.into()});
    deployment(replicas, json!({"spec": {"strategy": {"rollingUpdate": bounds}}}))
}

fn set_with(version: i64, replicas: i64, available: i64, change: Value) -> ReplicaSet {
    let mut template = template(version);
    template["metadata"]["labels"]["pod-template-hash"] = json!("abc");
    let object = json!({
        "metadata": {
            "name": format!("v{version}"), "uid": format!("v{version}"), "labels": {"app": "web"},
            "annotations": {REVISION: version.to_string()},
            "ownerReferences": [{"uid": "web", "controller": true}],
        },
        "spec": {"replicas": replicas, "template": template},
        "status": {"replicas": replicas, "readyReplicas": available, "availableReplicas": available},
    });
    view(object, change)
}

fn set(version: i64, replicas: i64, available: i64) -> ReplicaSet {
    set_with(version, replicas, available, json!({}))
}

fn sized_for(desired: i64, max: i64) -> Value {
    json!({"metadata": {"annotations": {DESIRED_REPLICAS: desired.to_string(), MAX_REPLICAS: max.to_string()}}})
}

pub const CALM: Surroundings = Surroundings { is_taken: &|_| false, unfinished_pods: &|_| 0, refusal: None };

fn clock() -> Clock {
    Clock::at(Time::from_seconds(NOW))
}

fn planned(deployment: &Deployment, sets: &[ReplicaSet]) -> Plan {
    plan(deployment, sets, &CALM, clock())
}

/// As in `v1=3 made=1`.
fn sizes(plan: &Plan) -> String {
    let size = |write: &Write| {
        let name = if write.name.is_empty() { "made" } else { &write.name };
        Some(format!("{name}={}", write.body()["spec"]["replicas"].as_i64()?))
    };
    plan.writes.iter().filter_map(size).collect::<Vec<_>>().join(" ")
}

fn status(plan: &Plan) -> Value {
    plan.writes
        .iter()
        .find(|write| write.subresource == "status")
        .map_or(Value::Null, |write| write.body()["status"].clone())
}

fn progressing(plan: &Plan) -> Value {
    status(plan)["conditions"].items().iter().find(|found| found["type"] == "Progressing").cloned().unwrap_or_default()
}

#[test]
fn a_new_set_starts_with_what_the_surge_allows() {
    for (deployment, old, expected) in [
        (bounded(3, "25%", "25%"), 0, "made=3"),
        (bounded(3, "25%", "25%"), 3, "made=1"),
        (bounded(10, "25%", "25%"), 10, "made=3"),
        (bounded(4, 0, 2), 4, "made=0"),
        (bounded(3, "500%", 0), 3, "made=3"),
    ] {
        assert_eq!(sizes(&planned(&deployment, &[set(1, old, old)])), expected);
    }
}

#[test]
fn a_rolling_update_stays_within_its_bounds() {
    for (deployment, sets, expected) in [
        (bounded(3, 1, 0), vec![set(1, 3, 3), set(NEW, 1, 0)], ""),
        (bounded(3, 1, 0), vec![set(1, 3, 3), set(NEW, 1, 1)], "v1=2"),
        (bounded(3, 1, 0), vec![set(1, 2, 2), set(NEW, 1, 1)], "v9=2"),
        (bounded(4, 0, "10%"), vec![set(1, 4, 4), set(NEW, 0, 0)], "v1=3"),
        (bounded(3, 0, 9), vec![set(1, 3, 3), set(NEW, 0, 0)], "v1=0"),
        (bounded(10, 3, 2), vec![set(1, 8, 6), set(NEW, 5, 3)], "v1=6 v1=5"),
        (bounded(15, 3, 2), vec![set(1, 11, 11), set(2, 7, 0), set(NEW, 0, 0)], "v2=2"),
        (bounded(4, 2, 0), vec![set(1, 1, 1), set(2, 3, 3), set(NEW, 2, 2)], "v1=0 v2=2"),
        (bounded(2, 1, 0), vec![set(NEW, 5, 5)], "v9=2"),
    ] {
        assert_eq!(sizes(&planned(&deployment, &sets)), expected);
    }
}

#[test]
fn pods_that_are_about_to_go_are_not_counted_on_and_still_take_room() {
    let lagging = set_with(1, 2, 3, json!({"status": {"replicas": 3}}));
    assert_eq!(sizes(&planned(&bounded(3, 1, 0), &[lagging, set(NEW, 1, 1)])), "");
}

#[test]
fn scaling_in_mid_rollout_is_proportional() {
    for (replicas, before, old, new, expected) in [
        (15, 10, 8, 5, "v1=11 v9=7"),
        (5, 10, 8, 5, "v1=5 v9=3"),
        (0, 10, 8, 5, "v1=0 v9=0"),
        (8, 7, 5, 5, "v9=6 v1=5"),
        (6, 7, 5, 5, "v1=4 v9=5"),
        (1_999_999_997, 999_999_997, 750_000_000, 250_000_000, "v1=1500000000 v9=500000000"),
    ] {
        let sized = sized_for(before, before + 3);
        let sets = [set_with(1, old, old, sized.clone()), set_with(NEW, new, 0, sized)];
        assert_eq!(sizes(&planned(&bounded(replicas, 3, 2), &sets)), expected);
    }
}

#[test]
fn the_plan_that_reads_a_stale_annotation_rewrites_it() {
    let recreate = || deployment(4, json!({"spec": {"strategy": null}}));
    for (deployment, new) in [(bounded(4, 1, 0), 0), (bounded(4, 1, 0), 1), (recreate(), 1)] {
        let sets = [set_with(1, 4, 4, sized_for(5, 5)), set_with(NEW, new, 0, sized_for(4, 5))];
        let plan = planned(&deployment, &sets);
        assert_eq!(sizes(&plan), "v1=4");
        assert_eq!(plan.writes[0].body()["metadata"]["annotations"][DESIRED_REPLICAS], "4");
        assert!(plan.writes[0].on_success.is_empty());
    }
}

#[test]
fn recreate_waits_for_every_old_pod() {
    let recreate = deployment(2, json!({"spec": {"strategy": null}}));
    assert_eq!(sizes(&planned(&recreate, &[set(1, 2, 2)])), "v1=0");
    assert_eq!(sizes(&planned(&recreate, &[set_with(1, 0, 0, json!({"metadata": {"generation": 2}}))])), "");
    let waiting = plan(&recreate, &[set(1, 0, 0)], &Surroundings { unfinished_pods: &|_| 1, ..CALM }, clock());
    assert_eq!((&*sizes(&waiting), waiting.waiting), ("", Some(Waiting::PodsTerminating { count: 1 })));
    assert_eq!(sizes(&planned(&recreate, &[set(1, 0, 0)])), "made=2");
    assert_eq!(sizes(&planned(&recreate, &[set(1, 0, 0), set(NEW, 0, 0)])), "v9=2");
}

#[test]
fn a_paused_deployment_scales_and_does_not_roll() {
    let paused = deployment(3, json!({"spec": {"paused": true}}));
    assert_eq!(sizes(&planned(&paused, &[set(1, 0, 0), set(2, 0, 0)])), "v2=3");
    let still = planned(&paused, &[set(1, 3, 3)]);
    assert_eq!((&*sizes(&still), progressing(&still)["reason"].str(), still.wake_at), ("", "DeploymentPaused", None));
}

#[test]
fn a_revived_set_takes_the_next_revision_and_the_annotations() {
    let annotations = json!({"team": "a", "kubectl.kubernetes.io/last-applied-configuration": "{}"});
    let plan =
        planned(&deployment(0, json!({"metadata": {"annotations": annotations}})), &[set(NEW, 0, 0), set(12, 0, 0)]);
    let expected = json!({"team": "a", REVISION: "13", "deployment.kubernetes.io/revision-history": "9"});
    assert_eq!(plan.writes[0].body()["metadata"]["annotations"], expected);
    assert_eq!(plan.writes[1].body()["metadata"]["annotations"], json!({REVISION: "13"}));
}

#[test]
fn of_twin_sets_made_in_one_second_the_revision_does_not_decide_which_is_new() {
    let twin = |name: &str, revision: &str| {
        set_with(NEW, 0, 0, json!({"metadata": {"name": name, "uid": name, "annotations": {REVISION: revision}}}))
    };
    for revisions in [["1", "2"], ["2", "1"]] {
        let twins = [twin("a", revisions[0]), twin("b", revisions[1])];
        let new = crate::sets::Sets::of(&deployment(1, json!({})), twins.iter().collect()).new;
        assert_eq!(new.unwrap().metadata.name, "a");
    }
}

#[test]
fn history_is_pruned_from_the_lowest_revision_once_the_rollout_is_complete() {
    let brief = deployment(1, json!({"spec": {"revisionHistoryLimit": 1}}));
    for (available, expected) in [(1, &["v1", "v2"][..]), (0, &[])] {
        let plan = planned(&brief, &[set(3, 0, 0), set(2, 0, 0), set(1, 0, 0), set(NEW, 1, available)]);
        let deletes = plan.writes.iter().filter(|write| matches!(write.action, Action::Delete { .. }));
        assert_eq!(deletes.map(|write| &*write.name).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_taken_name_counts_as_a_collision() {
    let web = deployment(1, json!({}));
    let name_in = |plan: &Plan| plan.writes[0].body()["metadata"]["name"].str().to_owned();
    let first = name_in(&planned(&web, &[]));
    let plan = plan(&web, [], &Surroundings { is_taken: &|name| name == first, ..CALM }, clock());
    assert_ne!(name_in(&plan), first);
    assert_eq!(status(&plan)["collisionCount"], 1);
}

#[test]
fn the_longest_name_leaves_room_for_the_hash() {
    let name = format!("{}.{}", "a".repeat(241), "b".repeat(11));
    let plan = planned(&deployment(1, json!({"metadata": {"name": name}})), &[]);
    assert_eq!(muster_model::names::dns_subdomain(plan.writes[0].body()["metadata"]["name"].str()), [""; 0]);
}

#[test]
fn a_default_that_only_one_side_has_makes_no_second_set() {
    let defaulted = set_with(NEW, 1, 1, json!({"spec": {"template": {"spec": {"restartPolicy": "Always"}}}}));
    assert_eq!(status(&planned(&deployment(1, json!({})), &[defaulted]))["updatedReplicas"], 1);
}

#[test]
fn a_selector_that_no_set_could_match_makes_none() {
    let hash = json!({"pod-template-hash": "abc"});
    let spec = json!({"selector": {"matchLabels": hash}, "template": {"metadata": {"labels": hash}}});
    let plan = planned(&deployment(1, json!({"spec": spec})), &[]);
    assert_eq!((&*sizes(&plan), progressing(&plan)["reason"].str()), ("", "ReplicaSetCreateError"));
}

#[test]
fn a_refused_set_is_reported_and_tried_again() {
    let plan = plan(&deployment(1, json!({})), [], &Surroundings { refusal: Some("over quota"), ..CALM }, clock());
    assert!(progressing(&plan)["message"].str().ends_with("\": over quota"));
    assert_eq!(sizes(&plan), "made=1");
}

/// One replica, whose status last changed `age` seconds ago.
fn last_told(reason: &str, message: &str, age: i64) -> Deployment {
    let time = Time::from_seconds(NOW - age);
    let condition =
        json!({"type": "Progressing", "status": "True", "reason": reason, "message": message, "lastUpdateTime": time});
    deployment(1, json!({"status": {"replicas": 1, "updatedReplicas": 1, "conditions": [condition]}}))
}

#[test]
fn the_progress_deadline_runs_from_the_last_progress() {
    const TIMED_OUT: &str = "ProgressDeadlineExceeded";
    for (reason, message, age, available, expected, wakes_in) in [
        ("ReplicaSetUpdated", "", 500, 0, "ReplicaSetUpdated", Some(101)),
        ("ReplicaSetUpdated", "", 601, 0, TIMED_OUT, None),
        ("ReplicaSetUpdated", "", 601, 1, "NewReplicaSetAvailable", None),
        ("NewReplicaSetAvailable", "", 9000, 0, "NewReplicaSetAvailable", None),
        ("DeploymentPaused", "", 9000, 0, "DeploymentResumed", Some(601)),
        (TIMED_OUT, "ReplicaSet \"v9\" has timed out progressing.", 9000, 0, TIMED_OUT, None),
        (TIMED_OUT, "ReplicaSet \"v1\" has timed out progressing.", 9000, 0, "ReplicaSetUpdated", Some(601)),
    ] {
        let plan = planned(&last_told(reason, message, age), &[set(NEW, 1, available)]);
        assert_eq!(progressing(&plan)["reason"], expected);
        assert_eq!(plan.wake_at, wakes_in.map(|wait| Time::from_seconds(NOW + wait)));
    }
}

#[test]
fn a_new_rollout_is_never_observed_with_the_last_ones_timeout() {
    let failed = last_told("ProgressDeadlineExceeded", "ReplicaSet \"v1\" has timed out progressing.", 9000);
    let rolling = planned(&failed, &[set(1, 1, 0)]);
    let recreate = deployment(1, json!({"spec": {"strategy": null}, "status": failed.status}));
    let recreating = planned(&recreate, &[set_with(1, 0, 0, json!({"status": {"replicas": 1}}))]);
    for plan in [rolling, recreating] {
        assert_eq!((status(&plan)["observedGeneration"].int(), progressing(&plan)["status"].str()), (2, "True"));
    }
}

#[test]
fn a_sets_failure_shows_on_the_deployment() {
    let failure = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "no room"});
    let plan = planned(&deployment(1, json!({})), &[set_with(NEW, 1, 0, json!({"status": {"conditions": [failure]}}))]);
    assert!(status(&plan)["conditions"].items().contains(&failure));
}

#[test]
fn a_deleted_deployment_only_reports() {
    let leaving = deployment(3, json!({"metadata": {"deletionTimestamp": Time::from_seconds(NOW)}}));
    let plan = planned(&leaving, &[set(1, 1, 1)]);
    assert_eq!((plan.writes.len(), status(&plan)["replicas"].int()), (1, 1));
}

#[test]
fn planning_again_changes_nothing() {
    for sets in [vec![set(1, 0, 0), set(NEW, 3, 3)], vec![set(1, 3, 3), set(NEW, 1, 0)]] {
        let written = planned(&deployment(3, json!({})), &sets).writes.remove(0).body();
        let later = Clock::at(Time::from_seconds(NOW + 5));
        assert_eq!(plan(&deployment(3, written), &sets, &CALM, later).writes, []);
    }
}
