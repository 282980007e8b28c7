//! Versions that a webhook should convert between.

use muster_grpc::from_grpc;
use muster_model::Status;
use muster_proto::{GetRequest, ListRequest, WatchRequest};
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, with},
};
use serde_json::{Value, json};

const IN_V1: &str = "apps.v1.example.com";
const IN_V2: &str = "apps.v2.example.com";

/// Both versions have `name`. Only v1 has `capacity` and the defaulted `tier`, and only v2 has `size`.
fn definition(strategy: &str, stored: &str) -> Value {
    let text = json!({"type": "string"});
    let version = |name: &str, properties: Value| {
        let spec = json!({"type": "object", "properties": properties});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        json!({"name": name, "served": true, "storage": name == stored, "schema": schema})
    };
    let versions = [
        version("v1", json!({"name": text, "capacity": text, "tier": {"type": "string", "default": "gold"}})),
        version("v2", json!({"name": text, "size": text})),
    ];
    let service = json!({"namespace": "default", "name": "hook"});
    let webhook = (strategy == "Webhook")
        .then(|| json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}));
    let spec = json!({"versions": versions, "conversion": {"strategy": strategy, "webhook": webhook}});
    with(app_definition(json!({}), json!({})), json!({"spec": spec}))
}

async fn store_with(strategy: &str) -> TestStore {
    let store = TestStore::start().await;
    store.create(definition(strategy, "v1")).await;
    store
}

fn app(version: &str, spec: Value) -> Value {
    with(bare(&format!("example.com/{version}"), "App", "web"), json!({"spec": spec}))
}

fn assert_names(refusal: Status, field: &str) {
    assert_eq!(refusal.code, 500);
    assert!(refusal.message.starts_with("conversion webhook for example.com/"), "{refusal}");
    assert!(refusal.message.contains(&format!("would lose \"spec.{field}\"")), "{refusal}");
}

#[tokio::test]
async fn a_write_that_would_lose_a_field_is_refused_and_one_that_would_not_goes_ahead() {
    let store = store_with("Webhook").await;
    assert_names(store.try_create(app("v2", json!({"size": "1Gi"}))).await.unwrap_err(), "size");
    store.create(app("v2", json!({"name": "a"}))).await;
    assert_names(store.try_patch(IN_V2, "web", json!({"spec": {"size": "1Gi"}})).await.unwrap_err(), "size");
    assert_eq!(store.get(IN_V2, "web").await.unwrap()["spec"], json!({"name": "a"}));
}

#[tokio::test]
async fn a_stored_field_is_neither_hidden_from_a_reader_nor_lost_by_a_write_in_another_version() {
    let store = store_with("Webhook").await;
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    store.create(with(app("v1", json!({"capacity": "1Gi"})), held)).await;
    let mut client = store.client().store();

    let get = GetRequest { resource: IN_V2.into(), name: "web".into(), ..Default::default() };
    assert_names(from_grpc(&client.get(get).await.unwrap_err()), "capacity");
    let list = ListRequest { resource: IN_V2.into(), ..Default::default() };
    assert_names(from_grpc(&client.list(list).await.unwrap_err()), "capacity");
    let watch = WatchRequest { resource: IN_V2.into(), ..Default::default() };
    let watched = async { client.watch(watch).await?.into_inner().message().await };
    assert_names(from_grpc(&watched.await.unwrap_err()), "capacity");

    let label = json!({"metadata": {"labels": {"a": "b"}}});
    assert_names(store.try_patch(IN_V2, "web", label).await.unwrap_err(), "capacity");
    assert_names(store.try_delete(IN_V2, "web", Default::default()).await.unwrap_err(), "capacity");
    // A name without a version, as controllers give, stands for the stored one.
    assert_eq!(store.delete("apps", "web").await["spec"]["capacity"], "1Gi");
}

#[tokio::test]
async fn an_object_stored_at_an_older_version_keeps_its_fields() {
    let store = store_with("Webhook").await;
    store.create(app("v1", json!({"capacity": "1Gi"}))).await;
    store.patch("crds", "apps.example.com", json!({"spec": definition("Webhook", "v2")["spec"]})).await;
    for resource in [IN_V1, IN_V2] {
        let label = json!({"metadata": {"labels": {"a": "b"}}});
        assert_names(store.try_patch(resource, "web", label).await.unwrap_err(), "capacity");
    }
    assert_eq!(store.get(IN_V1, "web").await.unwrap()["spec"]["capacity"], "1Gi");
}

#[tokio::test]
async fn with_the_strategy_none_a_field_is_dropped_as_in_kubernetes() {
    let store = store_with("None").await;
    assert_eq!(store.create(app("v2", json!({"name": "a", "size": "1Gi"}))).await["spec"], json!({"name": "a"}));
}
