use muster_controller::{Action, Change, Clock, Controller, Plan, Queue};
use muster_model::{Json, Time, patch};
use serde_json::{Value, json};

use super::{Evictions, Trouble, plan};
use crate::view::{Node, Pod};

fn at(second: i64) -> Time {
    Time::from_seconds(second)
}

fn node(ready: &str, taints: &[&str]) -> Node {
    let taints: Vec<_> = taints.iter().map(|key| json!({"key": key, "effect": "NoExecute"})).collect();
    serde_json::from_value(
        json!({"spec": {"taints": taints}, "status": {"conditions": [{"type": "Ready", "status": ready}]}}),
    )
    .unwrap()
}

fn pod(change: Value) -> Pod {
    let mut pod = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    patch::merge(&mut pod, change).unwrap();
    serde_json::from_value(pod).unwrap()
}

fn tolerating(seconds: &[(&str, Option<i64>)]) -> Value {
    let toleration =
        |(key, seconds): &(&str, Option<i64>)| json!({"key": key, "operator": "Exists", "tolerationSeconds": seconds});
    json!({"spec": {"tolerations": seconds.iter().map(toleration).collect::<Vec<_>>()}})
}

/// The trouble began at second 100, and it is now second 110.
fn planned(pod: &Pod, node: &Node, speed: f64) -> Plan {
    let first = Trouble::of(node, None, at(100));
    plan(pod, &Trouble::of(node, first.as_ref(), at(105)).unwrap(), Clock { now: at(110), speed })
}

fn steps(plan: &Plan) -> Vec<String> {
    let step = |write: &muster_controller::Write| match (&write.action, &write.body()["status"]) {
        (Action::Delete { grace_seconds, .. }, _) => {
            if grace_seconds.is_some() { "remove" } else { "delete" }.to_owned()
        }
        (_, status) => status["phase"].as_str().unwrap_or(status["conditions"][0]["type"].str()).to_owned(),
    };
    plan.writes.iter().map(step).collect()
}

#[test]
fn pods_are_followed_only_while_a_node_is_in_trouble() {
    let mut evictions = Evictions::default();
    let idle = evictions.sources();
    for (ready, follows_pods) in [("True", false), ("Unknown", true), ("True", false)] {
        let json = json!({"status": {"conditions": [{"type": "Ready", "status": ready}]}}).to_string();
        evictions.observe(
            &super::Input::Nodes,
            &Change::new("1".into(), Some(json.into())),
            Clock::at(at(0)),
            &mut Queue::default(),
        );
        assert_eq!(evictions.sources() != idle, follows_pods);
    }
}

#[test]
fn a_pod_is_evicted_when_its_first_toleration_runs_out() {
    let cases: [(&[_], _, _, _); 7] = [
        (&[], 1.0, true, None),
        (&[("a", None)], 1.0, true, None),
        (&[("a", None), ("b", None)], 1.0, false, None),
        (&[("a", Some(300)), ("b", Some(60))], 1.0, false, Some(160)),
        (&[("", Some(300))], 10.0, false, Some(130)),
        (&[("", Some(10))], 1.0, true, None),
        (&[("", Some(-5))], 1.0, true, None),
    ];
    for (tolerations, speed, is_evicted, wakes) in cases {
        let plan = planned(&pod(tolerating(tolerations)), &node("True", &["a", "b"]), speed);
        let wanted: &[&str] = if is_evicted { &["DisruptionTarget", "delete"] } else { &[] };
        assert_eq!(steps(&plan), wanted, "{tolerations:?}");
        assert_eq!(plan.wake_at, wakes.map(at), "{tolerations:?}");
    }
}

#[test]
fn a_pod_that_came_after_the_taint_has_its_whole_time() {
    let mut late = pod(tolerating(&[("a", Some(10))]));
    late.status.scheduled_at = Some(at(108));
    assert_eq!(planned(&late, &node("True", &["a"]), 1.0).wake_at, Some(at(118)));
}

#[test]
fn on_a_lost_node_a_pod_turns_unready_and_ends_only_once_the_node_is_out_of_service() {
    let leaving = || json!({"metadata": {"deletionTimestamp": at(130)}, "status": {"conditions": []}});
    let cases: [(_, &[_], &[&str]); 3] = [
        (json!({}), &[], &["Ready"]),
        (leaving(), &["a"], &[]),
        (leaving(), &["node.kubernetes.io/out-of-service"], &["Failed", "remove"]),
    ];
    for (change, taints, wanted) in cases {
        assert_eq!(steps(&planned(&pod(change), &node("Unknown", taints), 1.0)), wanted);
    }
}
