//! Create, update, patch and delete, with their options and encodings.

use muster_model::Json;
use muster_testkit::objects::{config_map, with, workload};
use serde_json::{Value, json};

use crate::harness::{MAPS, METADATA, TestGateway, names};

const MERGE: &str = "application/merge-patch+json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

#[tokio::test]
async fn an_object_is_created_replaced_patched_and_deleted() {
    let gateway = TestGateway::start().await;
    let path = format!("{MAPS}/a");
    let created = gateway.call("POST", MAPS, &json!({"metadata": {"name": "a"}})).await;
    assert_eq!((created.code, created.json["kind"].str()), (201, "ConfigMap"));

    let changed = with(created.json, json!({"data": {"put": "1"}}));
    assert_eq!(gateway.call("PUT", &path, &changed).await.code, 200);
    assert_eq!(gateway.call("PUT", &path, &changed).await.json["reason"], "Conflict");
    for (content_type, patch) in [
        (MERGE, json!({"data": {"merge": "2"}})),
        ("application/strategic-merge-patch+json; charset=utf-8", json!({"data": {"strategic": "3"}})),
        ("application/json-patch+json", json!([{"op": "remove", "path": "/data/put"}])),
    ] {
        assert_eq!(gateway.call_as("PATCH", &path, content_type, patch.to_string()).await.code, 200, "{content_type}");
    }
    assert_eq!(gateway.get(&path).await.json["data"], json!({"merge": "2", "strategic": "3"}));
    assert_eq!(gateway.call_as("PATCH", &path, "application/json", "{}").await.code, 415);
    let partial = gateway
        .send(gateway.request("PATCH", &path).header("content-type", MERGE).header("accept", METADATA), "{}")
        .await;
    assert_eq!((partial.json["kind"].str(), partial.json["data"].is_set()), ("PartialObjectMetadata", false));

    assert_eq!(gateway.call("DELETE", &path, &Value::Null).await.json["status"], "Success");
    assert_eq!(gateway.get(&path).await.json["details"], json!({"name": "a", "kind": "configmaps"}));
}

#[tokio::test]
async fn bodies_may_be_yaml_or_protobuf() {
    let gateway = TestGateway::start().await;
    let yaml = gateway.call_as("POST", MAPS, "application/yaml", "metadata:\n  name: a\n").await;
    let binary =
        gateway.call_as("POST", MAPS, PROTOBUF, "k8s\0\n\x0f\n\x02v1\x12\tConfigMap\x12\x05\n\x03\n\x01b").await;
    assert_eq!(names(&json!([yaml.json, binary.json])), ["a", "b"]);
    for (content_type, code) in
        [("application/json", 400), ("application/yaml", 400), (PROTOBUF, 400), ("text/plain", 415)]
    {
        assert_eq!(gateway.call_as("POST", MAPS, content_type, "{[").await.code, code, "{content_type}");
    }
}

#[tokio::test]
async fn unknown_fields_warn_fail_or_pass_and_a_dry_run_stores_nothing() {
    let gateway = TestGateway::start().await;
    let object = with(config_map("a"), json!({"da\r\nta": {}}));
    let post = async |mode| gateway.call("POST", &format!("{MAPS}?dryRun=All&fieldValidation={mode}"), &object).await;
    assert_eq!(post("Warn").await.headers["warning"], r#"299 - "unknown field \"da\\r\\nta\"""#);
    assert!(!post("Ignore").await.headers.contains_key("warning"));
    assert_eq!((post("Strict").await.code, post("Loose").await.code), (400, 422));
    assert_eq!(gateway.store.get("configmaps", "a").await, None);
}

#[tokio::test]
async fn a_key_that_yaml_repeats_warns_or_fails() {
    let gateway = TestGateway::start().await;
    let post = async |mode| {
        let path = format!("{MAPS}?dryRun=All&fieldValidation={mode}");
        gateway.call_as("POST", &path, "application/yaml", "metadata:\n  name: a\n  name: b\n").await
    };
    assert_eq!(post("Warn").await.headers["warning"], r#"299 - "line 3: key \"name\" already set in map""#);
    assert!(!post("Ignore").await.headers.contains_key("warning"));
    assert_eq!(post("Strict").await.code, 400);
}

#[tokio::test]
async fn only_a_dry_run_may_create_an_object_that_has_a_version() {
    let gateway = TestGateway::start().await;
    let object = with(config_map("a"), json!({"metadata": {"resourceVersion": "5"}}));
    assert_eq!(gateway.call("POST", &format!("{MAPS}?dryRun=All"), &object).await.code, 201);
    assert_eq!(gateway.call("POST", MAPS, &object).await.code, 500);
}

#[tokio::test]
async fn delete_options_come_in_the_body_or_the_query() {
    let gateway = TestGateway::start().await;
    for name in ["a", "b", "c", "d"] {
        gateway.store.create(config_map(name)).await;
    }
    let delete = async |rest: &str, options| gateway.call("DELETE", &format!("{MAPS}{rest}"), &options).await;
    assert_eq!(
        delete("/a?propagationPolicy=Orphan", Value::Null).await.json["metadata"]["finalizers"],
        json!(["orphan"])
    );
    let foreground = delete("/b", json!({"propagationPolicy": "Foreground"})).await;
    assert_eq!(foreground.json["metadata"]["finalizers"], json!(["foregroundDeletion"]));
    assert_eq!(delete("/c", json!({"preconditions": {"uid": "other"}})).await.code, 409);
    assert_eq!(delete("/c", json!({"dryRun": ["All"]})).await.code, 200);
    assert_eq!(names(&delete("?labelSelector=app+in+(c,d)", Value::Null).await.json["items"]), ["c", "d"]);
    assert_eq!(names(&gateway.store.list("configmaps", "app").await.into()), ["a", "b"]);
}

#[tokio::test]
async fn subresources_reach_the_store() {
    let gateway = TestGateway::start().await;
    gateway.store.create(workload("Deployment", "web", 1)).await;
    let path = "/apis/apps/v1/namespaces/default/deployments/web";
    let scale = with(gateway.get(&format!("{path}/scale")).await.json, json!({"spec": {"replicas": 4}}));
    assert_eq!(gateway.call("PUT", &format!("{path}/scale"), &scale).await.json["kind"], "Scale");
    let patched = gateway.call_as("PATCH", &format!("{path}/status"), MERGE, r#"{"status":{"replicas":2}}"#).await.json;
    assert_eq!((patched["spec"]["replicas"].int(), patched["status"]["replicas"].int()), (4, 2));
}
