//! An `autoscaling/v1` Scale as a view of its object.

use muster_model::{Json, Labels, selector::Selector};
use serde::Deserialize;
use serde_json::{Value, json};

/// Where an object has what its Scale shows, each as in `.spec.replicas`.
pub struct ScalePaths {
    pub wanted: String,
    pub present: String,
    /// Empty if it has no selector.
    pub selector: String,
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').filter(|step| !step.is_empty())
}

impl ScalePaths {
    pub fn built_in() -> Self {
        Self { wanted: ".spec.replicas".into(), present: ".status.replicas".into(), selector: ".spec.selector".into() }
    }

    pub fn scale_of(&self, object: &Value) -> Value {
        let at = |path| steps(path).fold(object, |value, step| &value[step]);
        let mut scale = json!({
            "kind": "Scale", "apiVersion": "autoscaling/v1", "metadata": {}, "spec": {},
            "status": {"replicas": at(&self.present).int()},
        });
        for name in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
            scale.field("metadata").set(name, object["metadata"][name].clone());
        }
        scale.field("spec").set("replicas", Some(at(&self.wanted).int()).filter(|&replicas| replicas != 0));
        let selector = match at(&self.selector) {
            _ if self.selector.is_empty() => None,
            Value::String(text) => Some(text.clone()),
            labels if object["kind"] == "ReplicationController" => {
                Labels::deserialize(labels).ok().map(|labels| Selector::from(&labels).to_string())
            }
            selector => Selector::deserialize(selector).ok().map(|selector| selector.to_string()),
        };
        scale.field("status").set("selector", selector.filter(|text| !text.is_empty()));
        scale
    }

    pub fn set_replicas(&self, object: &mut Value, replicas: i64) {
        *steps(&self.wanted).fold(object, |value, step| value.field(step)) = replicas.into();
    }
}
