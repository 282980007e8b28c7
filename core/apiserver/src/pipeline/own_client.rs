//! The writes that Kubernetes makes in the middle of a request, as a client of its own API: the charge to a quota, and
//! an eviction's charge to its budget.
//!
//! Webhooks and policies see these like any other write, and their refusal is the answer to the request. Muster makes such
//! a write in the request's own commit, so it asks about it beforehand.

use muster_model::Time;
use muster_proto::write::Request;
use serde_json::Value;

use super::{Pipeline, Preparation, Progress};
use crate::{
    Caller, Cluster, Halt,
    calls::Calls,
    plugins::{QUOTA_PLUGIN, QUOTAS, has_webhooks_or_policies, quota_charges},
    request,
};

impl Pipeline {
    /// Whether a webhook or a policy may want to see this write.
    pub fn is_watched(&self, cluster: &Cluster, request: &Request, caller: &Caller, now: Time) -> bool {
        has_webhooks_or_policies(&cluster.objects)
            && request::parse(request, caller, &cluster.registry, now).is_ok_and(|(attributes, _)| {
                self.begin(cluster, &attributes, &Progress::new(0, now, Calls::offline())).is_watched()
            })
    }
}

impl Preparation<'_> {
    pub(super) fn admit_own_write(&self, request: &Request) -> Result<(), Halt> {
        if !has_webhooks_or_policies(&self.cluster.objects) {
            return Ok(());
        }
        let caller = Caller { writes_to_a_copy: self.attributes.caller.writes_to_a_copy, ..Caller::own_client() };
        let (attributes, body) = request::parse(request, &caller, &self.cluster.registry, self.attributes.now)?;
        let own = Preparation { attributes: &attributes, ..*self };
        if own.is_watched() {
            own.run(request, body)?;
        }
        Ok(())
    }

    /// Asks about what a write adds to its quotas. Without the quota controller, that is owed even if the write then fails.
    pub(super) fn charge_quotas(&self, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let Self { pipeline, cluster, attributes, .. } = self;
        let matters = cluster.objects.count(QUOTAS) > 0
            && (!pipeline.has_quota_controller || has_webhooks_or_policies(&cluster.objects))
            && !attributes.dry_run
            && !attributes.caller.is_the_store()
            && pipeline.plugins.iter().any(|plugin| plugin.name() == QUOTA_PLUGIN);
        if !matters {
            return Ok(());
        }
        let charges = quota_charges(cluster, attributes, object, old);
        charges.iter().try_for_each(|charge| self.admit_own_write(charge))?;
        if !pipeline.has_quota_controller {
            self.calls.owe(charges);
        }
        Ok(())
    }
}
