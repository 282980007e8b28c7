//! Conversion between the versions of a definition that asks for a webhook.
//!
//! Muster calls no webhook. It changes `apiVersion` alone, which is right while the versions agree on an object's
//! fields. Where they do not, the request is refused, because a dropped field would be lost for good at the next write.

use std::sync::Arc;

use muster_custom_resources::CustomKind;
use muster_kinds::Rules;
use muster_model::{Json, Name, Reason, Status, quote};
use rustc_hash::FxHashMap;
use serde_json::Value;

/// The most fields that a refusal names.
const FIELDS_NAMED: usize = 5;

/// Every version of a definition, served or not, by its `apiVersion`.
pub struct WebhookConversion(pub FxHashMap<Name, Arc<CustomKind>>);

impl WebhookConversion {
    /// Checks that `object` would come back whole from the version `wanted`.
    pub fn check(&self, object: &Value, wanted: &str) -> Result<(), Status> {
        let own = object["apiVersion"].str();
        if own == wanted {
            return Ok(());
        }
        let Some(target) = self.0.get(wanted) else { return Ok(()) };
        let source = self.0.get(own);
        // What the object's own version no longer has is pruned in Kubernetes too.
        let mut whole = object.clone();
        settle(&mut whole, source);

        let mut converted = whole.clone();
        let dropped = target.prune(&mut converted).unwrap_or_default();
        // A field that only held its default is not lost, since it gets that again on the way back.
        settle(&mut converted, source);
        if dropped.is_empty() || converted == whole {
            return Ok(());
        }
        let fields: Vec<_> = dropped.iter().take(FIELDS_NAMED).map(|path| quote(path).to_string()).collect();
        let message = format!(
            "conversion webhook for {own}, Kind={} failed: Muster calls no conversion webhook, and without one {} would \
             lose {} in {wanted}; use the definition's storage version",
            object["kind"].str(),
            quote(object["metadata"]["name"].str()),
            fields.join(", "),
        );
        Err(Status::new(Reason::InternalError, message))
    }
}

/// Prunes and defaults an object, unless its version has left the definition.
fn settle(object: &mut Value, version: Option<&Arc<CustomKind>>) {
    if let Some(version) = version {
        drop(version.prune(object));
        version.set_defaults(object);
    }
}
