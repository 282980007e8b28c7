//! The garbage collector against a real store.

mod definitions;
mod namespaces;
mod owners;
mod workloads;

use muster_garbage_collector::drivers;
use muster_model::Json;
use muster_proto::Propagation;
use muster_testkit::{
    Running, TestStore,
    objects::{config_map, with},
};
use serde_json::{Value, json};

async fn start() -> (TestStore, Running) {
    let store = TestStore::start().await;
    let collector = store.run(drivers()).await;
    (store, collector)
}

fn reference(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "blockOwnerDeletion": true})
}

fn owned(name: &str, owners: &[&Value]) -> Value {
    let references = Value::from_iter(owners.iter().map(|owner| reference(owner)));
    with(config_map(name), json!({"metadata": {"ownerReferences": references}}))
}

fn held(object: Value) -> Value {
    with(object, json!({"metadata": {"finalizers": ["example.com/hold"]}}))
}

async fn release(store: &TestStore, resource: &str, name: &str) {
    store.patch(resource, name, json!({"metadata": {"finalizers": null}})).await;
}

fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_set()
}

/// Returns once the collector has acted on all that came before.
async fn catch_up(store: &TestStore) {
    let absent = with(config_map("absent"), json!({"metadata": {"uid": "absent"}}));
    store.create(owned("marker", &[&absent])).await;
    store.until_gone("configmaps", "marker").await;
}
