//! The rights that a batch and each of its writes need.

use muster_model::Status;
use muster_proto::{BatchRequest, ELECTION_NAMESPACE};
use muster_rbac::{Action, Policy};

use super::action_on;
use crate::{Attributes, Caller, Cluster, Subresource, Verb};

/// Who a batch's writes are made by, if the caller may send it.
pub fn sender_of(batch: &BatchRequest, caller: &Caller, policy: &Policy) -> Result<Caller, Status> {
    let sender = if batch.user.is_empty() { caller.clone() } else { caller.acting_as(&batch.user, policy)? };
    // The refusal of a fence tells who holds its Lease.
    if let Some(fence) = &batch.fence {
        let leases = Action::on("get", "coordination.k8s.io", "leases");
        sender.authorize(policy, &Action { namespace: ELECTION_NAMESPACE, name: &fence.lease, ..leases })?;
    }
    Ok(sender)
}

impl Attributes {
    /// The write as RBAC sees it.
    pub(crate) fn action(&self) -> Action<'_> {
        // The name of a new object is in the body, which Kubernetes authorizes without reading.
        let is_new = self.verb == Verb::Create && self.subresource == Subresource::None;
        let name = if is_new { "" } else { &self.name };
        let action = action_on(self.verb.as_str(), &self.resource, &self.namespace, name);
        Action { subresource: self.subresource.as_str(), ..action }
    }

    pub(crate) fn authorize(&self, cluster: &Cluster) -> Result<(), Status> {
        if cluster.restricts(&self.caller) {
            return self.authorize_controller(cluster);
        }
        // A question was authorized as it was read.
        if self.caller.is_privileged() || self.caller.only_asks {
            return Ok(());
        }
        let policy = &cluster.policy;
        // The resource `bindings` is an older way to the same write.
        let older_way = Action { namespace: &self.namespace, ..Action::on("create", "", "bindings") };
        if self.subresource == Subresource::Binding && policy.allows(&self.caller.user, &older_way) {
            return Ok(());
        }
        policy.authorize(&self.caller.user, &self.action()).map_err(|refusal| refusal.raised_by("RBAC"))
    }

    /// An update or an apply that turns out to create its object needs the right to create it too.
    pub(crate) fn authorize_creation(&self, policy: &Policy) -> Result<(), Status> {
        if self.verb == Verb::Create {
            return Ok(());
        }
        let creation = Action { verb: "create", ..self.action() };
        self.caller.authorize(policy, &creation).map_err(|refusal| refusal.raised_by("RBAC"))
    }
}
