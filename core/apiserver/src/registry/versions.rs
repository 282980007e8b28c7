//! All the versions of one definition, and the way between them where no webhook is involved.

use std::sync::Arc;

use muster_custom_resources::CustomKind;
use muster_kinds::Rules;
use muster_model::{Json, Name, schema::Unknown};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::webhooks::ConversionWebhook;

pub struct Versions {
    /// By `apiVersion`, whether served or not.
    pub kinds: FxHashMap<Name, Arc<CustomKind>>,
    /// The `apiVersion` that objects are written in. Older ones may be stored in another.
    pub stored: Name,
    /// `None` with the strategy `None`, under which Kubernetes too drops what a version lacks.
    pub webhook: Option<ConversionWebhook>,
}

impl Versions {
    /// Prunes and defaults an object by the schema of its own version, unless that has left the definition.
    pub fn settle(&self, object: &mut Value) {
        if let Some(kind) = self.kinds.get(object["apiVersion"].str()) {
            kind.prune_stored(object);
            kind.set_defaults(object);
        }
    }

    /// Converts by changing `apiVersion` alone, and gives the paths of the fields that the new version lacks.
    pub fn relabel(&self, object: &mut Value, api_version: &str) -> Unknown {
        object.set("apiVersion", api_version);
        self.kinds.get(api_version).map(|kind| kind.prune_stored(object)).unwrap_or_default()
    }

    /// The same, but only if the object would come back whole. Otherwise it gives the paths that would be lost.
    pub fn relabel_without_loss(&self, object: &Value, api_version: &str) -> Result<Value, Unknown> {
        let mut converted = object.clone();
        let dropped = self.relabel(&mut converted, api_version);
        // A field that only held its default is not lost, since it gets that again on the way back.
        let mut back = converted.clone();
        back.set("apiVersion", object["apiVersion"].clone());
        self.settle(&mut back);
        if dropped.is_empty() || back == *object { Ok(converted) } else { Err(dropped) }
    }
}
