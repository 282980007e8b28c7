//! A controller that wants to bind, update or delete something, and a policy or a webhook that forbids it.

use muster_controller::Write;

use super::{
    Finding, Inquiry,
    Weight::Fault,
    refusal::{CREATE_FAILURES, configuration_of},
};
use crate::{
    CauseKind, Object, Refusal,
    trial::{TrialKey, dry_runs, is_create},
};

impl<'a> Inquiry<'_, 'a> {
    /// `writes` are all that the controllers would do next for the object.
    pub(super) fn refused_change(&self, object: &'a Object, writes: &[Write]) -> Option<Finding> {
        let changes = dry_runs(writes.iter().filter(|write| !is_create(write)));
        if changes.is_empty() {
            return None;
        }
        let key = TrialKey::Changes(object.meta.uid.clone());
        let Refusal { message, culprit } = self.explainer.tried.get(&key).cloned().unwrap_or_else(|| {
            self.explainer.untried.borrow_mut().insert(key, changes);
            self.last_refused_change(object)
        })?;
        let culprit = culprit?;
        if !culprit.webhook.is_empty() {
            return self.by_webhook(object, &message, &culprit, false);
        }
        let policy = configuration_of(&culprit);
        self.snapshot.find(&policy)?;
        let says = format!("it denies a controller's write for {}: {message}", object.target());
        let edit = policy.kubectl("edit");
        let fix = format!("exempt that write, in the policy's binding, its parameters or the policy itself: {edit}");
        Some(Fault.finding(CauseKind::PolicyDenied, policy, says, fix))
    }

    /// Any later Event may mean that the write has succeeded since.
    fn last_refused_change(&self, object: &Object) -> Option<Refusal> {
        let events = self.explainer.events().iter().filter(|event| event.about.uid == object.meta.uid);
        let mut events = events.peekable();
        let newest = events.peek()?.last_timestamp;
        let mut latest = events.take_while(|event| event.last_timestamp == newest);
        let event = latest.find(|event| event.culprit().is_some() && !CREATE_FAILURES.contains(&&*event.reason))?;
        Some(Refusal { message: event.message().into(), culprit: event.culprit() })
    }
}
