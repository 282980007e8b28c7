//! Node lifecycle against a real store. The nodes are real kubelets wherever a test needs heartbeats.

mod collection;
mod failure;

use muster_kubelet::Config;
use muster_model::Json;
use muster_node_lifecycle::drivers;
use muster_testkit::{
    Running, TestStore,
    objects::{self, with},
};
use serde_json::{Value, json};

async fn fast_store() -> TestStore {
    TestStore::start_with(|config| config.speed = 100.0).await
}

async fn kubelet(store: &TestStore, node: u32) -> Running {
    store.run(muster_kubelet::drivers(Config { first_node: node, count: Some(1), ..Config::default() })).await
}

fn pod_on(node: &str, name: &str) -> Value {
    with(objects::pod(name), json!({"spec": {"nodeName": node}}))
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|found| found["type"] == kind).unwrap_or(&Value::Null)
}

fn readiness_is(status: &str) -> impl Fn(&Value) -> bool {
    move |object| condition(object, "Ready")["status"] == status
}
