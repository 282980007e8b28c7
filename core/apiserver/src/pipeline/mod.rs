//! The one path that every write takes, whatever its verb or subresource and whoever makes it.
//!
//! ```text
//! prepare  authorize > decode, patch or apply > built-in mutators > [mutating webhooks] > defaults, allocation,
//!          [validation] > built-in validators > [policies] > [validating webhooks] > quota and limits
//!          > free name > [convert] > encode
//! commit   log > reactors
//! ```
//!
//! The file of each verb does the first step, and [`admission`] has those that follow, in this order. A stage in
//! brackets can park the write; see [`Callout`].
//!
//! Preparing changes nothing, so a fault in it costs only its own write. What it gives must be committed in the same
//! turn, or dropped. That is why conditions, a live namespace, a free name and quota need no second check.

mod admission;
mod apply;
mod binding;
mod conversion;
mod create;
mod delete;
mod departure;
mod eviction;
mod own_client;
mod partial_update;
mod patch;
mod question;
mod save;
mod space;
mod template_cache;
mod update;

use std::{cell::RefCell, sync::Arc};

use muster_model::{Name, Reason, Revision, Status, Time};
use muster_proto::{Effect, Failure, ObjectResponse, write::Request};
pub(crate) use partial_update::POD_INDEX;
use serde_json::Value;
use template_cache::{Template, TemplateCache};

use crate::{
    Attributes, Caller, Callout, Cluster, Controllers, Halt, Settings, Subresource,
    access::Signing,
    calls::Calls,
    controllers::QUOTA_STATUS,
    object::{Change, Object},
    plugins::Plugin,
    request::{self, Body},
    webhooks::Routes,
};

/// How long a write may stay parked. It is what Kubernetes gives a request that changes something.
const DEADLINE_SECONDS: i64 = 34;

pub(crate) struct Pipeline {
    pub plugins: Vec<Box<dyn Plugin>>,
    templates: TemplateCache,
    routes: Routes,
    signing: Signing,
    max_stored_bytes: usize,
    has_quota_controller: bool,
    /// A lone kube-apiserver makes no Events, and suites count them.
    records_departures: bool,
    /// Where objects are encoded, so that each is allocated once and at its size.
    scratch: RefCell<Vec<u8>>,
}

/// How far a write got.
pub(crate) enum Step {
    Ready(Box<Prepared>),
    /// The write is parked until each of these has its answer, at the place that comes with it.
    Call(Vec<(usize, Callout)>, Progress),
    Refused(Failure),
    /// The write was refused after its quotas were charged, and the store must still make those writes.
    Charged(Failure, Vec<Request>),
}

/// What a write keeps from one preparation to the next, so that each comes out the same.
pub(crate) struct Progress {
    pub calls: Calls,
    /// The source of its UID and its generated name.
    seed: u64,
    began: Time,
}

impl Progress {
    pub fn new(seed: u64, began: Time, calls: Calls) -> Self {
        Self { calls, seed, began }
    }
}

/// A write that has passed every rule.
pub(crate) struct Prepared {
    pub table: Name,
    pub edit: Edit,
    pub response: ObjectResponse,
    /// What equal requests can be copied from.
    template: Option<Template>,
}

/// What a write does to the cluster.
pub(crate) struct Edit {
    /// The object as it will be, or last was.
    pub object: Arc<Object>,
    pub stores: bool,
    /// An object can be stored, with its mark of deletion, and then removed.
    pub removes: bool,
    /// Writes that the store makes as part of this one.
    pub own_writes: Vec<Request>,
}

/// An [`Edit`], and what the client is told of it.
struct Outcome {
    edit: Edit,
    effect: Effect,
    /// What to answer with, if not the object.
    reply: Option<Value>,
}

impl Outcome {
    fn unchanged(object: Arc<Object>) -> Self {
        let edit = Edit { object, stores: false, removes: false, own_writes: Vec::new() };
        Self { edit, effect: Effect::Unchanged, reply: None }
    }
}

