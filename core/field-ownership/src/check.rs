//! Whether an applied configuration, or a stored object, has its schema's shape.

use std::collections::BTreeSet;

use muster_model::quote;
use serde_json::Value;

use crate::{
    MAX_MESSAGE_BYTES,
    schema::{Form, Schema, item_of},
    step::Step,
};

/// Kubernetes' words for all that is wrong.
pub fn check(config: &Value, schema: &dyn Schema) -> Result<(), String> {
    Check::default().run(config, schema)
}

/// The same for an object that other writes have made, which may give several items of a list one key.
pub fn check_written(object: &Value, schema: &dyn Schema) -> Result<(), String> {
    if !schema.may_not_fit() {
        return Ok(());
    }
    Check { allows_repeats: true, ..Check::default() }.run(object, schema)
}

#[derive(Default)]
struct Check<'a> {
    allows_repeats: bool,
    /// It is spelled out only for an error.
    path: Vec<Place<'a>>,
    errors: Vec<String>,
    bytes: usize,
}

enum Place<'a> {
    Field(&'a str),
    Index(usize),
    Item(Step),
}

impl Place<'_> {
    fn shown(&self) -> String {
        match self {
            Self::Field(name) => format!(".{name}"),
            Self::Index(index) => format!("[{index}]"),
            Self::Item(step) => step.shown(),
        }
    }
}

impl<'a> Check<'a> {
    fn run(mut self, value: &'a Value, schema: &dyn Schema) -> Result<(), String> {
        self.value(value, schema);
        match self.errors.as_slice() {
            [] => Ok(()),
            [only] => Err(only.clone()),
            several => Err(format!("errors:\n  {}", several.join("\n  "))),
        }
    }

    fn fail(&mut self, why: &str) {
        if self.bytes < MAX_MESSAGE_BYTES {
            let path: String = self.path.iter().map(Place::shown).collect();
            self.bytes += path.len() + why.len();
            self.errors.push(format!("{path}: {why}"));
        }
    }

    fn at(&mut self, place: Place<'a>, check: impl FnOnce(&mut Self)) {
        self.path.push(place);
        check(self);
        self.path.pop();
    }

    fn value(&mut self, value: &'a Value, schema: &dyn Schema) {
        match (schema.form(), value) {
            (_, Value::Null)
            | (Form::String | Form::Scalar | Form::Any, Value::String(_))
            | (Form::Number | Form::Scalar | Form::Any, Value::Number(_))
            | (Form::Boolean | Form::Scalar | Form::Any, Value::Bool(_)) => {}
            (Form::Map | Form::AtomicMap | Form::Any, Value::Object(fields)) => {
                for (name, field) in fields {
                    self.at(Place::Field(name), |check| match schema.declared(name).or_else(|| schema.element()) {
                        Some(schema) => check.value(field, schema),
                        None => check.fail("field not declared in schema"),
                    });
                }
            }
            (Form::AtomicList | Form::Any, Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.at(Place::Index(index), |check| check.value(item, item_of(schema)));
                }
            }
            (Form::KeyedList | Form::Set, Value::Array(items)) => self.items(items, schema),
            (form, found) => self.fail(&mismatch(form, found)),
        }
    }

    fn items(&mut self, items: &'a [Value], list: &dyn Schema) {
        let step_of = Step::for_items(list);
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            let step = step_of(item);
            if let Some(why) = why_not_identified(item, &step, list) {
                return self.fail(&format!("element {index}: {why}"));
            }
            if !self.allows_repeats && !seen.insert(step.clone()) {
                self.fail(&format!("duplicate entries for key {}", step.shown()));
            }
            self.at(Place::Item(step), |check| check.value(item, item_of(list)));
        }
    }
}

fn why_not_identified(item: &Value, step: &Step, list: &dyn Schema) -> Option<String> {
    let how: String = match (list.form(), item) {
        (Form::Set, Value::Array(_)) => return Some("not supported: associative list with lists as elements".into()),
        (Form::Set, Value::Null) => "without keys has an element that's an explicit null".into(),
        (Form::Set, Value::Object(_)) => "without keys has an element that's a map type".into(),
        (Form::Set, _) => return None,
        (_, Value::Null) => "with keys may not have a null element".into(),
        (_, Value::Object(_)) if !step.is_keyless() => return None,
        (_, Value::Object(_)) => {
            let keys = list.keys().into_iter().map(quote).collect::<Vec<_>>().join(" ");
            format!(
                "with keys has an element that omits all key fields [{keys}] \
                 (and doesn't have default values for any key fields)"
            )
        }
        _ => "with keys may not have non-map elements".into(),
    };
    Some(format!("associative list {how}"))
}

/// Kubernetes prints the value in Go's syntax; this prints it as JSON.
fn mismatch(form: Form, found: &Value) -> String {
    let expected = match form {
        Form::String => "string",
        Form::Number if found.is_string() => return "expected numeric (int or float), got string".into(),
        Form::Number => "numeric (int or float)",
        Form::Boolean => "boolean",
        Form::Scalar | Form::Any => "any scalar",
        Form::Map | Form::AtomicMap => "map",
        Form::KeyedList | Form::Set | Form::AtomicList => "list",
    };
    format!("expected {expected}, got {found}")
}
