//! Recent changes. Each table has its own log and the longest gives way first, so busy Pods crowd out nothing else.

use std::collections::{VecDeque, vec_deque};

use muster_model::{Name, Reason, Revision, Status};
use rustc_hash::FxHashMap;

use super::Holds;
use crate::object::{Change, Object};

pub struct History {
    logs: FxHashMap<Name, Log>,
    /// The tables that have a log, with the one that changed last at the end.
    by_recency: Vec<Name>,
    start: Revision,
    weight: usize,
}

/// How much the history may weigh.
#[derive(Clone, Copy)]
pub struct Budget {
    pub usual: usize,
    /// While a reader has yet to take the oldest changes.
    pub for_readers: usize,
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
        Self { logs: FxHashMap::default(), by_recency: Vec::new(), start, weight: 0 }
    }

    pub fn push(&mut self, change: Change) {
        match self.by_recency.iter().rposition(|table| *table == change.table) {
            Some(place) => self.by_recency[place..].rotate_left(1),
            None => self.by_recency.push(change.table.clone()),
        }
        let log = self.logs.entry(change.table.clone()).or_default();
        log.weight += weight(&change);
        self.weight += weight(&change);
        log.newest = change.revision;
        log.changes.push_back(change);
    }

    /// Drops the oldest changes of the heaviest logs until the whole fits `budget.usual`. It stops at a change that a
    /// reader still needs, unless the whole is over `budget.for_readers` too.
    pub fn trim_to(&mut self, budget: Budget, holds: &Holds) {
        /// The most changes that go before the heaviest log is looked for again.
        const STRIDE: usize = 32;
        while self.weight > budget.usual {
            let Some((table, log)) = self.logs.iter_mut().max_by_key(|(_, log)| log.weight) else { return };
            let held_after = holds.oldest(table).unwrap_or(Revision::MAX);
            for _ in 0..STRIDE {
                let Some(oldest) = log.changes.front() else { break };
                let most = if oldest.revision > held_after { budget.for_readers } else { budget.usual };
                if self.weight <= most {
                    return;
                }
                log.floor = oldest.revision;
                log.weight -= weight(oldest);
                self.weight -= weight(oldest);
                log.changes.pop_front();
            }
        }
    }

    /// The tables that have changed after a revision, or 410 if it is from before the history.
    pub fn tables_since(&self, revision: Revision) -> Result<impl Iterator<Item = &Name>, Status> {
        if revision < self.start {
            return Err(too_old(revision, self.start));
        }
        let has_changed = move |table: &&Name| self.logs.get(*table).is_some_and(|log| log.newest > revision);
        Ok(self.by_recency.iter().rev().take_while(has_changed))
    }

    /// All of a table's changes after a revision, or 410 if some are gone.
    pub fn since(&self, table: &str, revision: Revision) -> Result<vec_deque::Iter<'_, Change>, Status> {
        let log = self.logs.get(table);
        let floor = log.map_or(0, |log| log.floor).max(self.start);
        if revision < floor {
            return Err(too_old(revision, floor));
        }
        let unseen = log.filter(|log| log.newest > revision);
        Ok(unseen.map(|log| log.changes.range(log.first_after(revision)..)).unwrap_or_default())
    }
}

fn too_old(revision: Revision, floor: Revision) -> Status {
    Status::new(Reason::Expired, format!("too old resource version: {revision} ({floor})"))
}
