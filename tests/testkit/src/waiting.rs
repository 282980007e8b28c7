//! Waiting for a state, on a watch.

use std::{collections::BTreeMap, time::Duration};

use muster_model::Json;
use muster_proto::{Encoding, EventType, WatchRequest};
use serde_json::Value;

use crate::{TestStore, calls::split};

/// How long a test waits before it fails. No test that passes comes near it.
pub const PATIENCE: Duration = Duration::from_secs(60);

impl TestStore {
    /// Waits until the objects that match, in all namespaces, are as wanted, and gives them.
    /// `is_wanted` sees every state that they pass through from now on, so it can also assert an invariant.
    pub async fn until(&self, resource: &str, labels: &str, is_wanted: impl FnMut(&[Value]) -> bool) -> Vec<Value> {
        let request = WatchRequest { resource: resource.into(), label_selector: labels.into(), ..Default::default() };
        self.watch_until(request, is_wanted).await
    }

    /// Waits until the object exists and is as wanted.
    pub async fn until_object(&self, resource: &str, name: &str, mut is_wanted: impl FnMut(&Value) -> bool) -> Value {
        self.watch_until(one_object(resource, name), |found| found.iter().any(&mut is_wanted)).await.remove(0)
    }

    pub async fn until_gone(&self, resource: &str, name: &str) {
        self.watch_until(one_object(resource, name), <[Value]>::is_empty).await;
    }

    /// Waits for an Event with this reason about an object of this name.
    pub async fn until_event(&self, about: &str, reason: &str) -> Value {
        let field_selector = format!("involvedObject.name={about},reason={reason}");
        let request = WatchRequest { resource: "events".into(), field_selector, ..Default::default() };
        self.watch_until(request, |events| !events.is_empty()).await.remove(0)
    }

    async fn watch_until(&self, request: WatchRequest, mut is_wanted: impl FnMut(&[Value]) -> bool) -> Vec<Value> {
        let request = WatchRequest { encoding: Encoding::Bytes.into(), ..request };
        let mut stream = self.client().store().watch(request.clone()).await.unwrap().into_inner();
        let mut objects = BTreeMap::new();
        let mut is_whole = false;
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while let Ok(message) = tokio::time::timeout_at(deadline, stream.message()).await {
            for event in message.unwrap().unwrap().events {
                let object: Value = serde_json::from_slice(&event.json).unwrap_or_default();
                let key = ["namespace", "name"].map(|part| object["metadata"][part].str().to_owned());
                match event.r#type() {
                    EventType::Added | EventType::Modified => drop(objects.insert(key, object)),
                    EventType::Deleted => drop(objects.remove(&key)),
                    EventType::Bookmark | EventType::Unspecified => is_whole |= event.end_of_snapshot,
                }
                let state: Vec<_> = objects.values().filter(|_| is_whole).cloned().collect();
                if is_whole && is_wanted(&state) {
                    return state;
                }
            }
        }
        panic!(
            "{} never came to be as wanted. Last seen: {:#}",
            request.resource,
            Value::from_iter(objects.into_values())
        )
    }
}

fn one_object(resource: &str, name: &str) -> WatchRequest {
    let (namespace, name) = split(name);
    WatchRequest {
        resource: resource.into(),
        namespace,
        field_selector: format!("metadata.name={name}"),
        ..Default::default()
    }
}
