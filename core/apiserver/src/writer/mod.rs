//! The state that writes see, and the only code that changes it.
//!
//! The [`Writer`] is ahead of the disk. It commits what the pipeline has prepared, lets the reactors add their writes,
//! and gathers the changes into a [`Commit`] for whoever makes them durable.

mod commit;
mod errands;
mod fence;
mod install;
mod leap_seconds;
#[cfg(test)]
mod tests;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use bytes::Bytes;
pub use commit::Commit;
pub(crate) use errands::Errand;
use fastrand::Rng;
use muster_model::{Name, Revision, Status, Time, schema::Paths};
use muster_proto::{ObjectResponse, write::Request};
use muster_rbac::Policy;

use crate::{
    Caller, Settings,
    access::AlteredRoles,
    calls::Calls,
    object::{Change, Key, Object},
    objects::Objects,
    pipeline::{POD_INDEX, Pipeline, Prepared, Progress, Step},
    plugins::{self, Plugin, Quotas},
    reactors::{self, FollowUp, Reactor},
    registry::{DEFINITIONS, Registry},
    text::Bases,
};

/// The tables whose objects come in great numbers and are much alike, and so share their text.
const SHARING: [&str; 2] = ["pods", "events"];

/// All that the rules can read.
pub struct Cluster {
    pub objects: Objects,
    pub registry: Arc<Registry>,
    /// The index of the roles and bindings among the objects. A computation that needs it shares it while it runs.
    pub policy: Arc<Policy>,
    /// The revision of the last change.
    pub revision: Revision,
    pub(crate) altered_roles: AlteredRoles,
}

pub struct Writer {
    cluster: Cluster,
    pipeline: Pipeline,
    reactors: Vec<Box<dyn Reactor>>,
    errands: Vec<Errand>,
    /// A rehearsal calls no webhook, and a copy of the cluster must call none of its own accord.
    runs_errands: bool,
    uncommitted: Vec<Change>,
    /// The positions in `uncommitted` at which a write ends, with all that the store made because of it.
    unit_ends: Vec<usize>,
    bases: Bases,
    rng: Rng,
}

impl Writer {
    /// An empty cluster at this revision. Give it what was stored with [`Writer::load`], then call [`Writer::tick`].
    pub fn new(settings: &Settings, revision: Revision, rng: Rng) -> Self {
        let quotas = Quotas::default();
        let registry = Arc::new(Registry::built_in());
        Self {
            cluster: Cluster {
                objects: Objects::default(),
                registry,
                policy: Arc::default(),
                revision: revision.max(1),
                altered_roles: AlteredRoles::default(),
            },
            pipeline: Pipeline::new(settings, plugins::built_in(settings, &quotas)),
            reactors: reactors::built_in(settings, &quotas),
            errands: Vec::new(),
            runs_errands: !settings.routes.is_offline,
            uncommitted: Vec::new(),
            unit_ends: Vec::new(),
            bases: Bases::default(),
            rng,
        }
    }

    /// A writer of its own for some objects, as if it had loaded them.
    pub fn holding(objects: &Objects, settings: &Settings, revision: Revision, rng: Rng) -> Self {
        let mut writer = Self { runs_errands: false, ..Self::new(settings, revision, rng) };
        for (table, object) in objects.all() {
            writer.take_in(table.clone(), object.clone());
        }
        writer
    }

    /// Adds a plugin after the built-in ones. It observes only the changes that come later.
    pub fn add_plugin(&mut self, plugin: Box<dyn Plugin>) {
        self.pipeline.plugins.push(plugin);
    }

    /// Takes in one stored object, whose text may be damaged.
    pub fn load(&mut self, table: &str, json: Bytes) -> serde_json::Result<()> {
        serde_json::from_slice::<serde::de::IgnoredAny>(&json)?;
        self.load_well_formed(table, json)
    }

    /// The same for text that a checksum vouches for.
    pub fn load_well_formed(&mut self, table: &str, json: Bytes) -> serde_json::Result<()> {
        let rules = self.cluster.registry.of_table(table).and_then(|resource| resource.indexing_rules());
        let whole = Paths::default();
        let mut object = Object::load(json, if table == "pods" { &POD_INDEX } else { &whole }, rules)?;
        self.share_text(table, &mut object);
        self.take_in(table.into(), Arc::new(object));
        Ok(())
    }

    fn share_text(&mut self, table: &str, object: &mut Object) {
        if SHARING.contains(&table) {
            self.bases.share(&mut object.json);
        }
    }

