//! The annotations that stood in for a field before the field existed, and hold its JSON.
//!
//! Kubernetes reads them with Go's own decoder, which takes a field's name in any case and refuses a value of the wrong
//! type. Each function here reports a fault at `place`, and then gives null.

use muster_model::{
    Json,
    schema::{conform, table},
};
use serde_json::{Value, json};

use crate::check::Field;

pub fn tolerations(place: Field, key: &str, text: &str) -> Value {
    read(place, key, text, "list of tolerations", |list| each(list, |it| typed(it, "io.k8s.api.core.v1.Toleration")))
}

pub fn taints(place: Field, key: &str, text: &str) -> Value {
    read(place, key, text, "list of taints", |list| each(list, |it| typed(it, "io.k8s.api.core.v1.Taint")))
}

/// Gives the `podController` of each entry of `preferAvoidPods`.
pub fn avoided_controllers(place: Field, key: &str, text: &str) -> Value {
    let controller_of = |entry: &Value| {
        // The entry has no type in the field table, so its other fields are checked as a Pod's condition has them.
        let others = json!({
            "lastProbeTime": member(entry, "evictionTime")?,
            "reason": member(entry, "reason")?,
            "message": member(entry, "message")?,
        });
        typed(&others, "io.k8s.api.core.v1.PodCondition")?;
        match member(member(entry, "podSignature")?, "podController")? {
            Value::Null => Some(Value::Null),
            owner => typed(owner, "io.k8s.apimachinery.pkg.apis.meta.v1.OwnerReference"),
        }
    };
    read(place, key, text, "object with a list preferAvoidPods", |all| {
        each(member(all, "preferAvoidPods")?, controller_of)
    })
}

fn read(place: Field, key: &str, text: &str, shape: &str, decode: impl Fn(&Value) -> Option<Value>) -> Value {
    if text.is_empty() {
        return Value::Null;
    }
    let decoded = serde_json::from_str(text).ok().and_then(|value| decode(&value));
    if decoded.is_none() {
        place.invalid_as(key, &format!("must be a JSON {shape}"));
    }
    decoded.unwrap_or_default()
}

fn each(list: &Value, decode: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    if list.is_set() && !list.is_array() {
        return None;
    }
    list.items().iter().map(decode).collect()
}

/// `None` if the value is neither an object nor null.
fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    if object.is_set() && !object.is_object() {
        return None;
    }
    let found = object.entries().find(|(key, _)| key.eq_ignore_ascii_case(name));
    Some(found.map_or(&Value::Null, |(_, value)| value))
}

/// The object as the named type holds it. That type must have no object inside.
fn typed(object: &Value, type_name: &str) -> Option<Value> {
    let of = table().named(type_name)?;
    let mut typed = json!({});
    for field in &of.fields {
        typed.set(field.name, member(object, field.name)?.clone());
    }
    conform(&mut typed, of).ok()?;
    Some(typed)
}
