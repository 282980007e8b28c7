use muster_controller::Action;
use muster_model::{Labels, Meta, Time};
use muster_workload::Streak;
use serde_json::{Value, json};

use super::*;
use crate::{memory::Refusal, view::AppsReplicaSet};

type Set = ReplicaSet<AppsReplicaSet>;

const NOW: i64 = 1_000_000;

fn at(second: i64) -> Time {
    Time::from_seconds(NOW + second)
}

fn set(replicas: i64) -> Set {
    let labels = json!({"app": "web"});
    let object = json!({
        "metadata": {"name": "web", "namespace": "shop", "uid": "set", "generation": 1},
        "spec": {
            "replicas": replicas, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": []}},
        },
    });
    serde_json::from_str(&object.to_string()).unwrap()
}

fn pod(name: &str, change: impl FnOnce(&mut Pod)) -> Pod {
    let metadata = Meta {
        name: name.into(),
        uid: name.into(),
        creation_timestamp: at(-100),
        labels: Labels::from_iter([("app", "web")]),
        owner_references: [Kind::REPLICA_SET.controller_ref(&set(0).metadata)].into(),
        ..Meta::default()
    };
    let mut pod =
        Pod { metadata, node: name.into(), phase: Phase::Running, ready_since: Some(at(-100)), ..Pod::default() };
    change(&mut pod);
    pod
}

fn healthy(count: usize) -> Vec<Pod> {
    (0..count).map(|number| pod(&format!("pod-{number}"), |_| {})).collect()
}

fn planned(set: &Set, pods: &[Pod], memory: &Memory) -> Plan {
    plan(set, pods, std::iter::empty(), memory, Clock::at(at(0)))
}

fn creates(plan: &Plan) -> usize {
    plan.writes.iter().filter(|write| matches!(write.action, Action::Create(_))).count()
}

fn deleted(plan: &Plan) -> Vec<&str> {
    plan.writes.iter().filter(|write| matches!(write.action, Action::Delete { .. })).map(|write| &*write.name).collect()
}

fn status(plan: &Plan) -> Value {
    plan.writes
        .iter()
        .find(|write| write.subresource == "status")
        .map_or(Value::Null, |write| write.body()[0]["value"].clone())
}

#[test]
fn a_large_set_scales_by_an_eighth_a_plan() {
    let pods = healthy(8000);
    assert_eq!(creates(&planned(&set(50_000), &pods, &Memory::default())), 1000);
    assert_eq!(deleted(&planned(&set(0), &pods, &Memory::default())).len(), 1000);
}

#[test]
fn creates_come_in_doubling_batches() {
    for (replicas, existing, expected) in
        [(100, 0, 1), (100, 1, 2), (100, 3, 4), (100, 63, 37), (2_000_000_000, 900, 500)]
    {
        assert_eq!(creates(&planned(&set(replicas), &healthy(existing), &Memory::default())), expected);
    }
}

#[test]
fn finished_and_leaving_pods_are_replaced() {
    let changes: [fn(&mut Pod); 3] = [
        |pod| pod.phase = Phase::Failed,
        |pod| pod.phase = Phase::Succeeded,
        |pod| pod.metadata.deletion_timestamp = Some(at(30)),
    ];
    for change in changes {
        let plan = planned(&set(1), &[pod("gone", change)], &Memory::default());
        assert_eq!((creates(&plan), deleted(&plan).len()), (1, 0));
    }
}

#[test]
fn lost_pods_are_reported_in_one_status_that_counts_their_replacements_only_if_they_are_made() {
    let mut set = set(3);
    set.status = serde_json::from_value(status(&planned(&set, &healthy(3), &Memory::default()))).unwrap();
    let plan = planned(&set, &healthy(1), &Memory::default());
    let counts =
        |plan| ["replicas", "fullyLabeledReplicas", "availableReplicas"].map(|name| status(plan)[name].clone());
    assert_eq!((creates(&plan), counts(&plan)), (2, [3, 3, 1].map(Value::from)));
    assert_eq!(plan.writes.iter().map(|write| write.after_previous).collect::<Vec<_>>(), [false, true, true]);

    let refusal = Refusal { reason: "FailedCreate", message: "exceeded quota".into() };
    let probe = planned(&set, &healthy(1), &Memory { refusal: Some(refusal), ..Memory::default() });
    assert_eq!((counts(&probe), probe.writes[1].after_previous), ([1, 1, 1].map(Value::from), false));
}

#[test]
fn scale_down_takes_the_least_useful_pod() {
    let worse: [fn(&mut Pod); 8] = [
        |pod| pod.node = "".into(),
        |pod| pod.phase = Phase::Pending,
        |pod| pod.phase = Phase::Unknown,
        |pod| pod.ready_since = None,
        |pod| pod.metadata.annotations = Labels::from_iter([("controller.kubernetes.io/pod-deletion-cost", "-1")]),
        |pod| pod.ready_since = Some(at(-1)),
        |pod| pod.restarts = 3,
        |pod| pod.metadata.creation_timestamp = at(-1),
    ];
    for pair in worse.windows(2) {
        let pods = [pod("a-spared", pair[1]), pod("b-healthy", |_| {}), pod("c-taken", pair[0])];
        assert_eq!(deleted(&planned(&set(2), &pods, &Memory::default())), ["c-taken"]);
        assert_eq!(deleted(&planned(&set(1), &pods, &Memory::default())), ["c-taken", "a-spared"]);
    }
}

