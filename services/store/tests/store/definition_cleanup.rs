//! A definition's deletion, with no garbage collector running.

use muster_model::{Json, keys::CLEANUP_FINALIZER};
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, config_map, with},
};
use serde_json::{Value, json};

const APPS: &str = "apps.example.com";

fn definition() -> Value {
    app_definition(json!({}), json!({}))
}

fn app(name: &str) -> Value {
    bare("example.com/v1", "App", name)
}

async fn assert_goes_with_its_objects(store: &TestStore) {
    store.until_gone("crds", APPS).await;
    store.create(definition()).await;
    assert_eq!(store.list("apps", "").await.len(), 0);
}

#[tokio::test]
async fn a_definition_takes_more_objects_along_than_one_burst_deletes() {
    let store = TestStore::start_with(|config| config.data_dir = None).await;
    store.create(definition()).await;
    for number in 0..520 {
        store.create(app(&format!("app-{number}"))).await;
    }
    store.delete("crds", APPS).await;
    assert_goes_with_its_objects(&store).await;
}

#[tokio::test]
async fn it_waits_for_finalizers_even_across_a_restart() {
    let mut store = TestStore::start().await;
    store.create(definition()).await;
    store.create(with(app("held"), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    store.delete("crds", APPS).await;
    store.restart().await;
    assert!(store.get("apps", "held").await.unwrap()["metadata"]["deletionTimestamp"].is_set());
    store.patch("apps", "held", json!({"metadata": {"finalizers": null}})).await;
    assert_goes_with_its_objects(&store).await;
}

#[tokio::test]
async fn objects_go_even_if_no_version_is_served() {
    let store = TestStore::start().await;
    store.create(definition()).await;
    store.create(app("hidden")).await;
    let version = with(definition()["spec"]["versions"][0].clone(), json!({"served": false}));
    store.patch("crds", APPS, json!({"spec": {"versions": [version]}})).await;
    store.delete("crds", APPS).await;
    assert_goes_with_its_objects(&store).await;
}

#[tokio::test]
async fn dependents_that_nobody_collects_stay_and_do_not_hold_it() {
    let store = TestStore::start().await;
    store.create(definition()).await;
    let uid = store.create(app("web")).await["metadata"]["uid"].clone();
    let owner = json!({"apiVersion": "example.com/v1", "kind": "App", "name": "web", "uid": uid});
    store.create(with(config_map("settings"), json!({"metadata": {"ownerReferences": [owner]}}))).await;
    store.delete("crds", APPS).await;
    assert_goes_with_its_objects(&store).await;
    assert!(store.get("cm", "settings").await.is_some());
}

#[tokio::test]
async fn a_definition_with_a_built_in_name_deletes_no_built_in_object() {
    let store = TestStore::start().await;
    store.create(bare("coordination.k8s.io/v1", "Lease", "kept")).await;
    let name = "leases.coordination.k8s.io";
    let annotations = json!({"api-approved.kubernetes.io": "unapproved"});
    let impostor = json!({
        "metadata": {"name": name, "annotations": annotations, "finalizers": [CLEANUP_FINALIZER]},
        "spec": {"group": "coordination.k8s.io", "names": {"plural": "leases"}},
    });
    store.create(with(definition(), impostor)).await;
    store.delete("crds", name).await;
    store.until_gone("crds", name).await;
    assert!(store.get(name, "kept").await.is_some());
}
