//! The delta FIFO: changes that wait for the controller, with only the newest kept for each object.

use std::collections::hash_map::Entry;

use muster_model::Uid;
use rustc_hash::FxHashMap;

use crate::{Change, slots::Slot};

#[derive(Default)]
pub(crate) struct DeltaFifo {
    changes: Vec<(Slot, Change)>,
    positions: FxHashMap<(Slot, Uid), usize>,
}

impl DeltaFifo {
    pub fn push(&mut self, source: Slot, change: Change) {
        match self.positions.entry((source, change.uid.clone())) {
            Entry::Occupied(position) => self.changes[*position.get()] = (source, change),
            Entry::Vacant(position) => {
                position.insert(self.changes.len());
                self.changes.push((source, change));
            }
        }
    }

    /// In the order in which each object first changed.
    pub fn take(&mut self) -> Vec<(Slot, Change)> {
        std::mem::take(self).changes
    }
}
