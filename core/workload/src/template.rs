//! A Pod template, kept as the text it was stored as.

use muster_controller::Kind;
use muster_model::{Json, Labels, Meta};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json, value::RawValue};

/// The store writes one canonical text for a template, so equal templates have equal text.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Template {
    json: Box<RawValue>,
    #[serde(skip)]
    pub labels: Labels,
}

impl Template {
    pub fn text(&self) -> &str {
        self.json.get()
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    /// A Pod that the owner controls and is named after.
    pub fn new_pod(&self, kind: &Kind, owner: &Meta) -> Value {
        let mut template = self.to_value();
        let mut metadata = json!({
            "generateName": format!("{}-", owner.name),
            "ownerReferences": [kind.controller_ref(owner)],
        });
        for inherited in ["labels", "annotations", "finalizers"] {
            metadata.set(inherited, template.field("metadata").unset(inherited));
        }
        template.set("metadata", metadata);
        template
    }
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            metadata: Metadata,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            labels: Labels,
        }

        let json = Box::<RawValue>::deserialize(deserializer)?;
        let head: Head = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { json, labels: head.metadata.labels })
    }
}
