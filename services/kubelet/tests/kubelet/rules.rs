use muster_model::Status;
use muster_testkit::objects::{bare, with};

use super::*;

async fn add_rule(store: &TestStore, spec: Value) -> Result<Value, Status> {
    store.try_create(with(bare("muster.sim/v1", "SimulationRule", "rule"), json!({"spec": spec}))).await
}

#[tokio::test]
async fn a_rule_takes_effect_at_once_and_an_annotation_wins() {
    let (store, _kubelet) = start().await;
    store.create(pod_on("node-0", "exempt", annotated("ready", "true"))).await;
    run_pod(&store, "node-0", "web").await;
    add_rule(&store, json!({"match": {"images": ["app:*"]}, "pods": {"ready": false}})).await.unwrap();
    store.until_object("pods", "web", |pod| !is_ready(pod)).await;
    assert!(is_ready(&store.get("pods", "exempt").await.unwrap()));
    store.patch("simulationrules", "rule", json!({"spec": {"match": {"images": ["other"]}}})).await;
    store.until_object("pods", "web", is_ready).await;
    store.patch("simulationrules", "rule", json!({"spec": {"match": null}})).await;
    store.until_object("pods", "web", |pod| !is_ready(pod)).await;
    store.delete("simulationrules", "rule").await;
    store.until_object("pods", "web", is_ready).await;
}

#[tokio::test]
async fn a_pod_starts_as_what_it_waits_for_appears() {
    let (store, _kubelet) = start().await;
    let spec = json!({
        "containers": [{"name": "main", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}], "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}]}],
        "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
    });
    store.create(pod_on("node-0", "web", json!({"spec": spec}))).await;
    store.until_event("web", "FailedMount").await;
    store.create(objects::config_map("settings")).await;
    store.until_object("pods", "web", waits_in("CreateContainerConfigError")).await;
    store.create(bare("v1", "Secret", "db")).await;
    store.until_object("pods", "web", is_ready).await;
}

#[tokio::test]
async fn a_bad_rule_is_refused_with_the_field_and_the_cause() {
    let store = TestStore::start().await;
    let matching = |parts| json!({"match": parts, "pods": {"ready": false}});
    let cases = [
        (json!({"pods": {}}), "spec: Required value: a rule needs an effect"),
        (json!({"pods": {"runFor": "5"}}), "spec.pods.runFor: Invalid value: \"5\": must be a duration"),
        (json!({"pods": {"exitCode": 256}}), "spec.pods.exitCode: Invalid value: 256: must be between 0 and 255"),
        (json!({"pods": {"memory": "-1"}}), "spec.pods.memory: Invalid value"),
        (matching(json!({"percent": 101})), "spec.match.percent: Invalid value: 101"),
        (matching(json!({"namespaces": ["a,b"]})), "spec.match.namespaces[0]: Invalid value"),
        (
            matching(json!({"labelSelector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}})),
            "not a valid selector operator",
        ),
        (json!({"match": {"images": ["a"]}, "services": {"loadBalancerAddress": true}}), "a Service has no image"),
    ];
    for (spec, wanted) in cases {
        let message = add_rule(&store, spec).await.unwrap_err().message;
        assert!(message.contains(wanted), "{message}");
    }
}
