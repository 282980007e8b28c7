use std::collections::BTreeSet;

use muster_model::{Json, Reason};
use muster_proto::{
    BatchRequest, Conditions, CreateRequest, Encoding, FieldValidation, Owner, Write, WriteOptions, write::Request,
    write_result::Outcome,
};
use muster_testkit::{
    TestStore,
    objects::{config_map, namespace, pod, with, workload},
};
use serde_json::{Value, json};

use crate::{names, revision_of};

fn create(object: &Value) -> CreateRequest {
    CreateRequest { json: object.to_string().into(), encoding: Encoding::Bytes.into(), ..Default::default() }
}

async fn batch(store: &TestStore, creates: impl IntoIterator<Item = (CreateRequest, bool)>) -> Vec<Outcome> {
    let write = |(create, after_previous)| Write { request: Some(Request::Create(create)), after_previous };
    let request = BatchRequest { writes: creates.into_iter().map(write).collect(), ..Default::default() };
    let results = store.client().store().batch(request).await.unwrap().into_inner().results;
    results.into_iter().map(|result| result.outcome.unwrap()).collect()
}

fn code(outcome: &Outcome) -> i32 {
    match outcome {
        Outcome::Done(_) => 200,
        Outcome::Failed(failure) => failure.code,
    }
}

#[tokio::test]
async fn a_write_that_changes_nothing_takes_no_revision_and_a_stale_one_conflicts() {
    let store = TestStore::start().await;
    let first = store.create(config_map("tally")).await;
    assert_eq!(store.try_update(first.clone()).await.unwrap(), first);
    let second = store.patch("cm", "tally", json!({"data": {"count": "1"}})).await;
    assert!(revision_of(&second) > revision_of(&first));
    assert_eq!(store.try_update(first).await.unwrap_err().reason, Reason::Conflict);
}

#[tokio::test]
async fn spec_status_and_scale_are_written_apart() {
    let store = TestStore::start().await;
    store.create(workload("ReplicaSet", "crew", 1)).await;
    let both = json!({"spec": {"replicas": 2}, "status": {"replicas": 7}});
    let seen = |set: Value| {
        [&set["metadata"]["generation"], &set["spec"]["replicas"], &set["status"]["replicas"]].map(Json::int)
    };
    assert_eq!(seen(store.patch("rs/status", "crew", both.clone()).await), [1, 1, 7]);
    assert_eq!(seen(store.patch("rs", "crew", with(both, json!({"status": {"replicas": 8}}))).await), [2, 2, 7]);
    let scale = store.patch("rs/scale", "crew", json!({"spec": {"replicas": 0}})).await;
    assert_eq!((&scale["spec"], &scale["status"]), (&json!({}), &json!({"replicas": 7, "selector": "app=crew"})));
    assert_eq!(seen(store.get("rs", "crew").await.unwrap()), [3, 0, 7]);
}

#[tokio::test]
async fn a_selector_must_match_its_template_and_cannot_change() {
    let store = TestStore::start().await;
    let other = json!({"spec": {"selector": {"matchLabels": {"app": "other"}}}});
    let mismatch = store.try_create(with(workload("Deployment", "web", 1), other.clone())).await.unwrap_err();
    assert!(mismatch.message.contains("`selector` does not match template `labels`"), "{mismatch}");
    store.create(workload("Deployment", "web", 1)).await;
    assert!(store.try_patch("deploy", "web", other).await.unwrap_err().message.contains("field is immutable"));
}

#[tokio::test]
async fn each_write_of_a_batch_has_its_own_result() {
    let store = TestStore::start().await;
    let steps = [("a", false), ("a", false), ("b", true), ("c", true), ("d", false), ("e", true)];
    let outcomes = batch(&store, steps.map(|(name, is_chained)| (create(&config_map(name)), is_chained))).await;
    assert_eq!(outcomes.iter().map(code).collect::<Vec<_>>(), [200, 409, 424, 424, 200, 200]);
    assert_eq!(names(&store.list("cm", "app").await), ["a", "d", "e"]);
}

