//! Filling in defaults along dotted paths. A path passes through every item of a list, and never makes a parent.

use muster_model::{Json, Quantity};
use serde_json::Value;

/// Calls `change` on everything that is at `path`.
pub fn visit(value: &mut Value, path: &str, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, path, change)),
        _ if path.is_empty() => change(value),
        _ => {
            let (name, rest) = path.split_once('.').unwrap_or((path, ""));
            if let Some(child) = value.get_mut(name) {
                visit(child, rest, change);
            }
        }
    }
}

/// Sets the last field of `path` wherever it is missing.
pub fn fill(value: &mut Value, path: &str, default: impl Into<Value> + Clone) {
    let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
    visit(value, parents, &mut |parent| parent.set_default(name, default.clone()));
}

/// Sets the last field of `path` wherever it is missing, zero or empty text.
pub fn fill_zero(value: &mut Value, path: &str, default: impl Into<Value> + Clone) {
    let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
    visit(value, parents, &mut |parent| {
        if parent[name].is_null() || parent[name] == "" || parent[name] == 0 {
            parent.set(name, default.clone());
        }
    });
}

/// Removes the last field of `path`.
pub fn remove(value: &mut Value, path: &str) {
    let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
    visit(value, parents, &mut |parent| drop(parent.unset(name)));
}

/// Makes a field what it is in `from`.
pub fn copy(value: &mut Value, name: &str, from: &Value) {
    if value[name] != from[name] {
        value.set(name, from[name].clone());
    }
}

/// Adds the entries of the map `from` that the named map lacks.
pub fn fill_entries(value: &mut Value, name: &str, from: &Value) {
    for (key, entry) in from.entries() {
        if value[name][key].is_null() {
            value.field(name).set(key, entry.clone());
        }
    }
}

/// Rounds the resource lists at `path` up to thousandths.
pub fn round_quantities(value: &mut Value, path: &str) {
    visit(value, path, &mut |list| {
        // Only these forms can be finer than a thousandth.
        let is_fine = |text: &str| text.contains(['u', 'n', '.', '-']);
        for amount in list.fields_mut().values_mut().filter(|amount| is_fine(amount.str())) {
            let exact = Quantity::of(amount);
            if exact.rounded_to_millis() != exact {
                *amount = exact.rounded_to_millis().into();
            }
        }
    });
}

/// Keeps a field such as `podIP` equal to the first of its list. The single field wins, as old clients write only it.
/// `key` names the field of an item that holds the text, or is empty if the items are texts.
pub fn mirror_first(value: &mut Value, single: &str, list: &str, key: &str) {
    let first = if key.is_empty() { &value[list][0] } else { &value[list][0][key] };
    if value[single] == *first {
        return;
    }
    match value[single].clone() {
        Value::Null => value.set(single, first.clone()),
        text if key.is_empty() => value.set(list, vec![text]),
        text => value.set(list, vec![Value::from_iter([(key, text)])]),
    }
}

/// An empty list reads back from Kubernetes' storage as `null`.
pub fn nullify_empty(value: &mut Value, name: &str) {
    if let Some(list) = value.get_mut(name).filter(|list| list.items().is_empty()) {
        *list = Value::Null;
    }
}
