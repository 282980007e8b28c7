//! Which fields of an object a write has changed.

use std::collections::BTreeSet;

use muster_model::{Json, last_applied};
use serde_json::Value;

/// Paths such as `spec.template.spec.containers[web].image`. What the server keeps for itself is left out.
pub fn changed_fields(mut before: Value, mut after: Value) -> Vec<String> {
    for object in [&mut before, &mut after] {
        last_applied::remove(object);
        object.unset("status");
        for field in ["generation", "managedFields", "resourceVersion"] {
            object.field("metadata").unset(field);
        }
        object.field("metadata").field("annotations").unset("deprecated.daemonset.template.generation");
    }
    let mut paths = Vec::new();
    compare("", &before, &after, &mut paths);
    paths
}

fn compare(path: &str, before: &Value, after: &Value, paths: &mut Vec<String>) {
    if before == after {
        return;
    }
    let found = paths.len();
    let is_map = |value: &Value| value.is_object() || value.is_null();
    // A map that comes or goes whole is one change, but for labels and annotations the keys say more.
    let goes_by_key =
        (before.is_object() && after.is_object()) || path.ends_with("annotations") || path.ends_with("labels");
    if goes_by_key && is_map(before) && is_map(after) {
        for key in before.entries().chain(after.entries()).map(|(key, _)| key).collect::<BTreeSet<_>>() {
            let is_plain = key.chars().all(|character| character.is_ascii_alphanumeric());
            let inner = if is_plain { format!("{path}.{key}") } else { format!("{path}[{key}]") };
            compare(inner.trim_start_matches('.'), &before[key], &after[key], paths);
        }
        return;
    }
    if let Some((old_names, new_names)) = names(before).zip(names(after)) {
        for name in old_names.union(&new_names) {
            compare(&format!("{path}[{name}]"), item_named(before, name), item_named(after, name), paths);
        }
    }
    if paths.len() == found {
        paths.push(path.into());
    }
}

/// The names of a list's items, if each has one.
fn names(list: &Value) -> Option<BTreeSet<&str>> {
    list.as_array()?.iter().map(|item| item["name"].as_str()).collect()
}

fn item_named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.items().iter().find(|item| item["name"] == name).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn items_go_by_name_and_odd_keys_in_brackets() {
        let object = |image: &str, order: [&str; 2], annotations: Value| {
            let container = json!({"name": "web", "image": image, "env": order.map(|name| json!({"name": name}))});
            json!({"metadata": {"resourceVersion": image}, "spec": {"annotations": annotations, "containers": [container]}})
        };
        let before = object("web:1", ["A", "B"], Value::Null);
        let after = object("web:2", ["B", "A"], json!({"checksum/config": "1"}));
        assert_eq!(
            changed_fields(before, after),
            ["spec.annotations[checksum/config]", "spec.containers[web].env", "spec.containers[web].image"]
        );
    }
}
