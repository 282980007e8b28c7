//! The store's two cores, with batches that take turns before them and a disk that lags between them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

use bytes::Bytes;
use fastrand::Rng;
use muster_apiserver::{Commit, Published, Settings, Writer};
use muster_model::{Revision, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Delta, WriteResult, write::Request, write_result::Outcome};

use crate::mirror::{Mirror, Transition};

/// How far past the last revision a store starts after a crash.
const REVISIONS_RESERVED: Revision = 1000;

/// A batch, and what the checks need to know of it.
pub struct Call {
    pub author: &'static str,
    pub request: BatchRequest,
    /// The revision that a controller had reached when it planned this. A stray copy has none.
    pub heard: Option<Revision>,
    /// What the Deployment controller knew then.
    pub read: Option<Mirror>,
    /// The ReplicaSets that it has sized so far.
    pub changes: RefCell<Vec<Transition>>,
}

impl Call {
    pub fn by(author: &'static str, request: BatchRequest) -> Self {
        Self { author, request, heard: None, read: None, changes: RefCell::default() }
    }

    pub fn stray_copy(&self) -> Self {
        Self { read: self.read.clone(), ..Self::by(self.author, self.request.clone()) }
    }
}

/// One write that the writer has made or refused.
pub struct Written {
    pub call: Rc<Call>,
    pub at: Time,
    pub body: Bytes,
    pub is_delete: bool,
    /// Unless it only lost a race.
    pub refusal: Option<String>,
    /// Comes after a batch's last write.
    pub reply: Option<BatchResponse>,
}

impl Written {
    fn nothing(call: &Rc<Call>, at: Time) -> Self {
        Self { call: call.clone(), at, body: Bytes::new(), is_delete: false, refusal: None, reply: None }
    }
}

/// Each object's table and text, by UID. Events are not kept, as they need not be.
type Disk = BTreeMap<String, (String, Bytes)>;

pub struct Store {
    pub published: Published,
    /// All that is published but Events, whether or not its kind is served.
    pub mirror: Mirror,
    config: Settings,
    writer: Writer,
    batches: VecDeque<(Rc<Call>, Vec<WriteResult>)>,
    unsynced: VecDeque<(Written, Commit)>,
    disk: Disk,
}

impl Store {
    pub fn new(rng: &mut Rng, now: Time) -> Result<Self, Status> {
        let mut config = Settings::default();
        // With little history, a stream that lags really expires.
        if rng.bool() {
            config.limits.history_bytes = 0;
        }
        Self::open(config, &Disk::new(), 0, rng, now)
    }

    /// Keeps only what the disk has.
    pub fn restart(&mut self, is_clean: bool, rng: &mut Rng, now: Time) -> Result<(), Status> {
        let revision = self.writer.revision() + if is_clean { 0 } else { REVISIONS_RESERVED };
        *self = Self::open(self.config.clone(), &self.disk, revision, rng, now)?;
        Ok(())
    }

    fn open(config: Settings, disk: &Disk, revision: Revision, rng: &mut Rng, now: Time) -> Result<Self, Status> {
        let mut writer = Writer::new(&config, revision, rng.fork());
        let mut mirror = Mirror::default();
        for (uid, (table, json)) in disk {
            writer.load(table, json.clone()).map_err(Status::internal)?;
            mirror.apply(&Delta { uid: uid.clone(), json: json.clone(), ..Delta::default() });
        }
        let published = Published::new(&writer, &config.limits);
        writer.tick(now);
        let owed = writer.take_commit();
        let (batches, unsynced) = Default::default();
        let mut store = Self { published, mirror, config, writer, batches, unsynced, disk: disk.clone() };
        store.sync(owed);
        Ok(store)
    }

    pub fn accept(&mut self, call: Rc<Call>) {
        self.batches.push_back((call, Vec::new()));
    }

    pub fn next_tick(&self) -> Option<Time> {
        self.writer.next_tick()
    }

    /// Makes some writes of the next batch. Returns whether there was one.
    pub fn take_turn(&mut self, most_writes: usize, now: Time) -> bool {
        if self.next_tick().is_some_and(|time| time <= now) {
            self.writer.tick(now);
            self.hand_over(Written::nothing(&Rc::new(Call::by("store", BatchRequest::default())), now));
        }
        let Some((call, mut results)) = self.batches.pop_front() else { return false };
        let BatchRequest { writes, follower, .. } = &call.request;
        for write in writes.iter().skip(results.len()).take(most_writes) {
            let result = self.writer.write(write.clone(), results.last(), now);
            let (body, refusal) = (body_of(write), refusal_in(&result));
            let is_delete = matches!(write.request, Some(Request::Delete(_)));
            self.hand_over(Written { body, is_delete, refusal, ..Written::nothing(&call, now) });
            results.push(result);
        }
        // As in the store, an empty batch never overtakes an earlier one of its sender.
        let is_ahead = |other: &Call| other.request.follower == *follower && !other.request.writes.is_empty();
        let must_wait = writes.is_empty() && self.batches.iter().any(|(other, _)| is_ahead(other));
        if must_wait || results.len() < writes.len() {
            self.batches.push_back((call, results));
        } else {
            let reply = Some(BatchResponse { results, revision: self.writer.revision() });
            self.hand_over(Written { reply, ..Written::nothing(&call, now) });
        }
        true
    }

    fn hand_over(&mut self, write: Written) {
        self.unsynced.push_back((write, self.writer.take_commit()));
    }

    /// Puts the oldest write that is not yet there on the disk, and publishes it.
    pub fn sync_one(&mut self) -> Option<(Written, Vec<Transition>)> {
        let (write, commit) = self.unsynced.pop_front()?;
        Some((write, self.sync(commit)))
    }

    fn sync(&mut self, commit: Commit) -> Vec<Transition> {
        let mut transitions = Vec::new();
        for (table, delta) in commit.deltas().filter(|(table, _)| *table != "events") {
            transitions.push(self.mirror.apply(&delta));
            if delta.json.is_empty() {
                self.disk.remove(&delta.uid);
            } else {
                self.disk.insert(delta.uid, (table.to_owned(), delta.json));
            }
        }
        if commit.revision > self.published.revision() {
            self.published.publish(commit);
        }
        transitions
    }
}

fn body_of(write: &muster_proto::Write) -> Bytes {
    match &write.request {
        Some(Request::Create(create)) => create.json.clone(),
        Some(Request::Update(update)) => update.json.clone(),
        Some(Request::Patch(patch)) => patch.json.clone(),
        _ => Bytes::new(),
    }
}

fn refusal_in(result: &WriteResult) -> Option<String> {
    match &result.outcome {
        Some(Outcome::Failed(failure)) if !matches!(failure.code, 404 | 409 | 424) => Some(failure.message.clone()),
        _ => None,
    }
}
