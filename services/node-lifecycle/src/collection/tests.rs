use muster_controller::Clock;
use muster_model::{Meta, Time};
use serde_json::json;

use super::plan::{orphans, surplus};
use crate::view::Pod;

fn pod(phase: &str, grace: Option<i64>) -> Pod {
    serde_json::from_value(json!({"metadata": {"deletionGracePeriodSeconds": grace}, "status": {"phase": phase}}))
        .unwrap()
}

#[test]
fn a_missing_node_has_time_to_come_back() {
    for (speed, due) in [(1.0, 40), (10.0, 4), (1000.0, 1)] {
        let plan = orphans([&pod("Running", None)].into_iter(), Time::default(), Clock { now: Time::default(), speed });
        assert_eq!((plan.writes.len(), plan.wake_at), (0, Some(Time::from_seconds(due))));
    }
}

#[test]
fn an_orphan_fails_unless_it_has_finished_and_goes_unless_it_is_going() {
    let cases: [(_, _, &[&str]); 4] = [
        ("Running", None, &["status", ""]),
        ("Succeeded", None, &[""]),
        ("Pending", Some(0), &["status"]),
        ("Failed", Some(0), &[]),
    ];
    for (phase, grace, subresources) in cases {
        let plan = orphans([&pod(phase, grace)].into_iter(), Time::default(), Clock::at(Time::from_seconds(40)));
        assert_eq!(plan.writes.iter().map(|write| write.subresource).collect::<Vec<_>>(), subresources, "{phase}");
    }
}

#[test]
fn only_the_surplus_of_finished_pods_goes() {
    let pods = vec![Meta::default(); 1000];
    assert_eq!([2000, 1000, 997, 0].map(|kept| surplus(pods.iter(), pods.len(), kept).writes.len()), [0, 0, 3, 500]);
}
