//! What the writer, the committer and the calls share.

use std::{sync::Arc, time::Duration};

use muster_apiserver::{
    Commit, Published,
    object::Object,
    reads::{Ahead, Follower},
    registry::{Registry, Resource},
};
use muster_model::{Name, Revision, Status};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{metrics, stream_limit::StreamLimit};
use crate::{
    Config,
    outgoing::{Callouts, Converter},
};

/// How long a read waits for a `resourceVersion` that the store has not reached. Kubernetes waits as long.
const FUTURE_PATIENCE: Duration = Duration::from_secs(3);

pub struct Shared {
    pub published: RwLock<Published>,
    /// Not on etcd, where a store can lose the lead, and its last commits with it, while its process goes on.
    pub ahead: Option<Mutex<Ahead>>,
    pub stop: CancellationToken,
    pub speed: f64,
    pub callouts: Callouts,
    converter: Converter,
    pub watches: StreamLimit,
    pub follows: StreamLimit,
    pub batch_streams: StreamLimit,
    followers: Mutex<Vec<FollowerSignal>>,
    table_changes: Mutex<FxHashMap<Name, watch::Sender<()>>>,
    any_change: Notify,
    /// For each follower, the revision of its last batch.
    awaited: Mutex<FxHashMap<String, watch::Sender<Revision>>>,
}

struct FollowerSignal {
    tables: FxHashSet<Name>,
    may_follow_custom_kinds: bool,
    is_about_ownership: bool,
    reads_ahead: bool,
    signal: watch::Sender<()>,
    unhurried: watch::Sender<()>,
}

/// What tells one Follow stream that it has something to send.
pub struct Changes {
    pub pressing: watch::Receiver<()>,
    /// These may wait for a moment, so that many go in one message.
    pub unhurried: watch::Receiver<()>,
}

impl Shared {
    pub fn new(published: Published, config: &Config, stop: CancellationToken) -> Self {
        metrics::set_revision(published.revision());
        Self {
            published: RwLock::new(published),
            ahead: config.etcd.is_none().then(Mutex::default),
            stop,
            speed: config.speed,
            callouts: Callouts::default(),
            converter: Converter::new(config.routes.clone()),
            watches: StreamLimit::new(config.limits.watches, "open watches"),
            follows: StreamLimit::new(config.limits.watches, "open watches"),
            batch_streams: StreamLimit::new(config.limits.requests_in_flight, "streams of batches"),
            followers: Mutex::default(),
            table_changes: Mutex::default(),
            any_change: Notify::new(),
            awaited: Mutex::default(),
        }
    }

    /// Replaces each object that needs a conversion webhook with what the webhook makes of it.
    pub async fn convert(&self, resource: &Resource, objects: Vec<&mut Arc<Object>>) -> Result<(), Status> {
        self.converter.convert(resource, objects, &self.published, &self.callouts).await
    }

    /// Shows a commit to the streams that read ahead. It must come here before it goes to the committer.
    pub fn announce(&self, commit: &Commit) {
        if let Some(ahead) = &self.ahead
            && !commit.changes.is_empty()
        {
            ahead.lock().push(commit);
            self.wake_followers(true, &commit.tables().collect(), &commit.registry, commit.may_make_garbage());
        }
    }

    /// Shows durable commits to readers, answers their writers, and then wakes the streams that they concern.
    pub fn publish(&self, commits: Vec<Commit>, answer: impl FnOnce()) {
        let tables: FxHashSet<_> = commits.iter().flat_map(Commit::tables).collect();
        if tables.is_empty() {
            return answer();
        }
        let may_make_garbage = commits.iter().any(Commit::may_make_garbage);
        let mut published = self.published.write();
        let registry = published.registry().clone();
        commits.into_iter().for_each(|commit| published.publish(commit));
        let revision = published.revision();
        let has_new_kinds = !Arc::ptr_eq(&registry, published.registry());
        metrics::set_revision(revision);
        drop(published);
        answer();

        self.any_change.notify_waiters();
        if has_new_kinds {
            self.followers.lock().iter().for_each(|follower| follower.signal.send_replace(()));
        } else {
            self.wake_followers(false, &tables, &registry, may_make_garbage);
        }
        for (_, signal) in
            self.table_changes.lock().iter().filter(|(table, _)| has_new_kinds || tables.contains(*table))
        {
            signal.send_replace(());
        }
        if let Some(ahead) = &self.ahead {
            ahead.lock().forget_up_to(revision);
        }
    }

    fn wake_followers(
        &self,
        reading_ahead: bool,
        tables: &FxHashSet<Name>,
        registry: &Registry,
        may_make_garbage: bool,
    ) {
        // A stream may have taken up a custom kind since it opened.
        let is_built_in = |table: &Name| registry.named(table).is_ok_and(|resource| resource.served_type().is_some());
        let has_custom_kind = !tables.iter().all(is_built_in);
        for follower in self.followers.lock().iter().filter(|follower| follower.reads_ahead == reading_ahead) {
            if (has_custom_kind && follower.may_follow_custom_kinds) || !follower.tables.is_disjoint(tables) {
                let can_wait = follower.is_about_ownership && !may_make_garbage;
                let signal = if can_wait { &follower.unhurried } else { &follower.signal };
                signal.send_replace(());
            }
        }
    }

    /// Gives the store a moment to reach a `resourceVersion`. If it does not, the read that follows says so.
    pub async fn wait_for(&self, resource_version: &str) {
        let Ok(wanted) = resource_version.parse::<Revision>() else { return };
        let reaching = async {
            loop {
                let change = self.any_change.notified();
                if self.published.read().revision() >= wanted {
                    return;
                }
                change.await;
            }
        };
        timeout(FUTURE_PATIENCE, reaching).await.ok();
    }

    pub fn changes_for(&self, follower: &Follower, reads_ahead: bool) -> Changes {
        let signal = watch::Sender::new(());
        let unhurried = watch::Sender::new(());
        let changes = Changes { pressing: signal.subscribe(), unhurried: unhurried.subscribe() };
        let mut followers = self.followers.lock();
        followers.retain(|follower| !follower.signal.is_closed());
        followers.push(FollowerSignal {
            tables: follower.tables().collect(),
            may_follow_custom_kinds: follower.may_follow_custom_kinds(),
            is_about_ownership: follower.is_about_ownership(),
            reads_ahead,
            signal,
            unhurried,
        });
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

    /// The names of the followers that have a stream open.
    pub fn follower_names(&self) -> Vec<String> {
        let awaited = self.awaited.lock();
        let open = awaited.iter().filter(|(name, revision)| !name.is_empty() && !revision.is_closed());
        let mut names: Vec<_> = open.map(|(name, _)| name.clone()).collect();
        names.sort();
        names
    }

    pub fn note_batch(&self, follower: &str, revision: Revision) {
        if let Some(awaited) = self.awaited.lock().get(follower) {
            // The replies to a follower's batches can overtake each other.
            awaited.send_modify(|awaited| *awaited = revision.max(*awaited));
        }
    }
}
