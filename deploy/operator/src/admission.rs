//! What the two webhooks decide. Each takes an AdmissionReview's `request`, and gives its `response` without the UID.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

/// The label that every Website has. It is `standard` unless the author gives another value.
pub const TIER: &str = "example.com/tier";

pub fn default(request: &Value) -> Value {
    let mut labels = request["object"]["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    if labels.contains_key(TIER) {
        return json!({"allowed": true});
    }
    labels.insert(TIER.into(), "standard".into());
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": labels}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

pub fn validate(request: &Value) -> Value {
    let image = &request["object"]["spec"]["image"];
    // A Website that is older than the webhook must still be able to lose its finalizer.
    let is_unchanged = *image == request["oldObject"]["spec"]["image"];
    if is_unchanged || image.as_str().is_some_and(is_pinned) {
        return json!({"allowed": true});
    }
    let message = format!("spec.image: {image} needs a digest, or a tag other than latest");
    json!({"allowed": false, "status": {"code": 403, "reason": "Forbidden", "message": message}})
}

fn is_pinned(image: &str) -> bool {
    // A colon before the last slash belongs to a registry's port.
    let name = image.rsplit('/').next().unwrap_or(image);
    name.rsplit_once(':').is_some_and(|(_, version)| version != "latest")
}
