//! The limit on stored bytes, which plays the part of etcd's quota.
//!
//! A full cluster must stay able to say that it is full, and to shrink. So deletions always pass, and the small writes
//! by which controllers report and wind down may go on into a reserve beyond the limit.

use muster_model::{Json, Quantity, Status, quantity::Format};

use super::Preparation;
use crate::{Subresource, Verb, object::Object};

/// Tables that hold only the cluster's own reports and elections.
const BOOKKEEPING: [&str; 2] = ["events", "leases.coordination.k8s.io"];

impl Preparation<'_> {
    /// Refuses to store `new` if it would take the cluster past its limit.
    pub(super) fn check_space(&self, new: &Object) -> Result<(), Status> {
        let attributes = self.attributes;
        let stored = self.cluster.objects.weight();
        let limit = self.pipeline.max_stored_bytes;
        if stored + new.weight() <= limit || attributes.verb == Verb::Delete || attributes.caller.is_the_store() {
            return Ok(());
        }
        let old = self.cluster.objects.at(&attributes.resource.table, &new.key);
        let total = stored + new.weight() - old.map_or(0, |old| old.weight());
        let may_use_reserve = attributes.subresource != Subresource::None
            || new.meta.is_deleting()
            || BOOKKEEPING.contains(&attributes.resource.table.as_str())
            || old.map(|old| content_bytes(old)).transpose()? >= Some(content_bytes(new)?);
        let most = if may_use_reserve { limit.saturating_add(limit / 2) } else { limit };
        if total <= most.max(stored) {
            return Ok(());
        }
        let limit = Quantity::new(limit.try_into().unwrap_or(i64::MAX), Format::Binary);
        let why = format!(
            "the cluster is at its limit of {limit} of stored objects, which --max-stored-bytes sets; delete some to make room"
        );
        Err(attributes.forbid(&new.value()?, why).raised_by("StoredBytes"))
    }
}

/// An object's size without what the store itself adds on a write, so that lowering `replicas` never counts as growth.
fn content_bytes(object: &Object) -> Result<usize, Status> {
    let mut value = object.value()?;
    for added in ["managedFields", "generation", "resourceVersion"] {
        value.field("metadata").unset(added);
    }
    Ok(value.to_string().len())
}
