//! Recent changes. Each table has its own log and the longest gives way first, so busy Pods crowd out nothing else.

use std::collections::{BTreeMap, VecDeque, vec_deque};

use muster_model::{Name, Reason, Revision, Status};

use crate::object::{Change, Object};

pub struct History {
    logs: BTreeMap<Name, Log>,
    start: Revision,
    weight: usize,
}

#[derive(Default)]
struct Log {
    changes: VecDeque<Change>,
    /// Every change after this one is here.
    floor: Revision,
    weight: usize,
}

/// A change's new state is counted as part of the present, or with the change that replaces it.
fn weight(change: &Change) -> usize {
    size_of::<Change>() + change.old.as_deref().map_or(0, Object::weight)
}

impl History {
    pub fn starting_at(start: Revision) -> Self {
        Self { logs: BTreeMap::new(), start, weight: 0 }
    }

    pub fn push(&mut self, change: Change) {
        let log = self.logs.entry(change.table.clone()).or_default();
        log.weight += weight(&change);
        self.weight += weight(&change);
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
        let unseen = log.filter(|log| log.changes.back().is_some_and(|last| last.revision > revision));
        Ok(unseen
            .map(|log| log.changes.range(log.changes.partition_point(|change| change.revision <= revision)..))
            .unwrap_or_default())
    }
}
