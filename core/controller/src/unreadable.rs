//! Objects that exist, and that a controller's view cannot hold.
//!
//! A planner takes what its caches lack for deleted, and may then delete, replace or release other objects. So the driver
//! keeps a list of what could not be read, and does not plan the keys that depend on it. Every view is meant to hold
//! whatever the store accepts, so the list is empty unless a view has a fault.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hash,
};

use muster_model::{Meta, Name, Uid, schema::fields};

use crate::{Change, Event, Kind, Queue, parse_field};

#[derive(Clone, Debug)]
pub struct Unreadable {
    /// This has only the UID if the source does not send metadata.
    pub metadata: Meta,
    pub error: String,
}

impl Unreadable {
    /// Whether this is the object with that UID, or one of its dependents.
    pub fn is_or_belongs_to(&self, uid: &Uid) -> bool {
        self.metadata.uid == *uid || self.metadata.owner_references.iter().any(|owner| owner.uid == *uid)
    }
}

/// What one controller cannot read at present, and the keys that wait for it.
pub(crate) struct Unreadables<K, I> {
    controller: &'static str,
    objects: BTreeMap<(I, Uid), Unreadable>,
    waiting: BTreeSet<K>,
}

impl<K: Clone + Ord + Hash, I: Clone + Ord> Unreadables<K, I> {
    pub fn new(controller: &'static str) -> Self {
        Self { controller, objects: BTreeMap::new(), waiting: BTreeSet::new() }
    }

    /// Each object, with the name of its source.
    pub fn iter(&self) -> impl Iterator<Item = (&I, &Unreadable)> {
        self.objects.iter().map(|((input, _), object)| (input, object))
    }

    /// Keeps a key until one of the objects changes or leaves.
    pub fn hold(&mut self, key: K) {
        self.waiting.insert(key);
    }

    /// Takes a change that the controller has observed. Returns a warning if the object has just become unreadable.
    pub fn note(&mut self, input: &I, change: &Change, queue: &mut Queue<K>) -> Option<Event> {
        let place = (input.clone(), change.uid.clone());
        let was_unreadable = self.objects.remove(&place).is_some();
        if was_unreadable {
            queue.extend(std::mem::take(&mut self.waiting));
        }
        let error = change.failure.get()?;
        let text = str::from_utf8(change.json.as_ref()?).unwrap_or_default();
        let [api_version, kind, metadata] = fields(text, ["apiVersion", "kind", "metadata"]);
        let metadata = Meta { uid: change.uid.clone(), ..parse_field(metadata).unwrap_or_default() };
        self.objects.insert(place, Unreadable { metadata: metadata.clone(), error: error.clone() });
        if was_unreadable {
            return None;
        }

        let Meta { namespace, name, uid, .. } = &metadata;
        tracing::warn!(controller = self.controller, ?namespace, ?name, %uid, error, "an object cannot be read");
        // A source that names its paths does not send the kind, without which there can be no event.
        let api_version: Name = serde_json::from_str(api_version).ok()?;
        let kind: Name = serde_json::from_str(kind).ok()?;
        let message =
            format!("{} cannot read this object, and leaves what depends on it alone: {error}", self.controller);
        Some(Event::warning(&Kind::named(&api_version, &kind), &metadata, "Unreadable", message))
    }
}
