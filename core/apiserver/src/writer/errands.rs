//! The store's own writes that webhooks must see, because in Kubernetes a controller makes them.
//!
//! Such a write is made inside the commit that calls for it, like any of the store's own, unless it has to wait for a
//! webhook or one refuses it. It then becomes an errand, which goes through the queue as that controller's request and
//! is tried until admission lets it in. A crash loses errands, and the next start finds the same writes owed again.

use std::time::Duration;

use muster_model::Time;
use muster_proto::{Failure, write::Request};

use super::Writer;
use crate::{Caller, pipeline::Step};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Errand {
    pub request: Request,
    /// The controller's ServiceAccount in `kube-system`.
    pub account: &'static str,
    pub(super) due: Time,
    failures: u32,
}

impl Writer {
    pub(super) fn make_as_controller(&mut self, request: Request, account: &'static str, now: Time) {
        if !self.runs_errands {
            return self.make_own(&request, now);
        }
        let progress = self.begin(now);
        match self.prepare(&request, &Caller::controller(account), progress, now) {
            Step::Ready(prepared) => drop(self.make(*prepared, now)),
            // The store's own writes are exempt from some limits.
            Step::Refused(failure) if !may_pass_later(&failure) => self.make_own(&request, now),
            Step::Refused(_) | Step::Call(..) => self.put_off(Errand { request, account, due: now, failures: 0 }),
        }
    }

    pub(crate) fn take_due_errands(&mut self, now: Time) -> Vec<Errand> {
        self.errands.extract_if(.., |errand| errand.due <= now).collect()
    }

    pub(crate) fn errand_failed(&mut self, errand: Errand, failure: &Failure, now: Time) {
        tracing::debug!(account = errand.account, refusal = ?failure.message, "a write of the store's was refused");
        if may_pass_later(failure) {
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(errand.failures)).min(LONGEST_PAUSE);
            self.put_off(Errand { due: now + pause, failures: errand.failures.saturating_add(1), ..errand });
        }
    }

    fn put_off(&mut self, errand: Errand) {
        if self.errands.iter().all(|waiting| waiting.request != errand.request) {
            self.errands.push(errand);
        }
    }
}

/// Whether a webhook or a policy stood in the way, or the wait for one. Other refusals mean that the object is there
/// already, or that its namespace is going.
fn may_pass_later(failure: &Failure) -> bool {
    let plugin = failure.refuser.as_ref().map_or("", |refuser| &refuser.plugin);
    plugin.ends_with("AdmissionWebhook")
        || plugin.ends_with("AdmissionPolicy")
        || matches!(failure.reason.as_str(), "TooManyRequests" | "Timeout")
}
