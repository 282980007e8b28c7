//! Validating webhooks. They are all asked at once, and the first refusal in their order is the answer.

use serde_json::Value;

use super::configuration::Configurations;
use crate::{
    Cluster, Halt,
    object::Change,
    plugins::{Admission, Plugin},
};

#[derive(Default)]
pub struct ValidatingWebhooks(Configurations);

impl Plugin for ValidatingWebhooks {
    fn name(&self) -> &'static str {
        "ValidatingAdmissionWebhook"
    }

    fn handles(&self, request: &Admission) -> bool {
        self.0.webhooks().any(|webhook| webhook.may_handle(request))
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let reviews = all_at_once(self.0.webhooks().map(|webhook| webhook.review(request, object, old)))?;
        let verdicts = reviews.iter().flatten().map(|review| match review.send(false)? {
            Some(verdict) => Ok(verdict.require_allowed(review.webhook)?),
            None => Ok(()),
        });
        all_at_once(verdicts).map(drop)
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        if change.table == "validatingwebhookconfigurations.admissionregistration.k8s.io" {
            self.0.observe("ValidatingWebhookConfiguration", change);
        }
    }
}

/// Runs every step even if one must wait, so that all their questions go out together.
fn all_at_once<T>(steps: impl Iterator<Item = Result<T, Halt>>) -> Result<Vec<T>, Halt> {
    let results: Vec<_> = steps.collect();
    if results.iter().any(|result| matches!(result, Err(Halt::Waiting))) {
        return Err(Halt::Waiting);
    }
    results.into_iter().collect()
}
