//! All objects at one revision.

use std::{
    collections::BTreeMap,
    ops::Bound::{self, Excluded, Included, Unbounded},
    sync::Arc,
};

use muster_model::Name;
use rustc_hash::FxHashMap;

use crate::object::{Change, Key, Object, key_of};

pub type KeyRange = (Bound<Key>, Bound<Key>);

/// The keys in one namespace, or with an empty one, all keys.
pub fn keys_in(namespace: &str) -> KeyRange {
    match namespace {
        "" => (Unbounded, Unbounded),
        // '0' is the character after '/'.
        _ => (Included(key_of(namespace, "")), Excluded([namespace, "0"].concat().into())),
    }
}

#[derive(Clone, Default)]
pub struct Objects {
    tables: FxHashMap<Name, BTreeMap<Key, Arc<Object>>>,
    weight: usize,
    weight_of_events: usize,
}

impl Objects {
    pub fn apply(&mut self, change: &Change) {
        let table = self.tables.entry(change.table.clone()).or_default();
        let old = match &change.new {
            Some(object) => table.insert(change.key.clone(), object.clone()),
            None => table.remove(&change.key),
        };
        let weight = |object: &Option<Arc<Object>>| object.as_deref().map_or(0, Object::weight);
        self.weight = self.weight + weight(&change.new) - weight(&old);
        if change.table == "events" {
            self.weight_of_events = self.weight_of_events + weight(&change.new) - weight(&old);
        }
    }

    pub fn get(&self, table: &str, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.at(table, &[namespace, "/", name].concat())
    }

    pub fn at(&self, table: &str, key: &str) -> Option<&Arc<Object>> {
        self.tables.get(table)?.get(key)
    }

    /// In order of key. The range must not end before it starts.
    pub fn range<'a>(&'a self, table: &str, keys: KeyRange) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.tables.get(table).map(|objects| objects.range(keys)).into_iter().flatten().map(|(_, object)| object)
    }

    /// An empty namespace covers the whole table.
    pub fn in_namespace<'a>(&'a self, table: &str, namespace: &str) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.range(table, keys_in(namespace))
    }

    /// In order of table and key.
    pub fn all(&self) -> impl Iterator<Item = (&Name, &Arc<Object>)> {
        let tables: BTreeMap<_, _> = self.tables.iter().collect();
        tables.into_iter().flat_map(|(table, objects)| objects.values().map(move |object| (table, object)))
    }

    pub fn count(&self, table: &str) -> usize {
        self.tables.get(table).map_or(0, BTreeMap::len)
    }

    /// The part of [`Objects::weight`] that is Events.
    pub fn weight_of_events(&self) -> usize {
        self.weight_of_events
    }

    /// Roughly what they take in memory.
    pub fn weight(&self) -> usize {
        self.weight
    }
}
