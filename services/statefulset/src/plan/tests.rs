use muster_controller::{Change, Clock, Controller, Plan, Queue};
use muster_model::Time;
use muster_testkit::{
    objects::{template, with},
    planning::{actions, owned, planned, reasons, show, status, stored},
};
use serde_json::{Value, json};

use crate::controller::{Input, StatefulSets};

fn at(second: i64) -> Time {
    Time::from_seconds(1_000_000 + second)
}

fn version(image: &str) -> Value {
    with(template("db"), json!({"spec": {"containers": [{"name": "main", "image": image}]}}))
}

/// Three replicas, on the way from the revision `old` to `new`.
fn set(spec: Value) -> Value {
    let usual = json!({
        "replicas": 3, "revisionHistoryLimit": 10, "selector": {"matchLabels": {"app": "db"}}, "template": version("new"),
        "updateStrategy": {"rollingUpdate": {"partition": 0}},
    });
    stored("db", json!({"spec": with(usual, spec), "status": {"currentRevision": "old"}}))
}

fn revisions(names: &[&str]) -> Vec<Value> {
    let revision = |(name, number): (&&str, i64)| {
        owned(name, "db", json!({"revision": number, "data": {"spec": {"template": version(name)}}}))
    };
    names.iter().zip(1..).map(revision).collect()
}

/// A letter for each ordinal: `-` missing, `N` new and ready, `n` new and not ready, `O` and `o` the same for old,
/// `T` terminating, `F` failed.
fn pods(states: &str) -> Vec<Value> {
    let pod = |(ordinal, state): (usize, char)| {
        let name = format!("db-{ordinal}");
        let revision = if "Oo".contains(state) { "old" } else { "new" };
        let ready = json!({"type": "Ready", "status": if "NOT".contains(state) { "True" } else { "False" }, "lastTransitionTime": at(-5)});
        let labels = json!({"controller-revision-hash": revision, "statefulset.kubernetes.io/pod-name": name});
        let metadata = json!({"labels": labels, "deletionTimestamp": (state == 'T').then(|| at(30))});
        let status = json!({"phase": if state == 'F' { "Failed" } else { "Running" }, "conditions": [ready]});
        owned(&name, "db", json!({"metadata": metadata, "status": status}))
    };
    states.chars().enumerate().filter(|(_, state)| *state != '-').map(pod).collect()
}

fn plan(spec: Value, states: &str, claims: &[Value]) -> Plan {
    planned::<StatefulSets>(
        "db",
        &[
            (Input::StatefulSets, &[set(spec)]),
            (Input::Pods, &pods(states)),
            (Input::Revisions, &revisions(&["old", "new"])),
            (Input::Claims, claims),
        ],
        at(0),
    )
}

#[test]
fn ordered_and_parallel_sets_scale_and_roll() {
    for (states, ordered, parallel) in [
        ("---", "create db-0", "create db-0"),
        ("N--", "create db-1", "create db-1, create db-2"),
        ("n--", "", "create db-1, create db-2"),
        ("NT-", "", "create db-2"),
        ("NF-", "delete db-1", "delete db-1, create db-2"),
        ("NNN", "", ""),
        ("NNNNN", "delete db-4", "delete db-4, delete db-3"),
        ("NNNNT", "", "delete db-3"),
        ("NnNN", "", "delete db-3"),
        ("NNNNn", "delete db-4", "delete db-4, delete db-3"),
        ("NNNnn", "", "delete db-4, delete db-3"),
        ("OOO", "delete db-2", "delete db-2"),
        ("OON", "delete db-1", "delete db-1"),
        ("OOn", "", ""),
        ("OOT", "", ""),
        ("OOo", "", "delete db-2"),
    ] {
        assert_eq!(actions(&plan(json!({}), states, &[])), ordered, "{states}");
        assert_eq!(actions(&plan(json!({"podManagementPolicy": "Parallel"}), states, &[])), parallel, "{states}");
    }
}

#[test]
fn the_spec_moves_and_holds_back_the_work() {
    let partition = json!({"rollingUpdate": {"partition": 2}});
    for (spec, states, expected) in [
        (json!({"updateStrategy": partition}), "OON", ""),
        (json!({"updateStrategy": {"type": "OnDelete"}}), "OOO", ""),
        (json!({"ordinals": {"start": 1}}), "NNN", "create db-3"),
        (json!({"ordinals": {"start": 1}}), "NNNN", "delete db-0"),
        (json!({"ordinals": {"start": 1}, "updateStrategy": partition}), "-OOO", "delete db-3"),
        (json!({"ordinals": {"start": 1}, "updateStrategy": partition}), "-OON", ""),
        (json!({"replicas": i32::MAX, "podManagementPolicy": "Parallel"}), "N", "create db-1, create db-2"),
    ] {
        assert_eq!(actions(&plan(spec.clone(), states, &[])), expected, "{spec}");
    }
    let young = plan(json!({"minReadySeconds": 8}), "N", &[]);
    assert_eq!((actions(&young).as_str(), young.wake_at), ("", Some(at(3))));
}

#[test]
fn a_pod_below_the_partition_is_made_from_the_old_revision() {
    for (states, image) in [("O-N", "old"), ("OO-", "new")] {
        let pod = plan(json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}}), states, &[]).writes[0].body();
        assert_eq!(pod["spec"]["containers"][0]["image"], image);
        assert_eq!(pod["metadata"]["labels"]["controller-revision-hash"], image);
    }
}

