//! The operator's requests. It is the only client of its cluster's gateway, since the run itself uses gRPC.

use std::{collections::BTreeSet, time::Duration};

use muster_gateway::{Fault, Observation, Written, resource_of};
use muster_model::Status;
use muster_proto::{Action, Effect};

use super::{Author, Change, Delivery, Happening, Recording};
use crate::{
    fields::{ObjectId, qualified},
    ignore::is_chatter,
    scenario::Phase,
};

pub struct Request {
    pub at: Duration,
    pub phase: Phase,
    /// How long nothing had happened when it began.
    pub silence_before: Duration,
    pub action: Action,
    /// With its group and subresource, or else the path.
    pub resource: String,
    /// `None` if it was refused at the door.
    pub user: Option<String>,
    pub is_conditional: bool,
    /// What it changed, if anything.
    pub written: Option<Written>,
    pub hit: Option<Fault>,
    pub answered_at: Option<Duration>,
    /// Zero if it got no reply.
    pub code: u16,
    pub failure: Option<Status>,
}

/// What the operator has done to one object.
#[derive(Clone, Copy, Default)]
pub struct OperatorWrites {
    pub wrote: bool,
    pub created: bool,
    pub deleted: bool,
    pub wrote_status: bool,
}

impl Request {
    /// The name of its object. That of a create is known only from its reply.
    pub fn name(&self) -> &str {
        let written = self.written.as_ref().map(|written| written.name.as_str());
        let refused = self.failure.as_ref().and_then(|failure| failure.details.as_ref()).map(|details| &*details.name);
        if self.action.name.is_empty() { written.or(refused).unwrap_or_default() } else { &self.action.name }
    }

    /// Such as `patch deployments.apps default/web`.
    pub fn in_words(&self) -> String {
        format!("{} {} {}", self.action.verb, self.resource, self.object()).trim_end().into()
    }

    /// Such as `default/web`.
    pub fn object(&self) -> String {
        // RBAC takes a Namespace to be within itself.
        let namespace = if self.action.resource == "namespaces" { "" } else { &self.action.namespace };
        qualified(namespace, self.name())
    }

    /// Whether RBAC refused it. Admission can give a 403 too, as for a quota.
    pub fn is_forbidden(&self) -> bool {
        // The store asks RBAC again when an apply creates its object, and when a role would grant more than its writer has.
        let is_from_rbac = |failure: &Status| failure.message.contains("ser \"system:serviceaccount:");
        self.code == 403 && (self.user.is_none() || self.failure.as_ref().is_some_and(is_from_rbac))
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.action.verb.as_str(), "get" | "list" | "watch")
    }

    /// Whether it is about objects, and those are not Leases or Events.
    pub fn is_work(&self) -> bool {
        self.action.path.is_none() && !is_chatter(&self.resource)
    }

    /// It is no refusal to learn that an object is not there.
    pub fn is_refused(&self) -> bool {
        let looks_for_one = matches!(self.action.verb.as_str(), "get" | "delete");
        self.is_work() && self.code >= 400 && !(self.code == 404 && looks_for_one)
    }
}

impl Recording {
    pub(super) fn observe(&mut self, number: u64, observation: Observation) {
        if let Observation::Began(action) = observation {
            return self.begin_request(number, action);
        }
        let now = self.now();
        let Some(request) = self.requests.get_mut(&number) else { return };
        match observation {
            Observation::Began(_) => {}
            Observation::Admitted { user } => request.user = Some(user),
            Observation::IsConditional => request.is_conditional = true,
            Observation::Wrote(written) if written.effect == Effect::Unchanged => {}
            Observation::Wrote(written) => {
                let writes = self.operator_writes.entry(written.uid.clone()).or_default();
                writes.wrote = true;
                writes.created |= written.effect == Effect::Created && request.action.subresource.is_empty();
                writes.deleted |= request.action.verb == "delete" || request.action.subresource == "eviction";
                writes.wrote_status |= request.action.subresource == "status";
                request.written = Some(written.clone());
                self.credit(&written, Author::Operator);
            }
            Observation::Hit(fault) => {
                request.hit = Some(fault);
                self.process.is_held |= fault == Fault::HoldReply;
            }
            Observation::Answered { code, failure } => {
                request.answered_at = Some(now);
                request.code = code;
                request.failure = failure;
                if request.is_refused() {
                    self.note_activity();
                }
            }
            Observation::Delivered(revisions) => {
                let resource = request.resource.clone();
                if revisions.iter().any(|revision| self.relevant.contains(revision)) {
                    self.note_activity();
                }
                self.deliveries.push(Delivery { at: now, phase: self.phase, resource, revisions });
            }
            Observation::Ended => drop(self.process.open.remove(&number)),
        }
    }