    fn take_in(&mut self, table: Name, object: Arc<Object>) {
        let created = object.meta.creation_timestamp;
        let change =
            Change { revision: object.meta.revision, table, key: object.key.clone(), old: None, new: Some(object) };
        self.apply(&change, created);
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn revision(&self) -> Revision {
        self.cluster.revision
    }

    /// The progress of a write that has not been prepared yet.
    pub(crate) fn begin(&mut self, now: Time) -> Progress {
        Progress::new(self.rng.u64(..), now, Calls::default())
    }

    /// Preparing changes nothing, so this is the one place where a panic can be caught and cost only its own write.
    pub(crate) fn prepare(&self, request: &Request, caller: &Caller, progress: Progress, now: Time) -> Step {
        let prepare = AssertUnwindSafe(|| self.pipeline.prepare(&self.cluster, request, caller, progress, now));
        catch_unwind(prepare).unwrap_or_else(|_| {
            Step::Refused(Status::internal("the store's rules failed on this write; see its log").into())
        })
    }

    /// Makes a write that has just been prepared, and then all that the store owes because of it.
    pub(crate) fn commit(&mut self, prepared: Prepared, now: Time) -> ObjectResponse {
        let response = self.make(prepared, now);
        self.tick(now);
        response
    }

    /// Makes writes of the store's own that belong to no other, and then all that it owes because of them.
    pub(crate) fn commit_own(&mut self, requests: &[Request], now: Time) {
        for request in requests {
            self.make_own(request, now);
        }
        self.tick(now);
    }

    fn make(&mut self, mut prepared: Prepared, now: Time) -> ObjectResponse {
        self.pipeline.remember(&mut prepared);
        let Prepared { table, mut edit, response, .. } = prepared;
        if edit.stores {
            // The first replica of a template stays whole, since the template cache holds it too.
            if let Some(object) = Arc::get_mut(&mut edit.object) {
                self.share_text(&table, object);
            }
            self.log(&table, edit.object.key.clone(), Some(edit.object.clone()), now);
        }
        if edit.removes {
            self.log(&table, edit.object.key.clone(), None, now);
        }
        for request in &edit.own_writes {
            self.make_own(request, now);
        }
        response
    }

    /// The store's own writes take the same path as any other, but cannot be parked and so meet no webhook.
    fn make_own(&mut self, request: &Request, now: Time) {
        let progress = Progress::new(self.rng.u64(..), now, Calls::offline());
        match self.prepare(request, &Caller::store(), progress, now) {
            Step::Ready(prepared) => drop(self.make(*prepared, now)),
            Step::Refused(failure) | Step::Charged(failure, _) => {
                tracing::warn!(refusal = ?failure.message, "one of the store's own writes failed")
            }
            Step::Call(..) => tracing::error!("one of the store's own writes tried to wait"),
        }
    }

    /// Makes the writes that the store owes of itself.
    pub fn tick(&mut self, now: Time) {
        loop {
            let owed: Vec<_> =
                self.reactors.iter_mut().flat_map(|reactor| reactor.follow_ups(&self.cluster, now)).collect();
            if owed.is_empty() {
                self.unit_ends.push(self.uncommitted.len());
                return;
            }
            for follow_up in owed {
                match follow_up {
                    FollowUp::Remove { table, key } => self.log(&table, key, None, now),
                    FollowUp::Install(built_in) => self.install(&built_in, now),
                    FollowUp::Put { table, object } => self.put(table, object, now),
                    FollowUp::As { caller, request } => self.make_as(*request, caller, now),
                    FollowUp::Write(request) => self.make_own(&request, now),
                }
            }
        }
    }

    /// When [`Writer::tick`] next has something to do, or the queue has an errand to run.
    pub fn next_tick(&self) -> Option<Time> {
        let errands = self.errands.iter().map(|errand| errand.due);
        self.reactors.iter().filter_map(|reactor| reactor.next_due()).chain(errands).min()
    }

    /// The changes since the last commit was taken.
    pub fn take_commit(&mut self) -> Commit {
        Commit {
            changes: std::mem::take(&mut self.uncommitted),
            unit_ends: std::mem::take(&mut self.unit_ends),
            registry: self.cluster.registry.clone(),
            revision: self.cluster.revision,
        }
    }

    fn log(&mut self, table: &Name, key: Key, new: Option<Arc<Object>>, now: Time) {
        let old = self.cluster.objects.at(table, &key).cloned();
        if old.is_none() && new.is_none() {
            return;
        }
        self.cluster.revision += 1;
        let change = Change { revision: self.cluster.revision, table: table.clone(), key, old, new };
        self.apply(&change, now);
        self.uncommitted.push(change);
    }

    fn apply(&mut self, change: &Change, now: Time) {
        self.cluster.objects.apply(change);
        crate::access::update_policy(&mut self.cluster.policy, change);
        self.cluster.altered_roles.observe(change);
        if change.table == DEFINITIONS
            && let Some(registry) = self.cluster.registry.redefined(change, &self.cluster.objects)
        {
            self.cluster.registry = Arc::new(registry);
        }
        self.pipeline.observe(change, &self.cluster);
        for reactor in &mut self.reactors {
            reactor.observe(change, &self.cluster, now);
        }
    }
}
