//! The writes that every owner makes, with the conditions that keep them safe.

use muster_controller::{Event, Kind, Write};
use muster_model::Meta;
use serde_json::{Value, json};

use crate::Owner;

/// The most Pods that one plan acts on, while its owner has no more than a few thousand.
pub const BURST: usize = 500;

/// The most Pods that one plan creates or deletes. A plan reads all of its owner's Pods, so a fixed limit would
/// make the work grow with their square.
pub fn burst(existing: usize) -> usize {
    BURST.max(existing / 8)
}

/// How many Pods to create at once. Each batch doubles them, so that Pods that cannot be made are found out while
/// they are few.
pub fn next_batch(existing: usize) -> usize {
    existing.saturating_add(1).min(burst(existing))
}

pub fn create_owned<O: Owner>(owner: &O, kind: &Kind, object: &Value) -> Write {
    Write::create(kind, &owner.meta().namespace, object).if_alive(&O::KIND, owner.meta())
}

/// The conditions spare an object that is being orphaned meanwhile.
pub fn delete_owned<O: Owner>(owner: &O, kind: &Kind, target: &Meta) -> Write {
    Write::delete(kind, target).if_controlled_by(owner.meta()).if_alive(&O::KIND, owner.meta())
}

/// Creates a Pod, and records the `SuccessfulCreate` or `FailedCreate` event that most owners do.
pub fn create_pod<O: Owner>(owner: &O, pod: &Value) -> Write {
    create_owned(owner, &Kind::POD, pod)
        .reporting(Event::normal(&O::KIND, owner.meta(), "SuccessfulCreate", "Created pod: {name}"))
        .or_report(Event::warning(&O::KIND, owner.meta(), "FailedCreate", "Error creating: {error}"))
}

pub fn delete_pod<O: Owner>(owner: &O, pod: &Meta) -> Write {
    delete_owned(owner, &Kind::POD, pod)
        .reporting(Event::normal(&O::KIND, owner.meta(), "SuccessfulDelete", "Deleted pod: {name}"))
        .or_report(Event::warning(&O::KIND, owner.meta(), "FailedDelete", "Error deleting: {error}"))
}

/// Makes each write depend on the one before it, so that the first refusal ends them.
pub fn in_turn(writes: impl IntoIterator<Item = Write>) -> Vec<Write> {
    writes.into_iter().enumerate().map(|(place, write)| Write { after_previous: place > 0, ..write }).collect()
}

pub fn remove_finalizer(kind: &Kind, target: &Meta, finalizer: &str) -> Write {
    Write::strategic(kind, target, &json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [finalizer]}}))
}
