//! From a value to the set of its fields, and back.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    schema::{Form, Schema, field_of, item_of},
    set::FieldSet,
    step::Step,
};

/// The value's fields, if they can have different owners.
pub fn granular_fields<'a>(value: &'a Value, schema: &dyn Schema) -> Option<&'a Map<String, Value>> {
    value.as_object().filter(|_| matches!(schema.form(), Form::Map | Form::Any))
}

/// The value's items, if they can have different owners.
pub fn granular_items<'a>(value: &'a Value, schema: &dyn Schema) -> Option<&'a [Value]> {
    value.as_array().map(Vec::as_slice).filter(|_| matches!(schema.form(), Form::KeyedList | Form::Set))
}

/// An ordinary write may give several items one key, as with a variable that is set twice. They count as one field.
pub fn by_key<'a>(items: &'a [Value], list: &dyn Schema) -> BTreeMap<Step, Vec<&'a Value>> {
    let (step_of, mut grouped) = (Step::for_items(list), BTreeMap::<_, Vec<_>>::new());
    for item in items {
        grouped.entry(step_of(item)).or_default().push(item);
    }
    grouped
}

/// The fields that applying `value` claims.
pub fn fields_of(value: &Value, schema: &dyn Schema) -> FieldSet {
    let mut set = FieldSet::default();
    if let Some(fields) = granular_fields(value, schema) {
        for (name, field) in fields {
            let mut child = fields_of(field, field_of(schema, name));
            // A declared object is only the way to its fields, unless it has none.
            child.is_member |= schema.declared(name).is_none() || field.as_object().is_some_and(Map::is_empty);
            set.put(Step::field(name), child);
        }
    } else if let Some(items) = granular_items(value, schema) {
        for (step, items) in by_key(items, schema) {
            let mut child = if let [item] = items[..] { fields_of(item, item_of(schema)) } else { FieldSet::default() };
            child.is_member = true;
            set.put(step, child);
        }
    } else {
        set.is_member = true;
    }
    set
}

/// Removes the members of `unwanted`. As in Kubernetes, an object or list that this empties becomes `null`.
pub fn remove(value: &mut Value, unwanted: &FieldSet, schema: &dyn Schema) {
    let keeps = |step: Step, part: &mut Value, schema: &dyn Schema| match unwanted.child(&step) {
        Some(beneath) if beneath.is_member => false,
        Some(beneath) => {
            remove(part, beneath, schema);
            true
        }
        None => true,
    };
    let is_emptied = match value {
        Value::Object(fields) => {
            fields.retain(|name, field| keeps(Step::field(name), field, field_of(schema, name)));
            fields.is_empty()
        }
        Value::Array(items) => {
            let step_of = Step::for_items(schema);
            items.retain_mut(|item| keeps(step_of(item), item, item_of(schema)));
            items.is_empty()
        }
        _ => false,
    };
    if is_emptied {
        *value = Value::Null;
    }
}