    fn begin_request(&mut self, number: u64, action: Action) {
        let resource = action.path.clone().unwrap_or_else(|| resource_of(&action));
        // The time that a process takes to start says nothing of how fast it reacts.
        let silence_before = if self.has_asked() { self.silence() } else { Duration::ZERO };
        if matches!(action.verb.as_str(), "list" | "watch") {
            self.process.reads.insert(resource.clone());
        }
        if self.process.kinds_of_requests.insert((action.verb.clone(), resource.clone())) {
            self.note_activity();
        }
        self.process.open.insert(number);
        let request = Request {
            at: self.now(),
            phase: self.phase,
            silence_before,
            is_conditional: action.verb == "update",
            action,
            resource,
            user: None,
            written: None,
            hit: None,
            answered_at: None,
            code: 0,
            failure: None,
        };
        self.requests.insert(number, request);
    }

    /// Whether the operator has made a request since it was last started.
    pub fn has_asked(&self) -> bool {
        !self.process.kinds_of_requests.is_empty()
    }

    fn open_requests(&self) -> impl Iterator<Item = &Request> {
        self.process.open.iter().filter_map(|number| self.requests.get(number))
    }

    pub fn open_watches(&self) -> impl Iterator<Item = &Request> {
        self.open_requests().filter(|request| request.action.verb == "watch" && request.code == 200)
    }

    pub fn watched_resources(&self) -> BTreeSet<String> {
        self.open_watches().map(|watch| watch.resource.clone()).collect()
    }

    pub fn has_write_in_flight(&self) -> bool {
        self.open_requests().any(|request| request.is_work() && request.is_write() && request.code == 0)
    }

    /// The requests that changed something that is not ignored.
    pub fn effective_writes(&self) -> impl Iterator<Item = &Request> {
        let is_relevant =
            |written: &Written| self.revision_of(written).is_none_or(|revision| self.relevant.contains(&revision));
        self.requests.values().filter(move |it| it.is_work() && it.written.as_ref().is_some_and(is_relevant))
    }

    /// The write that a fault has hit.
    pub fn hit(&self) -> Option<&Request> {
        self.requests.values().find(|request| request.hit.is_some())
    }

    /// An operator that has been told of a failure may have the right outcome, and spoil it when it tries again. So it
    /// must have made another request, or else have been silent for long.
    pub fn has_reacted_to_fault(&self, long: Duration) -> bool {
        let Some(told_at) = self.hit().filter(|hit| hit.code >= 400).and_then(|hit| hit.answered_at) else {
            return true;
        };
        let is_reaction =
            |request: &Request| request.at > told_at && request.is_work() && request.action.verb != "watch";
        self.silence() >= long || self.requests.values().any(is_reaction)
    }

    pub fn forbidden(&self) -> impl Iterator<Item = &Request> {
        self.requests.values().filter(|request| request.is_forbidden())
    }

    pub fn operator_leases(&self) -> impl Iterator<Item = &ObjectId> {
        let written = self.objects.iter().filter(|(uid, _)| self.operator_writes.contains_key(*uid));
        written.map(|(_, object)| &object.id).filter(|id| id.is("coordination.k8s.io", "Lease"))
    }

    /// The reply to a `deletecollection` does not say which revisions it made, so this goes by its namespace and its time.
    pub(super) fn was_deleted_with_collection(&self, change: &Change) -> bool {
        const RECORDED_WITHIN: Duration = Duration::from_millis(50);
        let could_have = |request: &Request| {
            request.action.verb == "deletecollection"
                && request.action.namespace == change.object.namespace
                && request.answered_at.is_some_and(|end| (request.at..end + RECORDED_WITHIN).contains(&change.at))
        };
        // A collection is recorded under the empty UID.
        change.happening == Happening::Deleted
            && self.operator_writes.contains_key("")
            && self.requests.values().any(could_have)
    }
}
