//! Requests about an object, by its name alone, as kubectl makes them.

use muster_model::Json;
use muster_proto::{CreateRequest, DeleteRequest, PatchRequest, PatchType, Propagation, write::Request};
use serde_json::{Value, json};

use crate::mirror::Object;

fn place(target: &Value) -> (String, String, String) {
    (target["kind"].str().into(), target.namespace().into(), target.name().into())
}

pub fn create(object: &Value) -> Request {
    Request::Create(CreateRequest { json: object.to_string().into(), ..CreateRequest::default() })
}

/// A strategic merge patch, which adds to finalizers and owners instead of replacing them.
pub fn patch(target: &Value, patch: &Value) -> Request {
    patch_of_type(target, PatchType::Strategic, patch)
}

/// A JSON merge patch, for the kinds that take no strategic one.
pub fn merge(target: &Value, patch: &Value) -> Request {
    patch_of_type(target, PatchType::Merge, patch)
}

fn patch_of_type(target: &Value, kind: PatchType, patch: &Value) -> Request {
    let (resource, namespace, name) = place(target);
    let json = patch.to_string().into();
    Request::Patch(PatchRequest { resource, namespace, name, json, r#type: kind.into(), ..PatchRequest::default() })
}

pub fn delete(target: &Value, propagation: Propagation, grace_period_seconds: Option<i64>) -> Request {
    let (resource, namespace, name) = place(target);
    let propagation = propagation.into();
    Request::Delete(DeleteRequest {
        resource,
        namespace,
        name,
        propagation,
        grace_period_seconds,
        ..Default::default()
    })
}

pub fn evict(pod: &Value) -> Request {
    let (resource, namespace, name) = place(pod);
    let subresource = "eviction".into();
    let json = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}).to_string().into();
    Request::Create(CreateRequest { resource, namespace, name, subresource, json, ..CreateRequest::default() })
}
