//! Conversion between versions: by a webhook, and where its Pods are simulated and nothing can answer.

use muster_grpc::from_grpc;
use muster_model::{Json, Status};
use muster_proto::{Encoding, EventType, GetRequest, ListRequest, WatchRequest};
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, with},
    webhook::WebhookServer,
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

/// The webhook's Service has a ready endpoint, as it has once a chart is installed.
async fn store_with(strategy: &str) -> TestStore {
    let store = TestStore::start().await;
    store.create(with(bare("v1", "Service", "hook"), json!({"spec": {"ports": [{"port": 443}]}}))).await;
    let endpoints = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "hook"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.128.0.1"]}],
    });
    store.create(with(bare("discovery.k8s.io/v1", "EndpointSlice", "hook"), endpoints)).await;
    store.create(definition(strategy, "v1")).await;
    store
}

/// Renames `capacity` to `size` and back, and spoils the objects that have certain values there.
fn convert(_: &str, request: &Value) -> Value {
    let mut objects = request["objects"].items().to_vec();
    let (from, to) =
        if request["desiredAPIVersion"] == "example.com/v2" { ("capacity", "size") } else { ("size", "capacity") };
    for object in &mut objects {
        object.set("apiVersion", request["desiredAPIVersion"].clone());
        let value = object.field("spec").unset(from);
        match value.str() {
            "renamed" => object.field("metadata").set("name", "another"),
            "held" => object.field("metadata").set("finalizers", json!(["example.com/hold"])),
            _ => {}
        }
        object.field("spec").set(to, value);
    }
    json!({"result": {"status": "Success"}, "convertedObjects": objects})
}

fn called_definition(server: &WebhookServer, stored: &str) -> Value {
    let mut definition = definition("Webhook", stored);
    definition["spec"]["conversion"]["webhook"]["clientConfig"] = server.client_config("convert");
    definition["spec"]["versions"][1]["selectableFields"] = json!([{"jsonPath": ".spec.size"}]);
    definition
}

async fn store_with_server() -> (TestStore, WebhookServer) {
    let (store, server) = (TestStore::start().await, WebhookServer::start(convert).await);
    store.create(called_definition(&server, "v1")).await;
    (store, server)
}

fn app(version: &str, spec: Value) -> Value {
    with(bare(&format!("example.com/{version}"), "App", "web"), json!({"spec": spec}))
}

fn assert_names(refusal: Status, field: &str) {
    assert_eq!(refusal.code, 500);
    assert!(refusal.message.starts_with("conversion webhook for example.com/"), "{refusal}");
    assert!(refusal.message.contains(&format!("would lose \"spec.{field}\"")), "{refusal}");
    assert!(refusal.message.contains("--webhook-route default/hook="), "{refusal}");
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

#[tokio::test]
async fn a_webhook_converts_writes_and_reads_and_a_list_takes_one_call_and_then_none() {
    let (store, server) = store_with_server().await;
    assert_eq!(store.create(app("v2", json!({"size": "1Gi"}))).await["spec"], json!({"size": "1Gi"}));
    store.patch(IN_V2, "web", json!({"spec": {"name": "a"}})).await;
    assert_eq!(store.get(IN_V1, "web").await.unwrap()["spec"], json!({"capacity": "1Gi", "name": "a", "tier": "gold"}));
    store.create(with(app("v1", json!({"capacity": "2Gi"})), json!({"metadata": {"name": "other"}}))).await;

    let before = server.requests().len();
    for _ in 0..2 {
        let listed = store.list(IN_V2, "").await;
        assert_eq!(listed.iter().map(|app| app["spec"]["size"].str()).collect::<Vec<_>>(), ["2Gi", "1Gi"]);
    }
    assert_eq!(server.requests().len(), before + 1);
}

#[tokio::test]
async fn objects_stored_at_an_older_version_are_converted_and_a_write_moves_them_on() {
    let (store, server) = store_with_server().await;
    store.create(app("v1", json!({"capacity": "1Gi"}))).await;
    store.patch("crds", "apps.example.com", json!({"spec": called_definition(&server, "v2")["spec"]})).await;
    assert_eq!(store.get(IN_V2, "web").await.unwrap()["spec"], json!({"size": "1Gi"}));
    store.patch(IN_V2, "web", json!({"spec": {"name": "a"}})).await;
    drop(server);
    assert_eq!(store.get(IN_V2, "web").await.unwrap()["spec"], json!({"name": "a", "size": "1Gi"}));
    let get = GetRequest { resource: IN_V1.into(), name: "web".into(), ..Default::default() };
    let refusal = from_grpc(&store.client().store().get(get).await.unwrap_err());
    assert!(refusal.message.starts_with("conversion webhook for example.com/v2, Kind=App failed: Post"), "{refusal}");
}

#[tokio::test]
async fn field_selectors_of_lists_and_watches_read_the_converted_object() {
    let (store, _server) = store_with_server().await;
    let field_selector = "spec.size=big".to_owned();
    let start = crate::revision_of(&store.create(app("v1", json!({"capacity": "small"}))).await);
    let list = ListRequest { resource: IN_V2.into(), field_selector: field_selector.clone(), ..Default::default() };
    assert_eq!(store.client().store().list(list).await.unwrap().into_inner().items.len(), 0);

    for capacity in ["medium", "big", "small"] {
        store.patch(IN_V1, "web", json!({"spec": {"capacity": capacity}})).await;
    }
    let watch = WatchRequest {
        resource: IN_V2.into(),
        field_selector,
        resource_version: start.to_string(),
        encoding: Encoding::Bytes.into(),
        ..Default::default()
    };
    let mut stream = store.client().store().watch(watch).await.unwrap().into_inner();
    let expected = [(EventType::Added, "web".to_owned(), start + 2), (EventType::Deleted, "web".to_owned(), start + 3)];
    assert_eq!(crate::streams::events(&mut stream, 2).await.unwrap(), expected);
}

#[tokio::test]
async fn a_webhook_can_change_neither_an_objects_identity_nor_its_finalizers() {
    let (store, _server) = store_with_server().await;
    let refusal = store.try_create(app("v2", json!({"size": "renamed"}))).await.unwrap_err();
    assert!(refusal.message.ends_with("must have the same name: web != another"), "{refusal}");
    assert!(store.create(app("v2", json!({"size": "held"}))).await["metadata"]["finalizers"].is_null());
}
