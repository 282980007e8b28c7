//! The planners on small clusters. An object's UID is its name.

use muster_controller::{Action, Change, Clock, Controller, Plan, Queue, Write};
use muster_model::{Json, Time, patch::merge};
use serde_json::{Value, json};

use crate::controller::{Collector, Input};

fn with(mut object: Value, patch: Value) -> Value {
    merge(&mut object, patch).unwrap();
    object
}

fn reference(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": name, "blockOwnerDeletion": true})
}

fn owned_by(name: &str, references: Value) -> Value {
    let metadata = json!({"name": name, "uid": name, "namespace": "shop", "ownerReferences": references});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

fn map(name: &str, owners: &[&str]) -> Value {
    owned_by(name, owners.iter().map(|owner| reference(owner)).collect())
}

fn leaving(object: Value, finalizer: &str) -> Value {
    with(object, json!({"metadata": {"deletionTimestamp": Time::default(), "finalizers": [finalizer]}}))
}

fn foreground(name: &str, owners: &[&str]) -> Value {
    leaving(map(name, owners), "foregroundDeletion")
}

/// Everything that is planned, `second` seconds after the objects were first seen.
fn planned_at(second: i64, objects: &[Value]) -> Plan {
    let (mut collector, mut queue) = (Collector::default(), Queue::default());
    for object in objects {
        let source = match object["kind"].str() {
            "Namespace" => Input::Namespaces,
            "CustomResourceDefinition" => Input::Definitions,
            _ => Input::Objects,
        };
        let change = Change::new(object["metadata"]["uid"].str().into(), Some(object.to_string().into()));
        collector.observe(&source, &change, Clock::at(Time::default()), &mut queue);
    }
    let clock = Clock { now: Time::from_seconds(second), speed: 100.0 };
    std::iter::from_fn(|| queue.pop(clock.now)).map(|key| collector.plan(&key, clock)).collect()
}

fn describe(write: &Write) -> String {
    let what = match &write.action {
        Action::Delete { propagation, .. } => format!("{propagation:?}"),
        _ if !write.subresource.is_empty() => write.subresource.to_owned(),
        _ => {
            let body = write.body();
            let edits = body.items().iter().filter(|operation| operation["op"] != "test");
            edits.map(|edit| edit["path"].str().trim_start_matches("/metadata/")).collect::<Vec<_>>().join("+")
        }
    };
    format!("{} {what}", write.name)
}

fn writes(objects: &[Value]) -> String {
    planned_at(1, objects).writes.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn an_object_goes_with_its_last_owner() {
    let keeping = with(map("b", &["a"]), json!({"metadata": {"finalizers": ["orphan"]}}));
    for (objects, expected) in [
        (vec![map("a", &[]), map("b", &["a"])], ""),
        (vec![map("b", &["a"])], "b Background"),
        (vec![keeping], "b Orphan"),
        (vec![map("a", &[]), map("b", &["x", "a", "y"])], "b ownerReferences/2+ownerReferences/0"),
        (vec![leaving(map("a", &[]), "example.com/hold"), map("b", &["a"])], ""),
        (vec![leaving(map("b", &["a"]), "example.com/hold")], ""),
        (vec![map("a", &["b"]), map("b", &["a"])], ""),
    ] {
        assert_eq!(writes(&objects), expected);
    }
}

#[test]
fn a_foreground_owner_waits_for_blocking_dependents() {
    let loose = owned_by("b", json!([with(reference("a"), json!({"blockOwnerDeletion": false}))]));
    for (objects, expected) in [
        (vec![foreground("a", &[])], "a finalizers/0"),
        (vec![foreground("a", &["a"])], "a finalizers/0"),
        (vec![foreground("a", &[]), map("b", &["a"])], "b Background"),
        (vec![foreground("a", &[]), map("b", &["a"]), map("c", &["b"])], "b Foreground"),
        (vec![foreground("a", &[]), map("other", &[]), map("b", &["a", "other"])], "b ownerReferences/0"),
        (vec![loose, foreground("a", &[])], "b Background, a finalizers/0"),
        (vec![foreground("a", &["b"]), map("b", &["a"])], "b ownerReferences/0/blockOwnerDeletion, b Foreground"),
    ] {
        assert_eq!(writes(&objects), expected);
    }
}

#[test]
fn an_orphaning_owner_stays_until_its_dependents_are_free() {
    let owner = leaving(map("a", &[]), "orphan");
    assert_eq!(writes(&[owner.clone(), map("b", &["a"])]), "b ownerReferences/0");
    assert_eq!(writes(&[owner, map("b", &[])]), "a finalizers/0");
}

#[test]
fn an_owner_in_another_namespace_is_absent_and_reported() {
    for (namespace, deletions) in [("office", 1), ("", 0)] {
        let plan =
            planned_at(0, &[map("a", &[]), with(map("b", &["a"]), json!({"metadata": {"namespace": namespace}}))]);
        assert_eq!((plan.writes.len(), &*plan.events[0].reason), (deletions, "OwnerRefInvalidNamespace"));
    }
}

fn definition() -> Value {
    json!({
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "apps.example.com", "uid": "definition"},
        "spec": {
            "group": "example.com", "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true}, {"name": "v0", "served": false}],
        },
        "status": {"acceptedNames": {"kind": "App"}, "conditions": [{"type": "Established", "status": "True"}]},
    })
}

fn of_kind(object: Value, api_version: &str, kind: &str) -> Value {
    with(object, json!({"apiVersion": api_version, "kind": kind}))
}

#[test]
fn an_owner_is_absent_only_if_its_kind_is_known() {
    for (api_version, kind, expected) in [
        ("apps/v1", "Deployment", "b Background"),
        ("v1", "Node", "b Background"),
        ("example.com/v1", "App", "b Background"),
        ("example.com/v0", "App", ""),
        ("example.com/v1", "Other", ""),
        ("apps/v1beta1", "Deployment", ""),
        ("v1", "Event", ""),
    ] {
        let dependent = owned_by("b", json!([of_kind(reference("a"), api_version, kind)]));
        assert_eq!(writes(&[dependent, definition()]), expected, "{api_version} {kind}");
    }
}

#[test]
fn a_definition_that_is_not_established_makes_no_owner_absent() {
    let dependent = owned_by("b", json!([of_kind(reference("a"), "example.com/v1", "App")]));
    let waiting = with(definition(), json!({"status": {"conditions": null}}));
    assert_eq!(writes(&[dependent, waiting]), "");
}

#[test]
fn every_write_that_rests_on_a_lost_owner_has_the_store_check_it() {
    let lost_owners = |objects: &[Value]| planned_at(1, objects).writes.remove(0).conditions.lost_owner_uids;
    assert_eq!(lost_owners(&[map("b", &["x", "y"])]), ["x", "y"]);
    assert_eq!(lost_owners(&[map("a", &[]), map("b", &["x", "a"])]), ["x"]);
}

fn deleted_namespace() -> Value {
    let metadata = json!({"name": "shop", "uid": "shop", "deletionTimestamp": Time::default()});
    json!({"kind": "Namespace", "metadata": metadata, "spec": {"finalizers": ["example.com/more", "kubernetes"]}})
}

#[test]
fn a_namespace_is_emptied_after_one_second_at_any_speed_and_pods_go_first() {
    let objects = [deleted_namespace(), map("a", &[]), of_kind(map("pod", &[]), "v1", "Pod")];
    assert_eq!(planned_at(0, &objects), Plan::default().wake_at(Time::from_seconds(1)));
    assert_eq!(writes(&objects), "pod Background");
    assert_eq!(writes(&objects[..2]), "a Background");
}

#[test]
fn a_namespace_says_what_remains_and_is_finalized_when_nothing_does() {
    let held = leaving(map("a", &[]), "example.com/hold");
    let told = |content: &[Value]| {
        let status = planned_at(1, &[&[deleted_namespace()], content].concat()).writes[0].body();
        with(deleted_namespace(), status)
    };
    let stuck = told(std::slice::from_ref(&held));
    let message = &stuck["status"]["conditions"][3]["message"];
    assert_eq!(message, "Some resources are remaining: configmaps. has 1 resource instances");
    assert_eq!(writes(&[stuck, held]), "");
    let finalize = planned_at(1, &[told(&[])]).writes.remove(0);
    assert_eq!(
        (finalize.subresource, &finalize.body()["spec"]["finalizers"]),
        ("finalize", &json!(["example.com/more"]))
    );
}
