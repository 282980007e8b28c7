//! An object as a flat list of its fields, which is the form in which objects are compared and masked.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Json, last_applied};
use serde_json::Value;

/// Each value under its path, such as `spec.containers[web].image`. A value is a scalar or a list of scalars.
pub type Fields = BTreeMap<String, Value>;

/// What follows the path of a list of objects, in the extra field that holds the order of its items.
pub const ORDER: &str = " (order)";

/// The fields by which the items of a list can be told apart, in order of preference.
const ITEM_KEYS: [&str; 5] = ["name", "type", "key", "port", "mountPath"];
/// The metadata that identifies an object, or that the server keeps for itself.
const BOOKKEEPING: [&str; 7] =
    ["creationTimestamp", "generation", "managedFields", "name", "namespace", "resourceVersion", "uid"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    pub kind: String,
    pub group: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        Self {
            kind: object["kind"].str().into(),
            group: object["apiVersion"].str().split_once('/').map_or("", |(group, _)| group).into(),
            namespace: object["metadata"]["namespace"].str().into(),
            name: object["metadata"]["name"].str().into(),
        }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, qualified(&self.namespace, &self.name))
    }
}

/// Such as `default/web`, or only the part that there is.
pub fn qualified(namespace: &str, name: &str) -> String {
    let slash = if namespace.is_empty() || name.is_empty() { "" } else { "/" };
    format!("{namespace}{slash}{name}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub field: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// A Secret's values are decoded, so that they can be found where else they stand.
pub fn flatten(mut object: Value) -> Fields {
    if ObjectId::of(&object).is("", "Secret") {
        for value in object.field("data").fields_mut().values_mut() {
            let decoded = BASE64_STANDARD.decode(value.str()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            if let Some(text) = decoded {
                *value = text.into();
            }
        }
    }
    last_applied::remove(&mut object);
    object.unset("apiVersion");
    object.unset("kind");
    for field in BOOKKEEPING {
        object.field("metadata").unset(field);
    }
    let mut fields = Fields::new();
    add(String::new(), object, &mut fields);
    fields
}

fn add(path: String, value: Value, fields: &mut Fields) {
    match value {
        Value::Null => {}
        Value::Object(entries) => {
            for (key, value) in entries {
                add(path_of(&path, &key), value, fields);
            }
        }
        Value::Array(items) if items.iter().all(Value::is_object) => add_items(&path, items, fields),
        scalar => drop(fields.insert(path, scalar)),
    }
}

fn path_of(parent: &str, key: &str) -> String {
    let is_plain =
        !key.is_empty() && key.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    match (is_plain, parent.is_empty()) {
        (true, true) => key.into(),
        (true, false) => format!("{parent}.{key}"),
        (false, _) => format!("{parent}[{key}]"),
    }
}

/// An item's path does not depend on its place, so that one list can be compared with another in any order.
fn add_items(path: &str, items: Vec<Value>, fields: &mut Fields) {
    let labels = ITEM_KEYS.iter().find_map(|key| labels_by_key(&items, key)).unwrap_or_else(|| labels_by_rank(&items));
    if labels.len() > 1 {
        fields.insert(format!("{path}{ORDER}"), labels.join(", ").into());
    }
    for (label, item) in labels.iter().zip(items) {
        add(format!("{path}[{label}]"), item, fields);
    }
}

fn labels_by_key(items: &[Value], key: &str) -> Option<Vec<String>> {
    let label = |item: &Value| match &item[key] {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let labels: Vec<_> = items.iter().map(label).collect::<Option<_>>()?;
    (labels.iter().collect::<BTreeSet<_>>().len() == labels.len()).then_some(labels)
}

/// The place that each item would have if the list were sorted.
fn labels_by_rank(items: &[Value]) -> Vec<String> {
    let mut sorted: Vec<_> = (0..items.len()).collect();
    sorted.sort_by_cached_key(|&place| items[place].to_string());
    let mut labels = vec![String::new(); items.len()];
    for (rank, place) in sorted.into_iter().enumerate() {
        labels[place] = rank.to_string();
    }
    labels
}

/// The fields that differ. A list's order is named only if nothing else in that list has changed.
pub fn diff(before: &Fields, after: &Fields) -> Vec<FieldChange> {
    let all: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed: Vec<_> = all.into_iter().filter(|field| before.get(*field) != after.get(*field)).collect();
    let is_explained = |field: &str| {
        let Some(list) = field.strip_suffix(ORDER) else { return false };
        let items = format!("{list}[");
        changed.get(changed.partition_point(|other| **other < items)).is_some_and(|other| other.starts_with(&items))
    };
    let change = |field: &&String| FieldChange {
        field: field.to_string(),
        before: before.get(*field).cloned(),
        after: after.get(*field).cloned(),
    };
    changed.iter().filter(|field| !is_explained(field)).map(change).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changed(before: Value, after: Value) -> Vec<String> {
        let changes = diff(&flatten(json!({"spec": before})), &flatten(json!({"spec": after})));
        changes.into_iter().map(|change| change.field).collect()
    }

    #[test]
    fn items_go_by_name_and_odd_keys_in_brackets() {
        let spec = |image: &str| json!({"containers": [{"name": "web", "image": image}], "labels": {"a.b/c": image}});
        assert_eq!(changed(spec("1"), spec("2")), ["spec.containers[web].image", "spec.labels[a.b/c]"]);
    }

    #[test]
    fn an_order_is_a_change_only_by_itself() {
        for key in ["name", "other"] {
            let list = |names: &[&str]| json!({"env": Vec::from_iter(names.iter().map(|name| json!({key: name})))});
            assert_eq!(changed(list(&["A", "B"]), list(&["B", "A"])), ["spec.env (order)"]);
            assert_eq!(changed(list(&["A", "B"]), list(&["A", "B", "C"])).len(), 1);
        }
    }

    #[test]
    fn what_is_empty_is_the_same_as_what_is_absent() {
        assert_eq!(changed(json!({"a": [], "b": {}, "c": null}), json!({})), [""; 0]);
    }
}
