//! The store over real gRPC.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod access;
mod batch_streams;
mod connections;
mod conversion;
mod crashes;
mod custom_resources;
mod damage;
mod definition_cleanup;
mod deletion;
mod dry_run;
mod durability;
mod fence;
mod folders;
mod history;
mod limits;
mod lists;
mod odd_names;
mod ownership;
mod patterns;
mod pod_admission;
mod policies;
mod quota;
mod releases;
mod snapshots;
mod stored_bytes;
mod streams;
mod webhooks;
mod writes;

use muster_model::{Json, Revision};
use serde_json::Value;

fn revision_of(object: &Value) -> Revision {
    object["metadata"]["resourceVersion"].str().parse().unwrap()
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| object["metadata"]["name"].str()).collect()
}
