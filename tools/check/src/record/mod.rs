//! All that is seen in one run: the operator's requests and output, and every change to an object.
//!
//! Requests come from the gateway and changes from the store, so either may be recorded first. Who made a change is
//! therefore looked up when it is needed, and never stored with the change.

mod follow;
mod objects;
mod requests;
mod restless;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

pub use follow::Follower;
use muster_gateway::{Observation, Observer};
use muster_manifest::Kind;
use muster_model::Revision;
use muster_proto::Delta;
pub use objects::{Author, Change, Happening, Snapshot, Tracked};
use parking_lot::{Mutex, MutexGuard};
pub use requests::{OperatorWrites, Request};

use crate::{Ignore, scenario::Phase, secrets::Secrets};

/// An operator that prints more loses its oldest lines but these first ones, which say how it started.
const FIRST_LINES_KEPT: usize = 1000;
const MOST_LINES: usize = 10_000;

/// Times are counted from the beginning of the run.
pub struct Recording {
    began: Instant,
    ignore: Vec<Ignore>,
    pub requests: BTreeMap<u64, Request>,
    pub changes: Vec<Change>,
    pub deliveries: Vec<Delivery>,
    pub marks: Vec<(Duration, Mark)>,
    pub output: Vec<(Duration, String)>,
    pub secrets: Secrets,
    /// The kinds that the cluster had at the latest step.
    pub kinds: Vec<Kind>,
    /// The objects that were there before the operator, by UID. Most never change, so they stay unparsed.
    pub originals: BTreeMap<String, Delta>,
    /// Every object that has changed, by UID.
    pub objects: BTreeMap<String, Tracked>,
    /// What the operator has done to each object, by UID.
    pub operator_writes: BTreeMap<String, OperatorWrites>,
    authors: BTreeMap<Revision, Author>,
    /// Who removed each object, by UID. The reply to such a write has the object's last revision, and not the removal's.
    removers: BTreeMap<String, Author>,
    /// The revisions of the changes that are not ignored.
    relevant: BTreeSet<Revision>,
    /// The revisions up to which changes are recorded, and up to which the gateway has read its rules.
    pub followed: Revision,
    pub rules_read: Revision,
    pub phase: Phase,
    pub process: Process,
    last_activity: Duration,
    last_change: Duration,
}

/// What the operator has done since it was last started.
pub struct Process {
    pub started: Instant,
    /// Each verb with its resource.
    kinds_of_requests: BTreeSet<(String, String)>,
    /// The resources that it has listed or watched.
    pub reads: BTreeSet<String>,
    /// Its requests that have not ended, watches included.
    open: BTreeSet<u64>,
    /// Whether one of its replies is held back, so that it is time to kill it.
    pub is_held: bool,
}

impl Default for Process {
    fn default() -> Self {
        Self {
            started: Instant::now(),
            kinds_of_requests: BTreeSet::new(),
            reads: BTreeSet::new(),
            open: BTreeSet::new(),
            is_held: false,
        }
    }
}

/// A watch of the operator was sent some changes.
pub struct Delivery {
    pub at: Duration,
    pub phase: Phase,
    pub resource: String,
    pub revisions: Vec<Revision>,
}

/// Something that the run itself did.
pub enum Mark {
    Phase(String),
    Fault(String),
    Process(String),
}

impl Recording {
    pub fn new(ignore: Vec<Ignore>, secrets: Secrets) -> Self {
        Self {
            began: Instant::now(),
            ignore,
            requests: BTreeMap::new(),
            changes: Vec::new(),
            deliveries: Vec::new(),
            marks: Vec::new(),
            output: Vec::new(),
            secrets,
            kinds: Vec::new(),
            originals: BTreeMap::new(),
            objects: BTreeMap::new(),
            operator_writes: BTreeMap::new(),
            authors: BTreeMap::new(),
            removers: BTreeMap::new(),
            relevant: BTreeSet::new(),
            followed: 0,
            rules_read: 0,
            phase: Phase::Start,
            process: Process::default(),
            last_activity: Duration::ZERO,
            last_change: Duration::ZERO,
        }
    }

    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    /// How long nothing has happened: no change, no delivery of one, no refusal, and no new kind of request.
    pub fn silence(&self) -> Duration {
        self.now().saturating_sub(self.last_activity)
    }

    fn note_activity(&mut self) {
        self.last_activity = self.now();
    }

    pub fn mark(&mut self, mark: Mark) {
        self.note_activity();
        self.marks.push((self.now(), mark));
    }

    pub fn print(&mut self, line: String) {
        if self.output.len() >= MOST_LINES {
            self.output.drain(FIRST_LINES_KEPT..MOST_LINES / 2);
        }
        self.output.push((self.now(), line));
    }

    /// The operator's last few lines.
    pub fn end_of_output(&self) -> String {
        const LINES: usize = 10;
        let last = &self.output[self.output.len().saturating_sub(LINES)..];
        self.secrets.hide_in(&last.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n"))
    }
}

/// A recording that the gateway, the follower and the run all write to.
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Recording>>);

impl Recorder {
    pub fn new(recording: Recording) -> Self {
        Self(Arc::new(Mutex::new(recording)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Recording> {
        self.0.lock()
    }

    /// Ends the recording. Whatever comes later goes into an empty one.
    pub fn take(&self) -> Recording {
        std::mem::replace(&mut self.lock(), Recording::new(Vec::new(), Secrets::default()))
    }
}

impl Observer for Recorder {
    fn observe(&self, request: u64, observation: Observation) {
        self.lock().observe(request, observation);
    }

    fn read_rules(&self, revision: Revision) {
        self.lock().rules_read = revision;
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