#[test]
fn the_current_revision_moves_when_every_pod_is_new_and_ready() {
    for (states, expected) in
        [("ONN", json!(["old", 1, 2])), ("nNN", json!(["old", 0, 3])), ("NNN", json!(["new", 3, 3]))]
    {
        let status = status(&plan(json!({}), states, &[]));
        assert_eq!(json!([status["currentRevision"], status["currentReplicas"], status["updatedReplicas"]]), expected);
    }
}

#[test]
fn history_is_renumbered_and_pruned_but_never_of_what_is_in_use() {
    for (names, limit, expected) in [
        (&["new", "old"][..], 10, "patch new"),
        (&["a", "old", "b", "c", "new"], 1, "delete a, delete b"),
        (&["old", "new"], 0, ""),
    ] {
        let sources: [(Input, &[Value]); _] = [
            (Input::StatefulSets, &[set(json!({"revisionHistoryLimit": limit}))]),
            (Input::Pods, &pods("OOn")),
            (Input::Revisions, &revisions(names)),
        ];
        assert_eq!(actions(&planned::<StatefulSets>("db", &sources, at(0))), expected);
    }
}

#[test]
fn a_revision_whose_name_is_taken_gets_another() {
    let plan_with = |taken: &[Value]| {
        planned::<StatefulSets>("db", &[(Input::StatefulSets, &[set(json!({}))]), (Input::Revisions, taken)], at(0))
    };
    let first = status(&plan_with(&[]))["updateRevision"].clone();
    let second = status(&plan_with(&[stored(first.as_str().unwrap(), json!({}))]));
    assert!(second["updateRevision"] != first && second["collisionCount"] == 1);
}

fn with_claims(when_deleted: &str, when_scaled: &str) -> Value {
    json!({
        "replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted, "whenScaled": when_scaled},
    })
}

#[test]
fn the_retention_policy_chooses_each_claims_owner() {
    let claims = [stored("data-db-0", json!({})), stored("data-db-1", json!({}))];
    for (when_deleted, when_scaled, owners) in [
        ("Retain", "Retain", json!([])),
        ("Delete", "Retain", json!([["data-db-0", "db"], ["data-db-1", "db"]])),
        ("Retain", "Delete", json!([["data-db-1", "db-1"]])),
        ("Delete", "Delete", json!([["data-db-0", "db"], ["data-db-1", "db-1"]])),
    ] {
        let plan = plan(with_claims(when_deleted, when_scaled), "NN", &claims);
        let patches = plan.writes.iter().filter(|write| write.resource == "persistentvolumeclaims");
        let given = patches.map(|write| json!([write.name, write.body()["metadata"]["ownerReferences"][0]["name"]]));
        assert_eq!(given.collect::<Value>(), owners);
        assert_eq!(actions(&plan).contains("delete db-1"), owners == json!([]), "owners are set first");
    }
}

#[test]
fn a_new_claim_keeps_the_owners_of_its_template() {
    for (when_deleted, is_controller, expected) in [
        ("Retain", false, json!(["database"])),
        ("Delete", false, json!(["database", "db"])),
        ("Delete", true, json!(["database"])),
    ] {
        let mut spec = with_claims(when_deleted, "Retain");
        let owner = json!({"kind": "ConfigMap", "name": "database", "uid": "1", "controller": is_controller});
        spec["volumeClaimTemplates"][0]["metadata"]["ownerReferences"] = json!([owner]);
        let claim = plan(spec, "", &[]).writes[0].body();
        let owners = claim["metadata"]["ownerReferences"].as_array().unwrap();
        assert_eq!(owners.iter().map(|owner| owner["name"].clone()).collect::<Value>(), expected);
    }
}

#[test]
fn a_pod_waits_for_claims_that_are_on_their_way_out() {
    let earlier_pod =
        json!({"ownerReferences": [{"kind": "Pod", "name": "db-0", "uid": "earlier", "controller": true}]});
    for (metadata, expected, events) in [
        (json!({"name": "other"}), "create data-db-0, create db-0", vec!["SuccessfulCreate"; 2]),
        (json!({}), "create db-0", vec!["SuccessfulCreate"]),
        (json!({"deletionTimestamp": at(0)}), "", vec!["FailedCreate"]),
        (earlier_pod, "", vec![]),
    ] {
        let plan = plan(with_claims("Retain", "Delete"), "", &[stored("data-db-0", json!({"metadata": metadata}))]);
        assert_eq!((actions(&plan).as_str(), reasons(&plan)), (expected, events));
    }
}

/// A new controller reads every Pod, and one that has planned before only counts the steady ones.
#[test]
fn a_controller_that_follows_each_change_plans_as_a_new_one_does() {
    let clock = Clock::at(at(0));
    for policy in ["OrderedReady", "Parallel"] {
        let spec = json!({"podManagementPolicy": policy, "ordinals": {"start": 1}});
        let mut controller = StatefulSets::default();
        let history = revisions(&["old", "new"]);
        show(&mut controller, &[(Input::StatefulSets, &[set(spec.clone())]), (Input::Revisions, &history)], at(0));
        let mut states = ['-'; 5];
        let mut draw = 1_usize;
        for _ in 0..300 {
            draw = (draw * 75 + 74) % 65_537;
            let ordinal = draw % states.len();
            states[ordinal] = b"NNNNOOOOnoT-"[draw / 5 % 12].into();
            let states = String::from_iter(states);
            let name = format!("db-{ordinal}");
            let pod = pods(&states).into_iter().find(|pod| pod["metadata"]["name"] == name);
            let change = Change::new(name.into(), pod.map(|pod| pod.to_string().into()));
            controller.observe(&Input::Pods, &change, clock, &mut Queue::default());
            assert_eq!(controller.plan(&"db".into(), clock), plan(spec.clone(), &states, &[]), "{policy} {states}");
        }
    }
}