#[test]
fn scale_down_thins_the_node_that_siblings_crowd() {
    let (pods, sibling) = (healthy(3), pod("sibling", |pod| pod.node = "pod-1".into()));
    let plan = plan(&set(2), &pods, [&sibling].into_iter(), &Memory::default(), Clock::at(at(0)));
    assert_eq!(deleted(&plan), ["pod-1"]);
}

#[test]
fn oldest_first_reverses_age_but_not_health() {
    let mut set = set(1);
    set.metadata.annotations = Labels::from_iter([("muster.sim/scale-down", "oldest-first")]);
    let young = |pod: &mut Pod| pod.metadata.creation_timestamp = at(-1);
    let pods = [pod("young", young), pod("old", |_| {}), pod("unready", |pod| pod.ready_since = None)];
    assert_eq!(deleted(&planned(&set, &pods, &Memory::default())), ["unready", "old"]);
}

#[test]
fn strays_are_adopted_and_strangers_released_before_anything_is_counted() {
    let pods = [
        pod("stray", |pod| pod.metadata.owner_references = [].into()),
        pod("relabelled", |pod| pod.metadata.labels = Labels::default()),
        pod("rivals", |pod| pod.metadata.owner_references[0].uid = "rival".into()),
    ];
    let plan = planned(&set(5), &pods, &Memory::default());
    let references: Vec<_> =
        plan.writes.iter().map(|write| write.body()["metadata"]["ownerReferences"][0].clone()).collect();
    assert_eq!((&references[0]["controller"], &references[1]["$patch"]), (&json!(true), &json!("delete")));
    assert_eq!(references.len(), 2);
}

#[test]
fn every_write_to_a_pod_needs_the_set_alive() {
    let stray = [pod("stray", |pod| pod.metadata.owner_references = [].into())];
    for (replicas, pods) in [(1, &stray[..]), (3, &healthy(1)), (0, &healthy(1))] {
        let plan = planned(&set(replicas), pods, &Memory::default());
        assert_eq!(plan.writes[0].conditions.live_owner.as_ref().unwrap().uid, "set");
    }
}

#[test]
fn a_set_that_is_being_deleted_only_reports() {
    let mut set = set(3);
    set.metadata.deletion_timestamp = Some(at(0));
    let pods = [pod("own", |_| {}), pod("stray", |pod| pod.metadata.owner_references = [].into())];
    let plan = planned(&set, &pods, &Memory::default());
    assert_eq!((plan.writes.len(), &status(&plan)["replicas"]), (1, &json!(1)));
}

#[test]
fn each_pod_turns_available_on_time() {
    let mut set = set(3);
    set.spec.min_ready_seconds = 10;
    let pods = [-10, -7, -2].map(|since| pod(&format!("pod{since}"), |pod| pod.ready_since = Some(at(since))));
    for (now, available, wake) in [(0, 1, Some(at(3))), (3, 2, Some(at(8))), (8, 3, None)] {
        let plan = plan(&set, &pods, std::iter::empty(), &Memory::default(), Clock::at(at(now)));
        assert_eq!((&status(&plan)["availableReplicas"], plan.wake_at), (&json!(available), wake));
    }
}

#[test]
fn planning_again_changes_nothing() {
    let (mut set, pods) = (set(2), healthy(2));
    set.status = serde_json::from_value(status(&planned(&set, &pods, &Memory::default()))).unwrap();
    assert_eq!(planned(&set, &pods, &Memory::default()), Plan::default());
}

#[test]
fn a_refusal_is_reported_and_probed_with_one_pod() {
    let refusal = Refusal { reason: "FailedCreate", message: "exceeded quota".into() };
    let plan = planned(&set(50), &healthy(20), &Memory { refusal: Some(refusal), ..Memory::default() });
    assert_eq!((creates(&plan), &status(&plan)["conditions"][0]["message"]), (1, &json!("exceeded quota")));
}

#[test]
fn pods_that_keep_failing_are_held_back_explained_and_capped() {
    let mut memory = Memory::default();
    memory.streak = Some(Streak::extended(memory.streak, "SysctlForbidden".into(), Clock::at(at(-1))));
    assert_eq!(creates(&planned(&set(2), &[], &memory)), 1, "one failure is replaced at once");
    memory.streak = Some(Streak::extended(memory.streak, "SysctlForbidden".into(), Clock::at(at(0))));
    let failed: Vec<_> = (0..12).map(|number| pod(&format!("pod-{number}"), |pod| pod.phase = Phase::Failed)).collect();
    let plan = planned(&set(2), &failed, &memory);
    assert_eq!((creates(&plan), deleted(&plan)), (0, vec!["pod-0", "pod-1"]));
    assert!(matches!(plan.waiting, Some(Waiting::Backoff { until }) if Some(until) == plan.wake_at));
    assert_eq!(status(&plan)["conditions"][0]["message"], "SysctlForbidden");
}
