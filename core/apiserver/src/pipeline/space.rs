//! The limit on stored bytes, which plays the part of etcd's quota.
//!
//! A full cluster must stay able to say that it is full, and to shrink. So deletions always pass, as does an update
//! that makes the object no larger. Writes to subresources, to Leases and to objects that are being deleted may go on to
//! one and a half times the limit. Events are counted apart, up to a quarter of the limit, so that they never keep a
//! cluster full.

use muster_model::{Json, Quantity, Status, quantity::Format};

use super::Preparation;
use crate::{Subresource, Verb, object::Object};

const LEASES: &str = "leases.coordination.k8s.io";

impl Preparation<'_> {
    /// Refuses to store `new` if it would take the cluster past its limit.
    pub(super) fn check_space(&self, new: &Object) -> Result<(), Status> {
        let attributes = self.attributes;
        let objects = &self.cluster.objects;
        let table = &attributes.resource.table;
        let limit = self.pipeline.max_stored_bytes;
        let may_use_reserve = attributes.subresource != Subresource::None || new.meta.is_deleting() || table == LEASES;
        let (stored, most) = match table.as_str() {
            "events" => (objects.weight_of_events(), limit / 4),
            _ if may_use_reserve => (objects.weight() - objects.weight_of_events(), limit.saturating_add(limit / 2)),
            _ => (objects.weight() - objects.weight_of_events(), limit),
        };
        if stored + new.weight() <= most || attributes.verb == Verb::Delete || attributes.caller.is_the_store() {
            return Ok(());
        }
        if let Some(old) = objects.at(table, &new.key)
            && (stored + new.weight() - old.weight() <= most || content_bytes(new)? <= content_bytes(old)?)
        {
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
