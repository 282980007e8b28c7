use muster_controller::{Clock, Controller, Plan};
use muster_model::Time;
use muster_testkit::{
    objects::with,
    planning::{actions, planned, reasons, show, stored},
};
use serde_json::{Value, json};

use crate::controller::{Input, Volumes};

fn claim(name: &str, spec: Value) -> Value {
    let usual = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}});
    stored(name, json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}, "spec": with(usual, spec)}))
}

fn volume(name: &str, spec: Value) -> Value {
    let usual = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "capacity": {"storage": "5Gi"}});
    let metadata = json!({"name": name, "uid": name, "finalizers": ["kubernetes.io/pv-protection"]});
    json!({"metadata": metadata, "spec": with(usual, spec), "status": {"phase": "Available"}})
}

fn class(rest: Value) -> Value {
    with(json!({"metadata": {"name": "fast", "uid": "fast"}, "provisioner": "example.com/disks"}), rest)
}

fn held_by(name: &str, uid: &str) -> Value {
    json!({"claimRef": {"namespace": "default", "name": name, "uid": uid}})
}

fn plan(key: &str, sources: &[(Input, &[Value])]) -> Plan {
    planned::<Volumes>(key, sources, Time::default())
}

#[test]
fn a_claim_takes_the_volume_that_suits_it_best() {
    let size = |size: &str| json!({"capacity": {"storage": size}});
    for (rival, wins) in [
        (size("2Gi"), true),
        (size("2G"), false),
        (size("9Gi"), false),
        (with(size("2Gi"), json!({"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]})), false),
        (with(size("2Gi"), json!({"accessModes": ["ReadOnlyMany"]})), false),
        (with(size("2Gi"), json!({"volumeMode": "Block"})), false),
        (with(size("2Gi"), json!({"storageClassName": "slow"})), false),
        (with(size("2Gi"), held_by("other", "")), false),
        (with(size("2Gi"), held_by("data", "an-earlier-claim")), false),
        (with(held_by("data", ""), json!({"storageClassName": "slow", "capacity": {"storage": "9Gi"}})), true),
    ] {
        let plan = plan(
            "data",
            &[
                (Input::Claims, &[claim("data", json!({}))]),
                (Input::Volumes, &[volume("plain", json!({})), volume("rival", rival.clone())]),
            ],
        );
        assert_eq!(actions(&plan), if wins { "patch rival, patch data" } else { "patch plain, patch data" }, "{rival}");
    }
}

#[test]
fn two_claims_in_one_round_take_two_volumes() {
    let (mut controller, any) = (Volumes::default(), json!({}));
    let claims = ["a", "b"].map(|name| claim(name, any.clone()));
    show(
        &mut controller,
        &[(Input::Claims, &claims), (Input::Volumes, &["x", "y"].map(|name| volume(name, any.clone())))],
        Time::default(),
    );
    let taken = ["a", "b"].map(|key| controller.plan(&key.into(), Clock::at(Time::default())).writes[0].name.clone());
    assert_eq!(taken, ["x", "y"]);
}

#[test]
fn without_a_volume_the_class_decides() {
    let default = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}});
    let (any, late) = (json!({}), json!({"volumeBindingMode": "WaitForFirstConsumer"}));
    let placed = json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "node-0"}}});
    let plain = claim("data", any.clone());
    for (claim, rest, expected, events) in [
        (plain.clone(), any.clone(), "patch data, create pvc-data", vec!["ProvisioningSucceeded"]),
        (plain.clone(), late.clone(), "", vec!["WaitForFirstConsumer"]),
        (with(plain.clone(), placed), late, "patch data, create pvc-data", vec!["ProvisioningSucceeded"]),
        (plain, json!({"provisioner": "kubernetes.io/no-provisioner"}), "", vec!["ProvisioningFailed"]),
        (claim("data", json!({"storageClassName": "missing"})), any.clone(), "", vec!["ProvisioningFailed"]),
        (claim("data", json!({"selector": {}})), any, "", vec!["ProvisioningFailed"]),
        (claim("data", json!({"storageClassName": ""})), default.clone(), "", vec!["FailedBinding"]),
        (claim("data", json!({"storageClassName": null})), default, "patch data", vec![]),
    ] {
        let plan = plan("data", &[(Input::Claims, std::slice::from_ref(&claim)), (Input::Classes, &[class(rest)])]);
        assert_eq!((actions(&plan).as_str(), reasons(&plan)), (expected, events), "{claim}");
    }
}

#[test]
fn a_volume_whose_claim_is_gone_is_released_and_then_reclaimed() {
    for (policy, phase, expected, writes) in [
        ("Delete", "Bound", "", 1),
        ("Delete", "Released", "delete disk", 1),
        ("Recycle", "Released", "patch disk", 1),
        ("Retain", "Released", "", 0),
    ] {
        let spec = with(held_by("data", "an-earlier-claim"), json!({"persistentVolumeReclaimPolicy": policy}));
        let plan = plan(
            "disk",
            &[
                (Input::Claims, &[claim("data", json!({}))]),
                (Input::Volumes, &[with(volume("disk", spec), json!({"status": {"phase": phase}}))]),
            ],
        );
        assert_eq!((actions(&plan).as_str(), plan.writes.len()), (expected, writes), "{policy} {phase}");
    }
}

#[test]
fn only_a_pod_on_a_node_holds_a_claim() {
    let deleted = [with(claim("data", json!({})), json!({"metadata": {"deletionTimestamp": Time::default()}}))];
    for (node, used, expected) in
        [("node-0", "data", ""), ("", "data", "patch data"), ("node-0", "other", "patch data")]
    {
        let pod = stored(
            "user",
            json!({"spec": {"nodeName": node, "volumes": [{"persistentVolumeClaim": {"claimName": used}}]}}),
        );
        assert_eq!(actions(&plan("data", &[(Input::Claims, &deleted), (Input::Pods, &[pod])])), expected);
    }
}
