//! The writes that a Pod's life is made of each change a few fields, so they parse and encode only those.
//!
//! No plugin is ever shown such an excerpt: a write that a plugin may read the object of takes the whole object.

use std::sync::LazyLock;

use muster_model::{Json, schema::Paths};
use muster_proto::PatchType;
use serde_json::Value;

use super::Preparation;
use crate::{
    Attributes, Halt, Subresource,
    object::{Object, excerpt},
};

/// The rules see an object with only what is `read`, and only what is `written` is taken from their result.
pub struct PartialUpdate {
    pub read: Paths,
    pub written: Paths,
}

impl PartialUpdate {
    fn new(written: &[&str], also_read: &[&str]) -> Self {
        Self { read: written.iter().chain(also_read).collect(), written: written.iter().collect() }
    }

    /// All that a patch of the status needs, if it reaches no further and the kind's rules say what they read.
    pub fn for_patch(attributes: &Attributes, kind: PatchType, patch: &Value) -> Option<Self> {
        let is_inside = |path: &Value| path == "/status" || path.str().starts_with("/status/");
        let stays_inside = || match kind {
            PatchType::Json => patch.items().iter().all(|step| is_inside(&step["path"]) && !step["from"].is_set()),
            _ => patch.entries().all(|(name, _)| name == "status"),
        };
        if attributes.subresource != Subresource::Status || !stays_inside() {
            return None;
        }
        let written: &[&str] = match attributes.field_manager.as_str() {
            "" => &["status"],
            // A Pod has no owners until a client first writes to it, and they are then worked out over all of it.
            _ if attributes.resource.table == "pods" => return None,
            _ => &["metadata.managedFields", "status"],
        };
        let read = attributes.resource.rules().read_by_status_rules()?;
        Some(Self::new(written, &[&["metadata.name", "metadata.namespace"], read].concat()))
    }
}

impl Preparation<'_> {
    pub(super) fn read_partly(&self, stored: &Object, partial: Option<&PartialUpdate>) -> Result<Value, Halt> {
        match partial {
            Some(partial) => Ok(excerpt(&stored.json.bytes(), &partial.read)?),
            None => self.read(stored),
        }
    }
}

/// Each of a Pod's selectable fields is named after its path.
pub static POD_INDEX: LazyLock<Paths> = LazyLock::new(|| {
    muster_kinds::rules("", "v1", "pods").into_iter().flat_map(|rules| rules.selectable_fields()).collect()
});

pub static BINDING: LazyLock<PartialUpdate> = LazyLock::new(|| {
    PartialUpdate::new(
        &["spec.nodeName", "status.conditions"],
        &["metadata.uid", "metadata.resourceVersion", "metadata.deletionTimestamp", "spec.schedulingGates"],
    )
});

pub static POD_DELETION: LazyLock<PartialUpdate> = LazyLock::new(|| {
    PartialUpdate::new(
        &[
            "metadata.generation",
            "metadata.deletionTimestamp",
            "metadata.deletionGracePeriodSeconds",
            "metadata.finalizers",
        ],
        &["spec.nodeName", "spec.terminationGracePeriodSeconds", "status.phase"],
    )
});
