//! What the committer and the calls share.

use std::sync::Arc;

use muster_model::{Name, Revision};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{metrics, seats::Seats};
use crate::{Commit, Config, Published};

pub struct Shared {
    pub published: RwLock<Published>,
    pub stop: CancellationToken,
    pub speed: f64,
    pub watches: Seats,
    pub follows: Seats,
    pub batch_streams: Seats,
    /// Each Follow stream's tables, and its signal.
    followers: Mutex<Vec<(FxHashSet<Name>, watch::Sender<()>)>>,
    table_changes: Mutex<FxHashMap<Name, watch::Sender<()>>>,
    /// For each follower, the revision of its last batch.
    awaited: Mutex<FxHashMap<String, watch::Sender<Revision>>>,
}

impl Shared {
    pub fn new(published: Published, config: &Config, stop: CancellationToken) -> Self {
        metrics::set_revision(published.revision());
        Self {
            published: RwLock::new(published),
            stop,
            speed: config.speed,
            watches: Seats::new(config.limits.watches, "open watches"),
            follows: Seats::new(config.limits.watches, "open watches"),
            batch_streams: Seats::new(config.limits.requests_in_flight, "streams of batches"),
            followers: Mutex::default(),
            table_changes: Mutex::default(),
            awaited: Mutex::default(),
        }
    }

    /// Shows durable commits to readers, and wakes the streams that they concern.
    pub fn publish(&self, commits: Vec<Commit>) {
        let tables: FxHashSet<_> =
            commits.iter().flat_map(|commit| &commit.changes).map(|change| change.table.clone()).collect();
        if tables.is_empty() {
            return;
        }
        let mut published = self.published.write();
        let registry = published.registry().clone();
        commits.into_iter().for_each(|commit| published.publish(commit));
        metrics::set_revision(published.revision());
        let has_new_kinds = !Arc::ptr_eq(&registry, published.registry());
        // A stream may have taken up a custom kind since it opened.
        let is_built_in = |table: &Name| registry.named(table).is_ok_and(|resource| resource.served_type().is_some());
        let concerns_all = has_new_kinds || !tables.iter().all(is_built_in);
        drop(published);

        for (_, signal) in self.followers.lock().iter().filter(|(read, _)| concerns_all || !read.is_disjoint(&tables)) {
            signal.send_replace(());
        }
        for (_, signal) in
            self.table_changes.lock().iter().filter(|(table, _)| has_new_kinds || tables.contains(*table))
        {
            signal.send_replace(());
        }
    }

    pub fn changes_to_any(&self, tables: FxHashSet<Name>) -> watch::Receiver<()> {
        let ((signal, changes), mut followers) = (watch::channel(()), self.followers.lock());
        followers.retain(|(_, signal)| !signal.is_closed());
        followers.push((tables, signal));
        changes
    }

    pub fn changes_to(&self, table: &Name) -> watch::Receiver<()> {
        self.table_changes.lock().entry(table.clone()).or_default().subscribe()
    }

    pub fn awaited_by(&self, follower: &str) -> watch::Receiver<Revision> {
        let mut awaited = self.awaited.lock();
        awaited.retain(|_, revision| !revision.is_closed());
        awaited.entry(follower.to_owned()).or_default().subscribe()
    }

    pub fn note_batch(&self, follower: &str, revision: Revision) {
        if let Some(awaited) = self.awaited.lock().get(follower) {
            awaited.send_replace(revision);
        }
    }
}
