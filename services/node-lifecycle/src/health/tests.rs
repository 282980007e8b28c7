use std::time::Duration;

use muster_controller::{Change, Clock, Controller, Queue};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{Health, Lease, Pulse, plan::*};
use crate::view::Node;

fn at(second: i64) -> Time {
    Time::from_seconds(second)
}

/// `conditions` reads as `Ready=True DiskPressure=False`.
fn node(conditions: &str, spec: Value) -> Node {
    let pairs = conditions.split(' ').filter_map(|pair| pair.split_once('='));
    let conditions: Vec<_> = pairs.map(|(kind, status)| json!({"type": kind, "status": status})).collect();
    serde_json::from_value(json!({"metadata": {"name": "n"}, "spec": spec, "status": {"conditions": conditions}}))
        .unwrap()
}

fn lease(seconds: i32) -> Lease {
    serde_json::from_value(json!({"metadata": {"resourceVersion": "7"}, "spec": {"leaseDurationSeconds": seconds}}))
        .unwrap()
}

/// Checks whenever the pulse asks, but not during the pause, and gives the second at which it has stopped.
fn stops_at(pause: std::ops::Range<i64>) -> i64 {
    let grace = Duration::from_secs(50);
    let mut pulse = Pulse::new(grace, at(-100), at(0));
    loop {
        let due = pulse.next_check().unwrap().seconds();
        let now = if pause.contains(&due) { pause.end } else { due };
        if pulse.has_stopped(grace, at(now)) {
            return now;
        }
    }
}

#[test]
fn a_pause_of_any_length_leaves_a_node_time_to_speak() {
    assert_eq!([0..0, 5..50, 9..86_400, 19..86_400].map(stops_at), [50, 90, 86_440, 86_430]);
}

#[test]
fn silence_while_the_store_was_away_does_not_count() {
    let (mut health, mut queue) = (Health::default(), Queue::default());
    let json =
        json!({"metadata": {"name": "n"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}).to_string();
    health.observe(&super::Input::Nodes, &Change::new("1".into(), Some(json.into())), Clock::at(at(0)), &mut queue);
    let first_write = |health: &mut Health, mut seconds: std::ops::Range<i64>| {
        seconds.find(|&second| !health.plan(&"n".into(), Clock::at(at(second))).writes.is_empty())
    };
    assert_eq!(first_write(&mut health, 0..45), None);
    health.connected(Clock::at(at(500)), &mut queue);
    assert_eq!(first_write(&mut health, 500..600), Some(550));
}

#[test]
fn grace_shrinks_with_speed_but_covers_the_lease_and_a_second() {
    let cases = [
        ("Ready=True", 40, 1.0, 50),
        ("", 0, 1.0, 60),
        ("Ready=True", 4, 10.0, 5),
        ("Ready=True", 8, 100.0, 8),
        ("", 0, 1e6, 1),
    ];
    for (conditions, leased, speed, wanted) in cases {
        let found = grace(&node(conditions, json!({})), Some(&lease(leased)), 3, Clock { now: at(0), speed });
        assert_eq!(found, Duration::from_secs(wanted));
    }
}

#[test]
fn a_large_fleet_has_time_to_make_its_first_leases() {
    let grace_among = |fleet| grace(&node("Ready=True", json!({})), None, fleet, Clock { now: at(0), speed: 100.0 });
    assert_eq!([3, 1000, 20_000].map(|fleet| grace_among(fleet).as_secs()), [1, 10, 50]);
}

#[test]
fn a_silent_node_turns_unknown_once_and_only_if_its_lease_is_still_stale() {
    let writes = declare_silent(&node("Ready=True Custom=True", json!({})), Some(&lease(40)), at(9)).unwrap().writes;
    assert_eq!((writes[0].conditions.resource_version.as_str(), writes[1].after_previous), ("7", true));
    let status = writes[1].body();
    let reasons: Vec<_> = status["status"]["conditions"].items().iter().map(|it| it["reason"].str()).collect();
    let never = "NodeStatusNeverUpdated";
    assert_eq!(reasons, ["NodeStatusUnknown", "", never, never, never]);
    assert_eq!(declare_silent(&serde_json::from_value(status).unwrap(), None, at(10)), None);
}

#[test]
fn taints_follow_conditions_and_leave_other_taints_alone() {
    let taint = |name: &str, effect| json!({"key": format!("node.kubernetes.io/{name}"), "effect": effect});
    let stale = json!({"taints": [taint("unreachable", "NoExecute"), taint("out-of-service", "NoExecute"), taint("unschedulable", "NoSchedule")]});
    let cases = [
        ("Ready=Unknown", json!({}), true, "unreachable:NoSchedule unreachable:NoExecute"),
        ("Ready=Unknown", json!({}), false, "unreachable:NoSchedule"),
        (
            "Ready=True DiskPressure=True",
            json!({"unschedulable": true}),
            true,
            "disk-pressure:NoSchedule unschedulable:NoSchedule",
        ),
        ("Ready=True", stale.clone(), true, "out-of-service:NoExecute"),
        ("Ready=False", stale, true, "out-of-service:NoExecute not-ready:NoSchedule not-ready:NoExecute"),
        ("Ready=True", json!({"taints": [taint("not-ready", "NoSchedule")]}), true, ""),
    ];
    for (conditions, spec, is_any_ready, wanted) in cases {
        let patch = taints(&node(conditions, spec.clone()), is_any_ready, at(0)).unwrap().body();
        let shown = |it: &Value| {
            format!("{}:{}", it["key"].str().trim_start_matches("node.kubernetes.io/"), it["effect"].str())
        };
        assert_eq!(patch["spec"]["taints"].items().iter().map(shown).collect::<Vec<_>>().join(" "), wanted);
        let after = json!({"taints": patch["spec"]["taints"], "unschedulable": spec["unschedulable"].is_true()});
        assert_eq!(taints(&node(conditions, after), is_any_ready, at(5)), None);
    }
}
