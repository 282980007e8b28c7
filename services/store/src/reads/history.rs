//! Recent changes. Each table has its own log and the longest gives way first, so busy Pods crowd out nothing else.

use std::collections::{VecDeque, vec_deque};

use muster_model::{Name, Reason, Revision, Status};
use rustc_hash::FxHashMap;

use crate::object::{Change, Object};

pub struct History {
    logs: FxHashMap<Name, Log>,
    start: Revision,
    weight: usize,
}

#[derive(Default)]
struct Log {
    changes: VecDeque<Change>,
    /// Every change after this one is here.
    floor: Revision,
    /// That of the last change, so that a quiet log need not be read.
    newest: Revision,
    weight: usize,
}

impl Log {
    /// Most readers are a few changes behind, and each step of a search through the whole log misses the cache.
    fn first_after(&self, revision: Revision) -> usize {
        const NEAR_THE_END: usize = 8;
        let is_seen = |change: &Change| change.revision <= revision;
        match self.changes.iter().rev().take(NEAR_THE_END).position(is_seen) {
            Some(unseen) => self.changes.len() - unseen,
            None => self.changes.partition_point(is_seen),
        }
    }
}

/// A change's new state is counted as part of the present, or with the change that replaces it.
fn weight(change: &Change) -> usize {
    size_of::<Change>() + change.old.as_deref().map_or(0, Object::weight)
}

impl History {
    pub fn starting_at(start: Revision) -> Self {
        Self { logs: FxHashMap::default(), start, weight: 0 }
    }

    pub fn push(&mut self, change: Change) {
        let log = self.logs.entry(change.table.clone()).or_default();
        log.weight += weight(&change);
        self.weight += weight(&change);
        log.newest = change.revision;
        log.changes.push_back(change);
    }

    pub fn trim_to(&mut self, budget: usize) {
        const STRIDE: usize = 32;
        while self.weight > budget {
            let Some(log) = self.logs.values_mut().max_by_key(|log| log.weight) else { return };
            for change in log.changes.drain(..STRIDE.min(log.changes.len())) {
                log.floor = change.revision;
                log.weight -= weight(&change);
                self.weight -= weight(&change);
            }
        }
    }

    /// All of a table's changes after a revision, or 410 if some are gone.
    pub fn since(&self, table: &str, revision: Revision) -> Result<vec_deque::Iter<'_, Change>, Status> {
        let log = self.logs.get(table);
        let floor = log.map_or(0, |log| log.floor).max(self.start);
        if revision < floor {
            return Err(Status::new(Reason::Expired, format!("too old resource version: {revision} ({floor})")));
        }
        let unseen = log.filter(|log| log.newest > revision);
        Ok(unseen.map(|log| log.changes.range(log.first_after(revision)..)).unwrap_or_default())
    }
}
