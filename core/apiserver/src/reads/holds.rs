//! The places in the history that clients still need.
//!
//! Muster can roll out thousands of Pods faster than kubectl prints them, so a client that reads as fast as it can
//! still falls far behind. The history therefore keeps what lies after an open watch, and after a recent list, whose
//! next page or watch is yet to come. [`Limits::held_history_bytes`](crate::Limits) bounds what that may cost.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use muster_model::{Name, Revision};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// How long a client has between a list and its next page, or its watch.
const AFTER_A_LIST: Duration = Duration::from_secs(15);
/// Lists that come within this time share one hold, so that a client that polls adds few.
const SHARED_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Holds(Mutex<FxHashMap<Name, TableHolds>>);

#[derive(Default)]
struct TableHolds {
    watches: Vec<Weak<AtomicU64>>,
    /// The revisions of recent lists with the times when they were made, oldest first.
    lists: VecDeque<(Revision, Instant)>,
}

/// Keeps the changes after a watch's position, until it is dropped.
pub struct WatchHold(Arc<AtomicU64>);

impl WatchHold {
    pub fn move_to(&self, position: Revision) {
        self.0.store(position, Relaxed);
    }
}

impl Holds {
    pub fn for_watch(&self, table: &Name, position: Revision) -> WatchHold {
        let hold = Arc::new(AtomicU64::new(position));
        let mut tables = self.0.lock();
        let holds = tables.entry(table.clone()).or_default();
        holds.forget_ended();
        holds.watches.push(Arc::downgrade(&hold));
        WatchHold(hold)
    }

    pub fn for_list(&self, table: &Name, revision: Revision) {
        let mut tables = self.0.lock();
        let holds = tables.entry(table.clone()).or_default();
        match holds.lists.back_mut() {
            Some((held, since)) if since.elapsed() < SHARED_FOR => *held = revision.min(*held),
            _ => {
                holds.forget_ended();
                holds.lists.push_back((revision, Instant::now()));
            }
        }
    }

    /// The revision after which some client still needs every change to a table.
    pub(super) fn oldest(&self, table: &str) -> Option<Revision> {
        let mut tables = self.0.lock();
        let holds = tables.get_mut(table)?;
        holds.forget_ended();
        let watches = holds.watches.iter().filter_map(Weak::upgrade).map(|position| position.load(Relaxed));
        watches.chain(holds.lists.iter().map(|(revision, _)| *revision)).min()
    }
}

impl TableHolds {
    fn forget_ended(&mut self) {
        self.watches.retain(|position| position.strong_count() > 0);
        self.lists.retain(|(_, since)| since.elapsed() < AFTER_A_LIST);
    }
}
