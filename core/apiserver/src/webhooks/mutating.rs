//! Mutating webhooks. They are asked one after another, each about what the last has made.

use std::collections::BTreeSet;

use muster_model::{Status, patch, quote};
use serde_json::Value;

use super::{configuration::Configurations, review::Review};
use crate::{
    Cluster, Halt,
    object::Change,
    plugins::{Admission, Plugin},
};

#[derive(Default)]
pub struct MutatingWebhooks(Configurations);

/// Who is asked a second time. Webhooks go by their positions among all the mutating ones.
#[derive(Default)]
pub struct Reinvocation {
    is_second_turn: bool,
    has_changed: bool,
    /// Those with the policy `IfNeeded` that have seen the object as it is now.
    up_to_date: BTreeSet<usize>,
    /// Those with that policy whose object has changed since they saw it.
    outdated: BTreeSet<usize>,
    /// What the first turn made, by which the second can tell whether a built-in mutator has changed anything.
    first_result: Option<Value>,
}

impl Reinvocation {
    /// Returns whether the mutators get a second turn, as they do if a webhook changed the object in the first.
    pub fn begin_second_turn(&mut self) -> bool {
        self.is_second_turn = true;
        self.has_changed
    }

    fn note_change(&mut self) {
        self.has_changed = true;
        self.outdated.append(&mut self.up_to_date);
    }
}

impl Plugin for MutatingWebhooks {
    fn name(&self) -> &'static str {
        "MutatingAdmissionWebhook"
    }

    fn handles(&self, request: &Admission) -> bool {
        self.0.webhooks().any(|webhook| webhook.may_handle(request))
    }

    fn mutate(&self, request: &Admission, object: &mut Value, old: Option<&Value>) -> Result<(), Halt> {
        let mut reinvocation = request.reinvocation.borrow_mut();
        if reinvocation.first_result.take().is_some_and(|result| result != *object) {
            reinvocation.note_change();
        }
        for (position, webhook) in self.0.webhooks().enumerate() {
            if reinvocation.is_second_turn && !reinvocation.outdated.contains(&position) {
                continue;
            }
            let Some(review) = webhook.review(request, object, old)? else { continue };
            if let Some(mutated) = mutated(&review)?.filter(|mutated| mutated != object) {
                *object = mutated;
                reinvocation.note_change();
            }
            if webhook.reinvocation_policy == "IfNeeded" {
                reinvocation.up_to_date.insert(position);
            }
        }
        if reinvocation.has_changed && !reinvocation.is_second_turn {
            reinvocation.first_result = Some(object.clone());
        }
        Ok(())
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        if change.table == "mutatingwebhookconfigurations.admissionregistration.k8s.io" {
            self.0.observe("MutatingWebhookConfiguration", change);
        }
    }
}

/// The object with the webhook's patch, if it gave one. A patch that does not apply refuses the write whatever the
/// `failurePolicy` is.
fn mutated(review: &Review) -> Result<Option<Value>, Halt> {
    let webhook = review.webhook;
    let Some(verdict) = review.send(true)? else { return Ok(None) };
    verdict.require_allowed(webhook)?;
    if verdict.patch.is_empty() {
        return Ok(None);
    }
    let refuse = |why: String| webhook.blame(Status::internal(why), false);
    let mut object = review.request["object"].clone();
    if object.is_null() {
        let name = quote(&webhook.name);
        return Err(refuse(format!(
            "admission webhook {name} attempted to modify the object, which is not supported for this operation"
        ))
        .into());
    }
    patch::json(&mut object, verdict.patch.into()).map_err(|status| {
        refuse(format!("the patch of admission webhook {} does not apply: {status}", quote(&webhook.name)))
    })?;
    review.take_back(object).map(Some).map_err(|halt| match halt {
        Halt::Refused(status) => webhook.blame(status, false).into(),
        Halt::Waiting => Halt::Waiting,
    })
}
