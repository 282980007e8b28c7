//! The store's real queue and published state, with a disk that lags between them and webhooks beside them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

use bytes::Bytes;
use fastrand::Rng;
use muster_apiserver::{Caller, Callout, Commit, Made, Published, Settings, Ticket, Turn, WriteQueue, Writer};
use muster_model::{Revision, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Delta, WriteResult, write::Request, write_result::Outcome};

use crate::{
    mirror::{Mirror, Transition},
    webhooks::Webhooks,
};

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
    /// Unless it only lost a race, or was turned back to wait for a webhook.
    pub refusal: Option<String>,
    /// Comes after a batch's last write.
    pub reply: Option<BatchResponse>,
    /// These leave only once all that came before is on the disk.
    callouts: Vec<(Ticket, Callout)>,
}

impl Written {
    fn nothing(call: &Rc<Call>, at: Time) -> Self {
        Self {
            call: call.clone(),
            at,
            body: Bytes::new(),
            is_delete: false,
            refusal: None,
            reply: None,
            callouts: Vec::new(),
        }
    }
}

/// Each object's table and text, by UID. Events are not kept, as they need not be.
type Disk = BTreeMap<String, (String, Bytes)>;

pub struct Store {
    pub published: Published,
    /// All that is published but Events, whether or not its kind is served.
    pub mirror: Mirror,
    pub webhooks: Webhooks,
    config: Settings,
    queue: WriteQueue<Rc<Call>>,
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
        let revision = self.queue.writer.revision() + if is_clean { 0 } else { REVISIONS_RESERVED };
        let is_calm = self.webhooks.is_calm;
        *self = Self::open(self.config.clone(), &self.disk, revision, rng, now)?;
        self.webhooks.is_calm = is_calm;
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
        let queue = WriteQueue::new(writer, &config.limits);
        let webhooks = Webhooks::new(rng.fork(), false);
        let mut store =
            Self { published, mirror, webhooks, config, queue, unsynced: VecDeque::new(), disk: disk.clone() };
        store.sync(owed);
        Ok(store)
    }

    pub fn accept(&mut self, call: Rc<Call>) {
        self.queue.accept(call.request.clone(), Caller::admin(), call);
    }

    /// When time alone gives it something to do.
    pub fn next_tick(&self) -> Option<Time> {
        self.queue.writer.next_tick().into_iter().chain(self.webhooks.next_arrival()).min()
    }

    /// Makes some writes of the next batch. Returns whether there was one.
    pub fn take_turn(&mut self, most_writes: usize, now: Time) -> bool {
        let own = || Rc::new(Call::by("store", BatchRequest::default()));
        if self.queue.writer.next_tick().is_some_and(|time| time <= now) {
            self.queue.writer.tick(now);
            self.hand_over(Written::nothing(&own(), now));
        }
        for (ticket, answer) in self.webhooks.take_arrived(now) {
            self.queue.answer(ticket, answer);
        }
        // Each write gets a commit of its own, so that the checks see the state after every one.
        let after_each = |Made { tag, write, result, writer }: Made<Rc<Call>>| {
            let tag = &tag.cloned().unwrap_or_else(own);
            let is_delete = matches!(write.request, Some(Request::Delete(_)));
            let written =
                Written { body: body_of(write), is_delete, refusal: refusal_in(result), ..Written::nothing(tag, now) };
            self.unsynced.push_back((written, writer.take_commit()));
        };
        let Some(Turn { callouts, finished }) = self.queue.take_turn(most_writes, now, after_each) else {
            return false;
        };
        if !callouts.is_empty() {
            self.hand_over(Written { callouts, ..Written::nothing(&own(), now) });
        }
        if let Some((call, reply)) = finished {
            self.hand_over(Written { reply: Some(reply), ..Written::nothing(&call, now) });
        }
        true
    }

    fn hand_over(&mut self, write: Written) {
        self.unsynced.push_back((write, self.queue.writer.take_commit()));
    }

    /// Puts the oldest write that is not yet there on the disk, and publishes it.
    pub fn sync_one(&mut self, now: Time) -> Option<(Written, Vec<Transition>)> {
        let (mut write, commit) = self.unsynced.pop_front()?;
        for (ticket, callout) in write.callouts.drain(..) {
            self.webhooks.call(ticket, callout, now);
        }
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
        Some(Outcome::Failed(failure)) if !matches!(failure.code, 404 | 409 | 424 | 425) => {
            Some(failure.message.clone())
        }
        _ => None,
    }
}
