//! The kubelet against a real store.

mod configuration;
mod in_place;
mod nodes;
mod pods;
mod restarts;
mod rules;

use muster_kubelet::{Config, drivers};
use muster_model::Json;
use muster_testkit::{Running, TestStore, objects};
use serde_json::{Value, json};

async fn start() -> (TestStore, Running) {
    let store = TestStore::start_with(|config| config.speed = 100.0).await;
    let kubelet = store.run(drivers(Config::default())).await;
    (store, kubelet)
}

fn pod_on(node: &str, name: &str, more: Value) -> Value {
    objects::with(objects::with(objects::pod(name), json!({"spec": {"nodeName": node}})), more)
}

fn annotated(name: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {format!("muster.sim/{name}"): value.into()}}})
}

fn is_ready(object: &Value) -> bool {
    object["status"]["conditions"].items().iter().any(|found| found["type"] == "Ready" && found["status"] == "True")
}

fn waits_in(reason: &str) -> impl Fn(&Value) -> bool {
    move |pod| pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == reason
}

/// Runs a Pod on the node. Whatever the kubelet had to do before that is then done.
async fn run_pod(store: &TestStore, node: &str, name: &str) -> Value {
    store.create(pod_on(node, name, json!({}))).await;
    store.until_object("pods", name, is_ready).await
}