/// Among 12,000 of 14 million suffixes, about five collide.
#[tokio::test]
async fn generated_names_never_collide_or_pass_63_characters() {
    let store = TestStore::start().await;
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "n".repeat(100)}});
    let request = CreateRequest { encoding: Encoding::None.into(), ..create(&object) };
    let name = |outcome| match outcome {
        Outcome::Done(done) => done.name,
        Outcome::Failed(failure) => panic!("{}", failure.message),
    };
    let names: BTreeSet<_> = batch(&store, vec![(request, false); 12_000]).await.into_iter().map(name).collect();
    assert_eq!(names.len(), 12_000);
    assert!(names.iter().all(|name| name.len() == 63));
}

#[tokio::test]
async fn a_write_for_an_owner_fails_once_the_owner_is_going_or_replaced() {
    let store = TestStore::start().await;
    let held = with(config_map("owner"), json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    let uid = store.create(held).await["metadata"]["uid"].str().to_owned();
    let owner = Owner { api_version: "v1".into(), kind: "ConfigMap".into(), name: "owner".into(), uid };
    let conditions = Some(Conditions { live_owner: Some(owner), ..Default::default() });
    let attempt = async |name| {
        store.write(Request::Create(CreateRequest { conditions: conditions.clone(), ..create(&pod(name)) })).await
    };

    attempt("in-time").await.unwrap();
    store.delete("cm", "owner").await;
    assert_eq!(attempt("late").await.unwrap_err().reason, Reason::Conflict);
    store.patch("cm", "owner", json!({"metadata": {"finalizers": null}})).await;
    store.create(config_map("owner")).await;
    assert_eq!(attempt("for-a-namesake").await.unwrap_err().reason, Reason::Conflict);
}

#[tokio::test]
async fn unknown_fields_warn_fail_or_pass_and_a_dry_run_stores_nothing() {
    let store = TestStore::start().await;
    let misspelt = with(config_map("typo"), json!({"dta": {}}));
    let attempts = [FieldValidation::Warn, FieldValidation::Strict, FieldValidation::Ignore].map(|mode| {
        let options = WriteOptions { dry_run: true, field_validation: mode.into(), ..Default::default() };
        (CreateRequest { options: Some(options), ..create(&misspelt) }, false)
    });
    let [Outcome::Done(warned), Outcome::Failed(failed), Outcome::Done(passed)] = &batch(&store, attempts).await[..]
    else {
        panic!("the modes gave other outcomes");
    };
    assert_eq!((&warned.warnings[..], passed.warnings.len()), (&["unknown field \"dta\"".to_owned()][..], 0));
    assert!(failed.message.ends_with("strict decoding error: unknown field \"dta\""));
    assert_eq!(store.get("cm", "typo").await, None);
}

#[tokio::test]
async fn a_namespace_comes_furnished_and_stays_so() {
    let store = TestStore::start_with(|config| config.ca_pem = "the CA".into()).await;
    assert_eq!(store.try_create(config_map("shop/early")).await.unwrap_err().message, "namespaces \"shop\" not found");
    store.create(namespace("shop")).await;
    store.delete("sa", "shop/default").await;
    store.patch("cm", "shop/kube-root-ca.crt", json!({"data": {"ca.crt": "forged"}})).await;
    assert!(store.get("sa", "shop/default").await.is_some());
    assert_eq!(store.get("cm", "shop/kube-root-ca.crt").await.unwrap()["data"]["ca.crt"], "the CA");
}

#[tokio::test]
async fn a_pod_is_bound_once() {
    let store = TestStore::start().await;
    store.create(pod("web")).await;
    store.try_post("pods/binding", "web", json!({"target": {"name": "node-1"}})).await.unwrap();
    let bound = store.get("pods", "web").await.unwrap();
    assert_eq!(
        (bound["spec"]["nodeName"].str(), bound["status"]["conditions"][0]["type"].str()),
        ("node-1", "PodScheduled")
    );
    let again = store.try_post("pods/binding", "web", json!({"target": {"name": "node-2"}})).await.unwrap_err();
    assert!(again.message.ends_with("pod web is already assigned to node \"node-1\""), "{again}");
}
