//! Lays an applied configuration over the live object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    schema::{Form, Schema, field_of, item_of},
    step::Step,
};

pub fn merge(live: &mut Value, config: &Value, schema: &dyn Schema) {
    match (schema.form(), live, config) {
        (Form::Map | Form::Any, Value::Object(fields), Value::Object(applied)) => {
            for (name, value) in applied {
                merge(fields.entry(name).or_insert(Value::Null), value, field_of(schema, name));
            }
        }
        (Form::KeyedList | Form::Set, Value::Array(items), Value::Array(applied)) => {
            *items = merge_items(std::mem::take(items), applied, schema);
        }
        // `null` claims none of the parts, so it takes none away.
        (Form::Map | Form::Any, Value::Object(fields), Value::Null) if !fields.is_empty() => {}
        (Form::KeyedList | Form::Set, Value::Array(items), Value::Null) if !items.is_empty() => {}
        (_, live, config) => *live = config.clone(),
    }
}

/// The applied items come in their own order. Each is preceded by the items of others that stood before the next
/// item that both lists have: [A, X, B] with [A, N, B] applied gives A, X, N, B.
fn merge_items(live: Vec<Value>, applied: &[Value], list: &dyn Schema) -> Vec<Value> {
    let step_of = Step::for_items(list);
    let applied_steps: Vec<_> = applied.iter().map(&step_of).collect();
    let is_applied: BTreeSet<_> = applied_steps.iter().collect();
    // A shared item has its place, and its value unless its key is repeated.
    let (mut shared, mut others) = (BTreeMap::<Step, (usize, Value)>::new(), Vec::new());
    for (place, item) in live.into_iter().enumerate() {
        let step = step_of(&item);
        if is_applied.contains(&step) {
            shared.entry(step).and_modify(|(_, first)| *first = Value::Null).or_insert((place, item));
        } else {
            others.push((place, item));
        }
    }
    let shared_places: Vec<_> = applied_steps.iter().filter_map(|step| Some(shared.get(step)?.0)).collect();
    let mut shared_places = shared_places.into_iter().peekable();
    let mut others = others.into_iter().peekable();
    let mut merged = Vec::new();
    let mut passed = 0;
    for (step, config) in applied_steps.iter().zip(applied) {
        // Once the two orders disagree, all remaining items of others come at once.
        let until = shared_places.peek().copied().filter(|&place| place >= passed).unwrap_or(usize::MAX);
        passed = until;
        merged.extend(std::iter::from_fn(|| others.next_if(|&(place, _)| place < until)).map(|(_, item)| item));
        let mut item = Value::Null;
        if let Some((_, live)) = shared.remove(step) {
            item = live;
            shared_places.next();
        }
        merge(&mut item, config, item_of(list));
        merged.push(item);
    }
    merged.extend(others.map(|(_, item)| item));
    merged
}
