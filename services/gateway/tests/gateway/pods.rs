//! What the gateway does for Pods in place of a kubelet, and their bindings.

use muster_model::Json;
use muster_testkit::objects::{bare, pod, with};
use serde_json::{Value, json};

use crate::harness::{PODS, TestGateway};

async fn set_state(gateway: &TestGateway, state: Value) {
    let status = json!({"name": "main", "image": "app:1", "ready": state["running"].is_set(), "state": state});
    gateway.store.patch("pods/status", "web", json!({"status": {"containerStatuses": [status]}})).await;
}

async fn with_running_pod() -> TestGateway {
    let gateway = TestGateway::start().await;
    gateway.store.create(with(pod("web"), json!({"spec": {"nodeName": "node-0"}}))).await;
    set_state(&gateway, json!({"running": {"startedAt": "2026-01-01T00:00:00Z"}})).await;
    gateway
}

#[tokio::test]
async fn a_log_is_cut_and_stamped_as_asked() {
    let gateway = with_running_pod().await;
    let log = async |query: &str| gateway.get(&format!("{PODS}/web/log?{query}")).await;
    assert_eq!(log("").await.text.lines().filter(|line| line.starts_with("[simulated] ")).count(), 3);
    assert_eq!(log("tailLines=1&timestamps=true").await.text, "2026-01-01T00:00:00.000000000Z [simulated] ready\n");
    assert_eq!(log("limitBytes=4&follow=true").await.text, "[sim");
    assert_eq!(log("sinceTime=2026-01-01T00:00:01Z").await.text, "");
    assert_eq!((log("previous=true").await.code, log("tailLines=-1").await.code), (400, 422));
}

#[tokio::test]
async fn a_followed_log_ends_with_its_container() {
    let gateway = with_running_pod().await;
    let mut log = gateway.follow(&format!("{PODS}/web/log?follow=true&tailLines=0"), "*/*").await;
    set_state(&gateway, json!({"terminated": {"exitCode": 2, "reason": "Error"}})).await;
    assert_eq!(log.line().await.unwrap(), "[simulated] exited with code 2 (Error)");
    assert_eq!(log.line().await, None);
}

#[tokio::test]
async fn a_followed_log_ends_with_its_pod() {
    let gateway = with_running_pod().await;
    let mut log = gateway.follow(&format!("{PODS}/web/log?follow=true&tailLines=0"), "*/*").await;
    gateway.call("DELETE", &format!("{PODS}/web?gracePeriodSeconds=0"), &Value::Null).await;
    while log.line().await.unwrap() != "[simulated] stopped" {}
    assert_eq!(log.line().await, None);
}

#[tokio::test]
async fn nothing_can_be_connected_to() {
    let gateway = with_running_pod().await;
    for subresource in ["exec", "attach", "portforward", "proxy/metrics"] {
        let refused = gateway.call("POST", &format!("{PODS}/web/{subresource}"), &Value::Null).await;
        assert_eq!(refused.code, 400);
        assert!(refused.json["message"].str().contains("simulated"), "{subresource}");
    }
}

#[tokio::test]
async fn a_pod_is_bound_by_either_path() {
    let gateway = TestGateway::start().await;
    for (name, path) in [("a", "pods/a/binding"), ("b", "bindings")] {
        gateway.store.create(pod(name)).await;
        assert_eq!(gateway.get(&format!("{PODS}/{name}/log")).await.code, 204);
        let binding = with(bare("v1", "Binding", name), json!({"target": {"kind": "Node", "name": "node-1"}}));
        assert_eq!(gateway.call("POST", &format!("/api/v1/namespaces/default/{path}"), &binding).await.code, 201);
        assert_eq!(gateway.store.get("pods", name).await.unwrap()["spec"]["nodeName"], "node-1");
    }
}
