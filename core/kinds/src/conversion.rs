//! The kinds that are served in one form and stored in another.

use serde_json::Value;

pub struct Conversion {
    /// The group and version of the stored form, which has the same plural.
    pub stored_as: (&'static str, &'static str),
    pub to_stored: fn(Value) -> Value,
    pub from_stored: fn(Value) -> Value,
}

/// How a resource maps to its stored form, or `None` if it is stored as it is served.
/// Both functions take a conformed object and give one, with its `apiVersion` changed.
pub fn conversion(group: &str, version: &str, plural: &str) -> Option<&'static Conversion> {
    match (group, version, plural) {
        ("events.k8s.io", "v1", "events") => Some(&crate::cluster::event::CONVERSION),
        ("autoscaling", "v1", "horizontalpodautoscalers") => Some(&crate::policy::autoscaler_v1::CONVERSION),
        _ => None,
    }
}
