//! Whether a ReplicaSet has a Deployment's template.

use muster_model::Json;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json, value::RawValue};

pub const HASH_LABEL: &str = "pod-template-hash";

/// A Pod template without its hash label.
#[derive(Debug, Default)]
pub struct Pattern {
    metadata: Value,
    /// The store writes one canonical text for it, so it need not be parsed.
    spec: Box<RawValue>,
}

impl Pattern {
    /// As the store would hold it today. One that an older release stored may lack some defaults.
    pub fn with_defaults(&self) -> Value {
        let mut owner = json!({"spec": {"template": {"metadata": self.metadata, "spec": self.spec}}});
        if let Some(rules) = muster_kinds::rules("apps", "v1", "replicasets") {
            rules.set_defaults(&mut owner);
        }
        owner.field("spec").unset("template")
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.spec.get() == other.spec.get() && self.metadata == other.metadata
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            metadata: Value,
            spec: Box<RawValue>,
        }

        let Stored { mut metadata, spec } = Stored::deserialize(deserializer)?;
        metadata.field("labels").unset(HASH_LABEL);
        Ok(Self { metadata, spec })
    }
}
