//! The store's own writes that admission and RBAC must see, because in Kubernetes a controller makes them.
//!
//! Such a write is made inside the commit that calls for it, like any of the store's own, unless it has to wait for a
//! webhook or a policy, or is refused. It then becomes an errand, which goes through the queue as that controller's request
//! and is tried until it is let in. A crash loses errands, and the next start finds the same writes owed again.
//!
//! A patch that waits holds only for the state of the object that it was made for. If that changes, the patch is dropped,
//! and its reactor, which has seen the change, gives a new one.

use std::time::Duration;

use muster_model::{Revision, Time};
use muster_proto::{Failure, write::Request};

use super::Writer;
use crate::{Caller, pipeline::Step, plugins::is_webhook_or_policy};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Errand {
    pub request: Request,
    pub caller: Caller,
    pub(super) due: Time,
    failures: u32,
    /// The cluster's revision when the write became due, which tells the newer of two errands.
    owed_since: Revision,
}

impl Errand {
    /// Whether only the newer of the two need be made.
    fn overlaps(&self, other: &Self) -> bool {
        match (&self.request, &other.request) {
            (Request::Patch(one), Request::Patch(other)) => {
                [&one.resource, &one.namespace, &one.name, &one.subresource]
                    == [&other.resource, &other.namespace, &other.name, &other.subresource]
            }
            (one, other) => one == other,
        }
    }
}

impl Writer {
    pub(super) fn make_as(&mut self, request: Request, caller: Caller, now: Time) {
        let may_be_stopped =
            || self.cluster.restricts(&caller) || self.pipeline.is_watched(&self.cluster, &request, &caller, now);
        if !self.runs_errands || !may_be_stopped() {
            return self.make_own(&request, now);
        }
        let progress = self.begin(now);
        match self.prepare(&request, &caller, progress, now) {
            Step::Ready(prepared) => drop(self.make(*prepared, now)),
            // The store's own writes are exempt from some limits.
            Step::Refused(failure) | Step::Charged(failure, _) if !may_pass_later(&failure) => {
                self.make_own(&request, now);
            }
            Step::Refused(_) | Step::Charged(..) | Step::Call(..) => self.put_off(request, caller, now),
        }
    }

    fn put_off(&mut self, mut request: Request, caller: Caller, now: Time) {
        if let Request::Patch(patch) = &mut request
            && let Some(target) = self.cluster.objects.get(&patch.resource, &patch.namespace, &patch.name)
        {
            patch.conditions.get_or_insert_default().resource_version = target.meta.revision.to_string();
        }
        self.keep(Errand { request, caller, due: now, failures: 0, owed_since: self.cluster.revision });
    }

    fn keep(&mut self, errand: Errand) {
        match self.errands.iter_mut().find(|waiting| waiting.overlaps(&errand)) {
            Some(waiting) if waiting.owed_since <= errand.owed_since => *waiting = errand,
            Some(_) => {}
            None => self.errands.push(errand),
        }
    }

    pub(crate) fn take_due_errands(&mut self, now: Time) -> Vec<Errand> {
        self.errands.extract_if(.., |errand| errand.due <= now).collect()
    }

    pub(crate) fn errand_failed(&mut self, errand: Errand, failure: &Failure, now: Time) {
        tracing::debug!(user = %errand.caller.user.name, refusal = ?failure.message, "a write of the store's was refused");
        if may_pass_later(failure) {
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(errand.failures)).min(LONGEST_PAUSE);
            self.keep(Errand { due: now + pause, failures: errand.failures.saturating_add(1), ..errand });
        }
    }
}

/// Whether RBAC, a webhook or a policy stood in the way, or the wait for one. Other refusals mean that the object is there
/// already or has changed, or that its namespace is going.
fn may_pass_later(failure: &Failure) -> bool {
    let plugin = failure.refuser.as_ref().map_or("", |refuser| &refuser.plugin);
    plugin == "RBAC" || is_webhook_or_policy(plugin) || matches!(failure.reason.as_str(), "TooManyRequests" | "Timeout")
}
