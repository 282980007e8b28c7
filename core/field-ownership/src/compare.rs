//! Which fields differ between two states of an object.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    schema::{Schema, field_of, item_of},
    set::FieldSet,
    step::Step,
    walk::{by_key, granular_fields, granular_items},
};

#[derive(Default)]
pub struct Difference {
    /// Added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

impl Difference {
    pub fn between(old: &Value, new: &Value, schema: &dyn Schema) -> Self {
        compare(Some(old), Some(new), schema)
    }

    fn put(&mut self, step: Step, beneath: Self) {
        if !beneath.removed.is_empty() {
            self.removed.put(step.clone(), beneath.removed);
        }
        self.changed.put(step, beneath.changed);
    }
}

fn compare(old: Option<&Value>, new: Option<&Value>, schema: &dyn Schema) -> Difference {
    let mut difference = Difference::default();
    if old == new {
        return difference;
    }
    let none = Map::new();
    let [old_fields, new_fields] =
        [old, new].map(|side| side.and_then(|it| granular_fields(it, schema)).unwrap_or(&none));
    for name in old_fields.keys().chain(new_fields.keys().filter(|name| !old_fields.contains_key(*name))) {
        difference.put(Step::field(name), compare(old_fields.get(name), new_fields.get(name), field_of(schema, name)));
    }
    let [old_items, new_items] = [old, new].map(|side| side.and_then(|it| granular_items(it, schema)).unwrap_or(&[]));
    compare_items(old_items, new_items, schema, &mut difference);

    let has_parts = !(old_fields.is_empty() && new_fields.is_empty() && old_items.is_empty() && new_items.is_empty());
    let is_whole = |value: &Value| {
        !value.is_null() && granular_fields(value, schema).is_none() && granular_items(value, schema).is_none()
    };
    match (old, new) {
        (_, None) => difference.removed.is_member = true,
        (None, _) => difference.changed.is_member = true,
        (Some(old), Some(new)) if (is_whole(old) || is_whole(new)) && is_equivalent(old, new) => {}
        (Some(old), Some(new)) => difference.changed.is_member = !has_parts || is_whole(old) || is_whole(new),
    }
    difference
}

/// Equality in which 1 and 1.0 are the same.
fn is_equivalent(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Number(old), Value::Number(new)) if old.is_f64() || new.is_f64() => old.as_f64() == new.as_f64(),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_equivalent(old, new))
        }
        (Value::Object(old), Value::Object(new)) => {
            let is_kept = |(name, old): (&String, &Value)| new.get(name).is_some_and(|new| is_equivalent(old, new));
            old.len() == new.len() && old.iter().all(is_kept)
        }
        _ => old == new,
    }
}

fn compare_items(old: &[Value], new: &[Value], list: &dyn Schema, difference: &mut Difference) {
    if old.is_empty() && new.is_empty() {
        return;
    }
    let mut pairs: BTreeMap<_, _> =
        by_key(old, list).into_iter().map(|(step, old)| (step, (old, Vec::new()))).collect();
    for (step, new) in by_key(new, list) {
        pairs.entry(step).or_default().1 = new;
    }
    for (step, (old, new)) in pairs.into_iter().filter(|(_, (old, new))| old != new) {
        let [old_item, new_item] = [&old, &new].map(|items| if let [only] = items[..] { Some(only) } else { None });
        let mut beneath = compare(old_item, new_item, item_of(list));
        beneath.changed.is_member |= new.len() > 1;
        beneath.removed.is_member |= old.len() > 1 && new.len() <= 1;
        difference.put(step, beneath);
    }
}
