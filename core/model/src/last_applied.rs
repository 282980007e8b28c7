//! The annotation in which client-side apply keeps the manifest that it last applied.

use serde_json::Value;

use crate::{Json, escape_html, schema::encode_untyped};

pub const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The most that an object's annotations may hold, keys included.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The object's annotation; empty if it has none.
pub fn of(object: &Value) -> &str {
    object["metadata"]["annotations"][ANNOTATION].str()
}

/// The annotation for a manifest, byte for byte as Go writes it, since kubectl compares the text.
pub fn text(manifest: &Value) -> String {
    let mut json = Vec::new();
    encode_untyped(manifest, &mut json);
    escape_html(&String::from_utf8_lossy(&json)) + "\n"
}

/// Whether the object's annotations are within Kubernetes' limit.
pub fn fits(object: &Value) -> bool {
    let bytes = object["metadata"]["annotations"].entries().map(|(key, value)| key.len() + value.str().len());
    bytes.sum::<usize>() <= MAX_ANNOTATION_BYTES
}

pub fn set(object: &mut Value, text: String) {
    object.field("metadata").field("annotations").set(ANNOTATION, text);
}

pub fn remove(object: &mut Value) {
    if let Some(annotations) = object.pointer_mut("/metadata/annotations") {
        annotations.unset(ANNOTATION);
    }
}
