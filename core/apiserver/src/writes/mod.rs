//! Every rule for writes, as a state machine without I/O.

mod attempt;
mod binding;
mod create;
mod decode;
mod delete;
mod departure;
mod eviction;
mod fence;
mod leap_seconds;
mod ownership;
mod part;
mod patch;
mod replica;
mod save;
mod space;
#[cfg(test)]
mod tests;
mod update;

use std::sync::Arc;

pub use attempt::Attempt;
use bytes::Bytes;
use fastrand::Rng;
use muster_model::{Name, Reason, Revision, Status, Time, schema::Paths};
use muster_proto::{Delta, Effect, Failure, ObjectResponse, WriteResult, write::Request, write_result::Outcome};
use replica::{Original, Originals};
use serde_json::Value;

use crate::{
    Settings,
    admission::{self, Admission, FollowUp},
    object::{Change, Key, Object},
    objects::Objects,
    registry::{DEFINITIONS, Registry},
};

/// The state that writes see, which is ahead of the disk.
pub struct Cluster {
    pub objects: Objects,
    pub registry: Arc<Registry>,
}

pub struct Writer {
    cluster: Cluster,
    admission: Vec<Box<dyn Admission>>,
    revision: Revision,
    uncommitted: Vec<Change>,
    unit_ends: Vec<usize>,
    rng: Rng,
    /// Where objects are encoded, so that each is allocated once and at its size.
    scratch: Vec<u8>,
    originals: Originals,
    max_stored_bytes: usize,
    /// Whether the write in hand is one that the store owes of itself.
    is_following_up: bool,
}

/// Changes that reach the disk, and then the readers, all together.
pub struct Commit {
    pub changes: Vec<Change>,
    /// Positions in `changes`.
    unit_ends: Vec<usize>,
    pub registry: Arc<Registry>,
    pub revision: Revision,
}

impl Commit {
    /// The tables that it changes, some perhaps more than once.
    pub fn tables(&self) -> impl Iterator<Item = Name> {
        self.changes.chunk_by(|one, next| one.table == next.table).flat_map(<[_]>::first).map(|run| run.table.clone())
    }

    /// Each change as its table and a delta of the stored text, whether or not its kind is served.
    pub fn deltas(&self) -> impl Iterator<Item = (&str, Delta)> {
        self.changes.iter().filter_map(|change| {
            let uid = change.new.as_ref().or(change.old.as_ref())?.meta.uid.to_string();
            let json = change.new.as_ref().map(|object| object.json.clone()).unwrap_or_default();
            Some((change.table.as_str(), Delta { source: 0, uid, revision: change.revision, json }))
        })
    }

    /// The changes of each write, with those that the store made because of it. A backend never cuts one.
    pub fn units(&self) -> impl Iterator<Item = &[Change]> {
        let ends = self.unit_ends.iter().copied().chain([self.changes.len()]);
        ends.scan(0, |start, end| self.changes.get(std::mem::replace(start, end)..end))
    }
}

/// What a write did.
struct Done {
    effect: Effect,
    /// The object as it is, or last was. A dry run's is in no table.
    object: Arc<Object>,
    /// What to answer with, if not the object.
    reply: Option<Value>,
}

impl Writer {
    /// An empty cluster at this revision. Give it what was stored with [`Writer::load`], then call [`Writer::tick`].
    pub fn new(config: &Settings, revision: Revision, rng: Rng) -> Self {
        Self {
            cluster: Cluster { objects: Objects::default(), registry: Arc::new(Registry::built_in()) },
            admission: admission::modules(config),
            revision: revision.max(1),
            uncommitted: Vec::new(),
            unit_ends: Vec::new(),
            rng,
            scratch: Vec::new(),
            originals: Originals::default(),
            max_stored_bytes: config.limits.stored_bytes,
            is_following_up: false,
        }
    }

    /// A writer of its own for some objects, as if it had loaded them.
    pub fn holding(objects: &Objects, config: &Settings, revision: Revision, rng: Rng) -> Self {
        let mut writer = Self::new(config, revision, rng);
        for (table, object) in objects.all() {
            writer.take_in(table.clone(), object.clone());
        }
        writer
    }

    pub fn load(&mut self, table: &str, json: Bytes) -> serde_json::Result<()> {
        serde_json::from_slice::<serde::de::IgnoredAny>(&json)?;
        self.load_well_formed(table, json)
    }

    pub fn load_well_formed(&mut self, table: &str, json: Bytes) -> serde_json::Result<()> {
        let rules = self.cluster.registry.named(table).ok().and_then(|resource| resource.indexing_rules());
        let whole = Paths::default();
        let object = Object::load(json, if table == "pods" { &part::POD_INDEX } else { &whole }, rules)?;
        self.take_in(table.into(), Arc::new(object));
        Ok(())
    }

