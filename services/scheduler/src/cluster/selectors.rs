//! Finds the selectors that may match some labels, without trying them all.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Labels, Name, selector::Selector};
use rustc_hash::FxHashMap;

type Label = (Name, Name);

/// Each entry is filed under one label that its selector requires, or under the empty one.
pub struct SelectorFile<K> {
    by_label: FxHashMap<Label, BTreeSet<K>>,
    label_of: BTreeMap<K, Label>,
}

impl<K> Default for SelectorFile<K> {
    fn default() -> Self {
        Self { by_label: FxHashMap::default(), label_of: BTreeMap::new() }
    }
}

impl<K: Copy + Ord> SelectorFile<K> {
    pub fn insert(&mut self, entry: K, selector: &Selector) {
        let required = selector.required_labels().map(|(key, value)| (key.clone(), value.clone()));
        let rarest = required.min_by_key(|label| self.by_label.get(label).map_or(0, BTreeSet::len)).unwrap_or_default();
        self.by_label.entry(rarest.clone()).or_default().insert(entry);
        self.label_of.insert(entry, rarest);
    }

    pub fn remove(&mut self, entry: K) {
        let Some(label) = self.label_of.remove(&entry) else { return };
        if self.by_label.get_mut(&label).is_some_and(|entries| entries.remove(&entry) && entries.is_empty()) {
            self.by_label.remove(&label);
        }
    }

    pub fn candidates(&self, labels: &Labels) -> impl Iterator<Item = K> {
        let labels = labels.iter().map(|(key, value)| (key.clone(), value.clone())).chain([Label::default()]);
        labels.filter_map(|label| self.by_label.get(&label)).flatten().copied()
    }
}