/// One pass of one write through the pipeline.
struct Preparation<'a> {
    pipeline: &'a Pipeline,
    cluster: &'a Cluster,
    attributes: &'a Attributes,
    calls: &'a Calls,
    seed: u64,
    /// The revision that the write gets if it changes something.
    revision: Revision,
}

impl Pipeline {
    pub fn new(settings: &Settings, plugins: Vec<Box<dyn Plugin>>) -> Self {
        Self {
            plugins,
            templates: TemplateCache::default(),
            routes: settings.routes.clone(),
            signing: settings.signing.clone(),
            max_stored_bytes: settings.limits.stored_bytes,
            has_quota_controller: settings.controllers.has(QUOTA_STATUS),
            records_departures: settings.controllers == Controllers::All,
            scratch: RefCell::default(),
        }
    }

    pub fn prepare(
        &self,
        cluster: &Cluster,
        request: &Request,
        caller: &Caller,
        mut progress: Progress,
        now: Time,
    ) -> Step {
        if now > progress.began.plus_seconds(DEADLINE_SECONDS) {
            let message = "Timeout: request did not complete within requested timeout - context deadline exceeded";
            return Step::Refused(Status::new(Reason::Timeout, message).into());
        }
        // A copy is not authorized, so only a caller who needs no right gets one.
        if caller.is_privileged()
            && !cluster.restricts(caller)
            && let Some(replica) = self.copy_template(cluster, request, &progress)
        {
            return Step::Ready(replica.into());
        }
        let (attributes, body) = match request::parse(request, caller, &cluster.registry, progress.began) {
            Ok(parsed) => parsed,
            Err(status) => return Step::Refused(status.into()),
        };
        let result = self.begin(cluster, &attributes, &progress).run(request, body);
        let failure = |status: Status| Failure { warnings: attributes.take_warnings(), ..status.into() };
        let charges = progress.calls.take_owed();
        match result {
            Ok(prepared) => Step::Ready(prepared.into()),
            Err(Halt::Refused(status)) if charges.is_empty() => Step::Refused(failure(status)),
            Err(Halt::Refused(status)) => Step::Charged(failure(status), charges),
            Err(Halt::Waiting) => Step::Call(progress.calls.take_callouts(), progress),
        }
    }

    fn begin<'a>(
        &'a self,
        cluster: &'a Cluster,
        attributes: &'a Attributes,
        progress: &'a Progress,
    ) -> Preparation<'a> {
        let Progress { calls, seed, .. } = progress;
        Preparation { pipeline: self, cluster, attributes, calls, seed: *seed, revision: cluster.revision + 1 }
    }

    /// Takes from a write that is being committed what later ones can reuse.
    pub fn remember(&mut self, prepared: &mut Prepared) {
        if let Some(template) = prepared.template.take() {
            self.templates.insert(template);
        }
    }

    /// Sees each change, which the cluster already has.
    pub fn observe(&mut self, change: &Change, cluster: &Cluster) {
        self.templates.observe(change);
        for plugin in &mut self.plugins {
            plugin.observe(change, cluster);
        }
    }
}

impl Preparation<'_> {
    fn run(&self, request: &Request, body: Body) -> Result<Prepared, Halt> {
        let attributes = self.attributes;
        attributes.authorize(self.cluster)?;
        attributes.check_owner(self.cluster)?;
        let mut admitted = None;
        let outcome = match (body, attributes.subresource) {
            (Body::Create(body), _) if attributes.caller.only_asks => self.admit_question(body),
            (Body::Create(body), Subresource::Binding) => self.bind(body),
            (Body::Create(body), Subresource::Eviction) => self.evict(body),
            (Body::Create(body), _) => self.create(admitted.insert(attributes.decode_owned(body, None, None)?)),
            (Body::Update(body), _) => self.put(body),
            (Body::Patch(kind, body), _) => self.patch(kind, body),
            (Body::Apply { config, force }, _) => self.apply(config, force),
            (Body::Delete, _) => self.delete(),
        };
        let mut prepared = self.finish(outcome?)?;
        prepared.template = admitted.and_then(|admitted| self.template(request, admitted, &prepared));
        Ok(prepared)
    }
}
