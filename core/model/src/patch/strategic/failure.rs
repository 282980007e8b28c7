//! What Kubernetes answers to a bad strategic merge patch. Most of these are a 500 there, with no reason.

use serde_json::Value;

use super::{Fields, PATCH, SET_ELEMENT_ORDER};
use crate::{Reason, Status, schema::Type};

fn failure(message: String) -> Status {
    Status::new(Reason::Unknown, message)
}

pub(super) fn malformed(what: &str) -> Status {
    Status::bad_request(format!("invalid patch format of {what}"))
}

pub(super) fn unknown_directive(object: &Fields) -> Status {
    let directive = object.get(PATCH).unwrap_or(&Value::Null);
    failure(format!("unknown patch type: {} in map: {}", go_value(directive), go_map(object)))
}

pub(super) fn merge_directive() -> Status {
    failure("merging lists cannot yet be specified in the patch".into())
}

pub(super) fn no_merge_key(item: &Value, merge_key: &str) -> Status {
    failure(format!("map: {} does not contain declared merge key: {merge_key}", go_value(item)))
}

pub(super) fn mixed_list(items: &[Value], patch: &[Value]) -> Status {
    failure(format!("list element types are not identical: [{} {}]", go_list(items), go_list(patch)))
}

pub(super) fn out_of_order(patch: &[Value], order: &[Value]) -> Status {
    let patch = go_list(patch);
    let order = go_list(order);
    failure(format!("The order in patch list:\n{patch}\n doesn't match {SET_ELEMENT_ORDER} list:\n{order}\n"))
}

pub(super) fn unknown_field(message: &Type, name: &str) -> Status {
    let name = crate::quote(name);
    failure(format!("unable to find api field in struct {} for the json field {name}", message.short_name()))
}

pub(super) fn not_a_list(found: &Value) -> Status {
    let found = match found {
        Value::Null => "nil",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float64",
        Value::Number(_) => "int64",
        Value::String(_) => "string",
        Value::Array(_) | Value::Object(_) => super::GO_MAP,
    };
    failure(format!("expected a []interface {{}}, but received a {found}"))
}

/// As Go's `%v` prints it.
fn go_value(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => go_list(items),
        Value::Object(fields) => go_map(fields),
        other => other.to_string(),
    }
}

fn go_list(items: &[Value]) -> String {
    format!("[{}]", items.iter().map(go_value).collect::<Vec<_>>().join(" "))
}

fn go_map(fields: &Fields) -> String {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}:{}", go_value(value))).collect();
    format!("map[{}]", fields.join(" "))
}