    fn take_in(&mut self, table: Name, object: Arc<Object>) {
        let (key, revision, created) = (object.key.clone(), object.meta.revision, object.meta.creation_timestamp);
        self.apply(&Change { revision, table, key, old: None, new: Some(object) }, created);
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Makes one write of a batch. `previous` is the result of the one before it.
    pub fn write(&mut self, write: muster_proto::Write, previous: Option<&WriteResult>, now: Time) -> WriteResult {
        let has_failed = previous.is_some_and(|result| !matches!(result.outcome, Some(Outcome::Done(_))));
        let mut warnings = Vec::new();
        let result = match write.request {
            _ if write.after_previous && has_failed => Err(Status::new(Reason::Skipped, "the write before it failed")),
            Some(request) => self.serve(request, &mut warnings, now),
            None => Err(Status::bad_request("a write needs one of create, update, patch and delete")),
        };
        self.tick(now);
        let outcome = match result {
            Ok(response) => Outcome::Done(ObjectResponse { warnings, ..response }),
            Err(status) => Outcome::Failed(Failure { warnings, ..status.into() }),
        };
        WriteResult { outcome: Some(outcome) }
    }

    /// Makes the writes that the store owes of itself.
    pub fn tick(&mut self, now: Time) {
        loop {
            let owed: Vec<_> =
                self.admission.iter_mut().flat_map(|module| module.follow_ups(&self.cluster, now)).collect();
            if owed.is_empty() {
                self.unit_ends.push(self.uncommitted.len());
                return;
            }
            for follow_up in owed {
                match follow_up {
                    FollowUp::Remove { table, key } => self.commit(&table, key, None, now),
                    FollowUp::Write(request) => {
                        self.is_following_up = true;
                        let result = self.serve(*request, &mut Vec::new(), now);
                        self.is_following_up = false;
                        if let Err(status) = result {
                            tracing::warn!(refusal = ?status.message, "one of the store's own writes failed");
                        }
                    }
                }
            }
        }
    }

    /// When [`Writer::tick`] next has something to do.
    pub fn next_tick(&self) -> Option<Time> {
        self.admission.iter().filter_map(|module| module.next_due()).min()
    }

    pub fn take_commit(&mut self) -> Commit {
        let (changes, unit_ends) = (std::mem::take(&mut self.uncommitted), std::mem::take(&mut self.unit_ends));
        Commit { changes, unit_ends, registry: self.cluster.registry.clone(), revision: self.revision }
    }

    fn serve(&mut self, request: Request, warnings: &mut Vec<String>, now: Time) -> Result<ObjectResponse, Status> {
        let unnamed = match &request {
            Request::Create(create) if create.name.is_empty() && create.object.is_none() => {
                match self.copy_original(create, now) {
                    Some(response) => return Ok(response),
                    None => Some(create.clone()),
                }
            }
            _ => None,
        };
        let (attempt, body) = Attempt::read(request, &self.cluster.registry, now)?;
        let mut admitted = None;
        let done = attempt.check_owner(&self.cluster).and_then(|()| match body {
            attempt::Body::Create(parsed) if replica::can_repeat(&attempt) => {
                self.create_in(&attempt, admitted.insert(attempt.decode_owned(parsed, None)?))
            }
            attempt::Body::Create(parsed) => self.post(&attempt, parsed),
            attempt::Body::Update(parsed) => self.put(&attempt, parsed),
            attempt::Body::Patch(kind, parsed) => self.patch(&attempt, kind, parsed),
            attempt::Body::Apply { config, force } => self.server_side_apply(&attempt, config, force),
            attempt::Body::Delete(options) => self.delete(&attempt, options),
        });
        *warnings = attempt.take_warnings();
        let done = done?;
        let stored = done.object.clone();
        let response = attempt.respond(done);
        if let Some((request, admitted)) = unnamed.zip(admitted).filter(|_| warnings.is_empty()) {
            self.originals.remember(Original { request, attempt, admitted, stored });
        }
        Ok(response)
    }

    fn commit(&mut self, table: &Name, key: Key, new: Option<Arc<Object>>, now: Time) {
        let old = self.cluster.objects.at(table, &key).cloned();
        if old.is_none() && new.is_none() {
            return;
        }
        self.revision += 1;
        let change = Change { revision: self.revision, table: table.clone(), key, old, new };
        self.apply(&change, now);
        self.uncommitted.push(change);
    }

    fn apply(&mut self, change: &Change, now: Time) {
        self.cluster.objects.apply(change);
        self.originals.note_change(&change.table);
        if change.table == DEFINITIONS
            && let Some(registry) = self.cluster.registry.redefined(change, &self.cluster.objects)
        {
            self.cluster.registry = Arc::new(registry);
        }
        self.admission.iter_mut().for_each(|module| module.observe(change, &self.cluster, now));
    }

    fn mutate(&self, attempt: &Attempt, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        self.admission.iter().try_for_each(|module| module.mutate(attempt, object, old, &self.cluster))
    }

    fn complete(&self, attempt: &Attempt, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        self.admission.iter().try_for_each(|module| module.complete(attempt, object, old, &self.cluster))
    }

    fn admit(&self, attempt: &Attempt, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        self.admission.iter().try_for_each(|module| module.validate(attempt, object, old, &self.cluster))
    }
}
