//! What is still there after a deletion, and should not be.

use muster_model::Json;

use super::Names;
use crate::{
    record::{Recording, Tracked},
    scenario::Phase,
    trouble::{Difference, Symptom},
};

/// Whether what the operator has made must be gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaks {
    Count,
    /// Some of the steps' objects are still there, and may need it.
    DoNotCount,
}

pub fn leftovers(recording: &Recording, names: &Names, leaks: Leaks) -> Vec<Difference> {
    let snapshot = recording.snapshot();
    let present = || snapshot.0.values().filter(|(object, _)| !object.is_gone);
    let name = |object: &Tracked| names.generalize(object.general_id());
    let mut held: Vec<_> = present().map(|(object, _)| object).filter(|object| is_deleting(object)).collect();
    // A namespace only waits for what is in it.
    if held.iter().any(|object| !object.id.is("", "Namespace")) {
        held.retain(|object| !object.id.is("", "Namespace"));
    }
    let mut found = Vec::new();
    for object in &held {
        let finalizers = object.fields.get("metadata.finalizers").map_or(&[][..], Json::items);
        let finalizers = finalizers.iter().map(Json::str).collect::<Vec<_>>().join(", ");
        let actual = if finalizers.is_empty() { "is Terminating".into() } else { format!("is held by {finalizers}") };
        found.push(Difference::of_object(Symptom::HeldByFinalizer, name(object), "is gone", actual));
    }
    // An operator that is stuck in its clean-up has yet to do the rest.
    if !found.is_empty() || leaks == Leaks::DoNotCount {
        return found;
    }
    for (object, writes) in present() {
        // What it made at its start does not belong to the steps. What has an owner goes when that does.
        let is_for_steps = writes.created && object.created_in > Some(Phase::Start);
        let has_owner = object.owners.iter().any(|uid| recording.exists(uid));
        if is_for_steps && !has_owner && !object.id.is("", "PersistentVolumeClaim") {
            found.push(Difference::of_object(Symptom::LeftBehind, name(object), "is gone", "is still there"));
        }
    }
    found
}

fn is_deleting(object: &Tracked) -> bool {
    object.fields.contains_key("metadata.deletionTimestamp")
}
