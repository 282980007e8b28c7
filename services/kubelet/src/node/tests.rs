use muster_controller::Clock;
use muster_model::{Json, Time, patch};
use serde_json::{Value, json};

use super::{Node, plan::*};

fn node(object: &Value) -> Node {
    serde_json::from_value(object.clone()).unwrap()
}

/// The object once its kubelet has reported, after which there must be nothing more to report.
fn reported(mut object: Value) -> Value {
    let report = |object: &Value| {
        let node = node(object);
        report(&node, 110, node.internal_ip().is_none().then(|| [172, 24, 0, 1].into()), Time::default())
    };
    let write = report(&object).unwrap();
    patch::merge(&mut object, write.body()).unwrap();
    assert_eq!(report(&object), None);
    object
}

fn conditions(object: &Value) -> Vec<String> {
    object["status"]["conditions"]
        .items()
        .iter()
        .map(|it| format!("{}={}", it["type"].str(), it["status"].str()))
        .collect()
}

#[test]
fn a_node_registers_whole() {
    let object = register(4, 20, Time::default()).body();
    assert_eq!(object["metadata"]["labels"]["topology.kubernetes.io/zone"], "zone-b");
    assert_eq!(
        object["status"]["allocatable"],
        json!({"cpu": "32", "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": "20"})
    );
    let node = node(&object);
    assert!(node.is_ready() && node.has_reported());
    assert_eq!(
        (report(&node, 20, None, Time::default()), add_labels(&node.metadata), resize(&node, 20)),
        (None, None, None)
    );
    assert_eq!(resize(&node, 30).unwrap().body()["status"]["allocatable"]["pods"], "30");
}

#[test]
fn what_a_user_wrote_in_a_status_stays() {
    let object = reported(json!({"metadata": {"name": "gpu"}, "status": {
        "capacity": {"cpu": "4", "example.com/gpu": "2"},
        "allocatable": {"cpu": "3"},
        "conditions": [{"type": "DiskPressure", "status": "True"}, {"type": "Ready", "status": "Unknown"}],
    }}));
    let allocatable = &object["status"]["allocatable"];
    assert_eq!(["cpu", "example.com/gpu", "pods"].map(|name| allocatable[name].str()), ["3", "2", "110"]);
    assert_eq!(conditions(&object), ["DiskPressure=True", "Ready=True", "MemoryPressure=False", "PIDPressure=False"]);
}

#[test]
fn a_long_name_is_cut_to_fit_its_label() {
    let name = format!("{}.example.com", "a".repeat(62));
    let write = add_labels(&node(&json!({"metadata": {"name": name}})).metadata).unwrap();
    assert_eq!(write.body()["metadata"]["labels"]["kubernetes.io/hostname"], "a".repeat(62));
}

#[test]
fn a_flag_that_is_neither_true_nor_false_is_reported() {
    let object = json!({"metadata": {"annotations": {"muster.sim/down": "yes", "muster.sim/fake": "false"}}});
    let messages: Vec<_> =
        malformed_annotations(&node(&object).metadata).into_iter().map(|event| event.message).collect();
    assert_eq!(messages, ["Annotation muster.sim/down is ignored: \"yes\" is not \"true\" or \"false\""]);
}

#[test]
fn heartbeats_quicken_with_speed_as_far_as_the_fleet_allows() {
    let cases = [
        (3, 1.0, 10_000, 40),
        (3, 10.0, 1000, 4),
        (3, 1000.0, 250, 1),
        (1000, 100.0, 2000, 8),
        (20_000, 100.0, 10_000, 40),
    ];
    for (nodes, speed, milliseconds, lease_seconds) in cases {
        let interval = heartbeat_interval(nodes, Clock { now: Time::default(), speed });
        let lease = renew_lease(&Default::default(), true, interval, Time::default()).body();
        assert_eq!((interval.as_millis(), lease["spec"]["leaseDurationSeconds"].int()), (milliseconds, lease_seconds));
    }
}
