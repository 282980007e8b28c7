//! Keeps out the writes of a controller that has lost its election.

use muster_model::{Json, Reason, Status, quote};
use muster_proto::{ELECTION_NAMESPACE, Fence};

use super::Writer;

impl Writer {
    /// The answer holds until this writer is given another batch's write.
    pub(crate) fn check_fence(&self, Fence { lease, holder, term }: &Fence) -> Result<(), Status> {
        let table = &self.cluster.registry.named("leases.coordination.k8s.io")?.table;
        let stored =
            self.cluster.objects.get(table, ELECTION_NAMESPACE, lease).map(|lease| lease.value()).transpose()?;
        let is_held = stored.is_some_and(|stored| {
            let spec = &stored["spec"];
            !holder.is_empty() && spec["holderIdentity"].str() == holder && spec["leaseTransitions"].int() == *term
        });
        let lost = || format!("{} does not hold the Lease {} in term {term}", quote(holder), quote(lease));
        if is_held { Ok(()) } else { Err(Status::new(Reason::Conflict, lost())) }
    }
}
