//! The patch of a client-side apply: set what the manifest has, remove what it had last time, and leave the rest.

use std::collections::{HashMap, HashSet};

use muster_model::{
    Json,
    schema::{Field, Shape, Type},
};
use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

/// The manifest last applied, the manifest now, and the cluster's object, at one place in each.
#[derive(Clone, Copy)]
struct Sides<'a> {
    last: &'a Value,
    wanted: &'a Value,
    live: &'a Value,
}

/// A strategic merge patch for an object of a built-in type, and otherwise a merge patch.
pub fn patch(last: &Value, wanted: &Value, live: &Value, of: Option<&Type>) -> Value {
    object_patch(Sides { last, wanted, live }, of).into()
}

fn object_patch(sides: Sides, of: Option<&Type>) -> Fields {
    let dropped = sides.last.entries().filter(|(name, last)| last.is_set() && sides.wanted.get(name).is_none());
    let dropped = dropped.filter(|(name, _)| sides.live.get(name).is_some());
    let mut patch: Fields = dropped.map(|(name, _)| (name.clone(), Value::Null)).collect();
    for (name, wanted) in sides.wanted.entries() {
        let sides = Sides { last: &sides.last[name], wanted, live: &sides.live[name] };
        let field = of.and_then(|message| message.field(name));
        let strategy = field.map_or("", |field| field.patch_strategy);
        match (wanted, sides.live, field) {
            (Value::Object(_), Value::Object(_), _) if strategy != "replace" => {
                let changes = nested_patch(sides, field);
                patch.extend((!changes.is_empty()).then(|| (name.clone(), changes.into())));
            }
            (Value::Array(_), Value::Array(_), Some(field)) if strategy.contains("merge") => {
                patch.extend(list_patch(sides, field));
            }
            _ if wanted != sides.live => drop(patch.insert(name.clone(), wanted.clone())),
            _ => {}
        }
    }
    patch
}

/// Where only one of several fields may be set, as in a volume, the patch clears those that the manifest lacks.
fn nested_patch(sides: Sides, field: Option<&Field>) -> Fields {
    let mut patch = object_patch(sides, field.filter(|field| field.shape != Shape::Map).and_then(Field::struct_type));
    if field.is_some_and(|field| field.patch_strategy.contains("retainKeys")) {
        let kept: Vec<_> = sides.wanted.entries().filter(|(_, value)| value.is_set()).map(|(name, _)| name).collect();
        let has_others = sides.live.entries().any(|(name, _)| sides.wanted[name].is_null());
        if !kept.is_empty() && (has_others || !patch.is_empty()) {
            patch.insert("$retainKeys".into(), json!(kept));
        }
    }
    patch
}

/// An item's merge key, and how many items before it have the same.
type Identity<'a> = (&'a Value, usize);

fn identified<'a>(list: &'a Value, merge_key: &str) -> Vec<(Identity<'a>, &'a Value)> {
    let mut counts = HashMap::new();
    let identify = |item: &'a Value| {
        let key = if merge_key.is_empty() { item } else { &item[merge_key] };
        ((key, *counts.entry(key).and_modify(|count| *count += 1).or_default()), item)
    };
    list.items().iter().map(identify).collect()
}

/// The list's part of its parent's patch.
fn list_patch(sides: Sides, field: &Field) -> Fields {
    let name = field.name;
    let merge_key = field.patch_merge_key;
    let [last, wanted, live] = [sides.last, sides.wanted, sides.live].map(|list| identified(list, merge_key));
    let [in_last, in_wanted, in_live] =
        [&last, &wanted, &live].map(|items| items.iter().copied().collect::<HashMap<_, _>>());
    let keyed = |key: &Value| if merge_key.is_empty() { key.clone() } else { json!({merge_key: key}) };

    let changed = wanted.iter().filter_map(|&(id, wanted)| {
        let Some(&live) = in_live.get(&id) else { return Some(wanted.clone()) };
        let mut changes =
            nested_patch(Sides { last: in_last.get(&id).unwrap_or(&&Value::Null), wanted, live }, Some(field));
        (!changes.is_empty()).then(|| {
            changes.insert(merge_key.into(), id.0.clone());
            changes.into()
        })
    });
    let mut changed: Vec<Value> = changed.collect();
    let dropped = last.iter().filter(|(id, _)| in_live.contains_key(id) && !in_wanted.contains_key(id));
    let mut dropped: Vec<_> = dropped.map(|(id, _)| keyed(id.0)).collect();
    let is_in_order =
        live.iter().map(|(id, _)| id).filter(|id| in_wanted.contains_key(id)).eq(wanted.iter().map(|(id, _)| id));
    let mut patch = Fields::new();
    if changed.is_empty() && dropped.is_empty() && is_in_order {
        return patch;
    }
    if merge_key.is_empty() {
        patch.insert(format!("$deleteFromPrimitiveList/{name}"), dropped.into());
    } else if wanted.iter().chain(&live).any(|&((key, earlier), _)| earlier > 0 || key.is_null()) {
        // A patch cannot tell port 53/TCP from 53/UDP, so it gives the whole list.
        let own: HashSet<_> = last.iter().chain(&wanted).map(|(id, _)| id.0).collect();
        let items = wanted.iter().chain(live.iter().filter(|(id, _)| !own.contains(id.0)));
        patch.insert(name.into(), items.map(|&(_, item)| item.clone()).chain([json!({"$patch": "replace"})]).collect());
        return patch;
    } else {
        dropped.iter_mut().for_each(|item| item.set("$patch", "delete"));
        changed.append(&mut dropped);
    }
    patch.insert(format!("$setElementOrder/{name}"), wanted.iter().map(|(id, _)| keyed(id.0)).collect());
    patch.insert(name.into(), changed.into());
    patch
}
