//! The delta FIFO: changes that wait for the controller, with only the newest kept for each object.

use std::collections::hash_map::Entry;

use muster_model::Uid;
use rustc_hash::FxHashMap;

use crate::Change;

#[derive(Default)]
pub(crate) struct DeltaFifo {
    changes: Vec<Change>,
    positions: FxHashMap<(usize, Uid), usize>,
}

impl DeltaFifo {
    pub fn push(&mut self, change: Change) {
        match self.positions.entry((change.source, change.uid.clone())) {
            Entry::Occupied(position) => self.changes[*position.get()] = change,
            Entry::Vacant(position) => {
                position.insert(self.changes.len());
                self.changes.push(change);
            }
        }
    }

    /// In the order in which each object first changed.
    pub fn take(&mut self) -> Vec<Change> {
        std::mem::take(self).changes
    }
}
