//! Admission policies and Pod Security. Transcripts of Kubernetes hold their messages; this holds what those cannot show.

use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, config_map, pod, with},
};
use serde_json::{Value, json};

const API: &str = "admissionregistration.k8s.io/v1";

/// Creates a policy about one resource, and a binding that denies.
async fn enforce(store: &TestStore, resource: &str, spec: Value, binding: Value) {
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [resource]});
    let spec = with(json!({"matchConstraints": {"resourceRules": [rule]}}), spec);
    store.create(with(bare(API, "ValidatingAdmissionPolicy", "gate"), json!({"spec": spec}))).await;
    let binding = with(json!({"policyName": "gate", "validationActions": ["Deny"]}), binding);
    store.create(with(bare(API, "ValidatingAdmissionPolicyBinding", "gate"), json!({"spec": binding}))).await;
}

#[tokio::test]
async fn a_policy_takes_custom_parameters_and_holds_across_a_restart() {
    let mut store = TestStore::start().await;
    store.create(app_definition(json!({}), json!({}))).await;
    store.create(with(bare("example.com/v1", "App", "rules"), json!({"spec": {"banned": "web"}}))).await;
    let spec = json!({
        "paramKind": {"apiVersion": "example.com/v1", "kind": "App"},
        "validations": [{"expression": "object.metadata.name != params.spec.banned", "reason": "Forbidden"}],
    });
    enforce(&store, "pods", spec, json!({"paramRef": {"name": "rules", "parameterNotFoundAction": "Deny"}})).await;
    store.restart().await;
    assert_eq!(store.try_create(pod("web")).await.unwrap_err().code, 403);
    store.create(pod("other")).await;
    store.patch("apps.example.com", "rules", json!({"spec": {"banned": "none"}})).await;
    store.create(pod("web")).await;
}

#[tokio::test]
async fn a_policy_that_denies_everything_can_be_deleted() {
    let store = TestStore::start().await;
    let everything = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]});
    let spec = json!({"matchConstraints": {"resourceRules": [everything]}, "validations": [{"expression": "false"}]});
    enforce(&store, "", spec, json!({})).await;
    assert_eq!(store.try_create(config_map("a")).await.unwrap_err().code, 422);
    store.delete("validatingadmissionpolicies", "gate").await;
    store.create(config_map("a")).await;
}

#[tokio::test]
async fn an_expression_that_costs_too_much_is_a_failure() {
    let store = TestStore::start().await;
    let digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let expression =
        "abcdefgh".chars().fold("h >= 0".to_owned(), |inner, name| format!("{digits}.all({name}, {inner})"));
    enforce(&store, "configmaps", json!({"validations": [{"expression": expression}]}), json!({})).await;
    let refusal = store.try_create(config_map("a")).await.unwrap_err().message;
    assert!(refusal.ends_with("operation cancelled: actual cost limit exceeded"), "{refusal}");
}

#[tokio::test]
async fn a_namespace_is_guarded_across_a_restart_and_until_its_label_goes() {
    let mut store = TestStore::start().await;
    let level = |level: Value| json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
    store.create(pod("earlier")).await;
    store.patch("namespaces", "default", level("restricted".into())).await;
    store.restart().await;
    let refusal = store.try_create(pod("web")).await.unwrap_err().message;
    assert!(refusal.contains("violates PodSecurity \"restricted:latest\""), "{refusal}");
    store.patch("pods", "earlier", json!({"metadata": {"labels": {"still": "here"}}})).await;
    store.patch("namespaces", "default", level(Value::Null)).await;
    assert!(store.create(pod("web")).await["spec"]["volumes"][0]["name"].str().starts_with("kube-api-access-"));
}
