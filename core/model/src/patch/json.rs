//! JSON patch (RFC 6902) as Kubernetes reads it: an index may count from the end, and a missing field reads as
//! `null` to `test`, `copy` and `replace`.

use std::borrow::Cow;

use serde_json::Value;

use super::{Steps, too_large, undecodable};
use crate::{
    Json, Reason, Status, quote,
    schema::{MAX_DEPTH, MAX_VALUES, count_values},
};

pub const MAX_OPERATIONS: usize = 10_000;
/// How much JSON text the `copy` operations of one patch may add. A value counts as at least 20 bytes.
pub const MAX_COPIED_BYTES: usize = 3 << 20;

/// Carries out a list of operations in order.
pub fn json(target: &mut Value, patch: Value) -> Result<(), Status> {
    let operations = match patch {
        Value::Array(operations) => operations,
        Value::Null => Vec::new(),
        other => return Err(undecodable(&other, "[]handlers.jsonPatchOp")),
    };
    if let Some(other) = operations.iter().find(|operation| !operation.is_object() && !operation.is_null()) {
        return Err(undecodable(other, "handlers.jsonPatchOp"));
    }
    if operations.len() > MAX_OPERATIONS {
        let got = operations.len();
        return Err(too_large(format!(
            "The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {got}"
        )));
    }
    let mut document = Document { root: target, steps: Steps::default(), copied_bytes: 0 };
    operations.into_iter().try_for_each(|operation| document.perform(operation))
}

struct Document<'a> {
    root: &'a mut Value,
    steps: Steps,
    copied_bytes: usize,
}

impl Document<'_> {
    fn perform(&mut self, mut operation: Value) -> Result<(), Status> {
        let value = operation.unset("value");
        let pointer = |name| operation[name].as_str().ok_or_else(|| rejected(format!("an operation has no {name}")));
        let path = pointer("path")?;
        match operation["op"].str() {
            "add" => {
                self.check_depth(path, &value)?;
                self.add(path, value)
            }
            "remove" => self.remove(path).map(drop),
            "replace" => {
                self.check_depth(path, &value)?;
                self.replace(path, value)
            }
            "move" => {
                let moved = self.remove(pointer("from")?)?;
                self.check_depth(path, &moved)?;
                self.add(path, moved)
            }
            "copy" => {
                let copy = self.copy(pointer("from")?)?;
                self.check_depth(path, &copy)?;
                self.add(path, copy)
            }
            "test" if *self.get(path)? == value => Ok(()),
            "test" => Err(rejected(format!("the test of {} failed", quote(path)))),
            other => Err(rejected(format!("there is no operation {}", quote(other)))),
        }
    }

    fn get(&mut self, path: &str) -> Result<&Value, Status> {
        if path.is_empty() {
            return Ok(self.root);
        }
        match parent(self.root, path)? {
            (Value::Array(items), last) => Ok(&items[index(&last, items.len(), path)?]),
            (object, last) => Ok(object.get(&*last).unwrap_or(&Value::Null)),
        }
    }

    fn add(&mut self, path: &str, value: Value) -> Result<(), Status> {
        match parent(self.root, path)? {
            (Value::Array(items), last) => {
                let at = if last == "-" { items.len() } else { index(&last, items.len() + 1, path)? };
                self.steps.take(items.len() - at)?;
                items.insert(at, value);
            }
            (object, last) => drop(object.fields_mut().insert(last.into_owned(), value)),
        }
        Ok(())
    }

    fn remove(&mut self, path: &str) -> Result<Value, Status> {
        match parent(self.root, path)? {
            (Value::Array(items), last) => {
                let at = index(&last, items.len(), path)?;
                self.steps.take(items.len() - at)?;
                Ok(items.remove(at))
            }
            (object, last) => object.fields_mut().remove(&*last).ok_or_else(|| missing(path)),
        }
    }

    fn replace(&mut self, path: &str, value: Value) -> Result<(), Status> {
        if path.is_empty() && (value.is_object() || value.is_array()) {
            *self.root = value;
            return Ok(());
        }
        match parent(self.root, path)? {
            (Value::Array(items), last) => {
                let at = index(&last, items.len(), path)?;
                items[at] = value;
            }
            (object, last) => drop(object.fields_mut().insert(last.into_owned(), value)),
        }
        Ok(())
    }

    fn copy(&mut self, from: &str) -> Result<Value, Status> {
        let copy = self.get(from)?.clone();
        let text = copy.to_string();
        self.copied_bytes += text.len().max(count_values(text.as_bytes()) * (MAX_COPIED_BYTES / MAX_VALUES));
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(rejected(format!("the copies add up to more than the limit of {MAX_COPIED_BYTES} bytes")));
        }
        Ok(copy)
    }

    fn check_depth(&mut self, path: &str, value: &Value) -> Result<(), Status> {
        let mut values = 0;
        if path.matches('/').count() + depth(value, &mut values) > MAX_DEPTH {
            return Err(rejected(format!("nesting is deeper than the limit of {MAX_DEPTH} levels")));
        }
        self.steps.take(values)
    }
}

fn depth(value: &Value, values: &mut usize) -> usize {
    *values += 1;
    match value {
        Value::Array(items) => 1 + items.iter().map(|item| depth(item, values)).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(|field| depth(field, values)).max().unwrap_or(0),
        _ => 0,
    }
}

/// The object or list that holds the value at `path`, and the last part of the path.
fn parent<'v, 'p>(root: &'v mut Value, path: &'p str) -> Result<(&'v mut Value, Cow<'p, str>), Status> {
    let (parents, last) = path.rsplit_once('/').ok_or_else(|| missing(path))?;
    let parent = parents.split('/').skip(1).try_fold(root, |value, part| match value {
        Value::Array(items) => index(part, items.len(), path).map(|at| &mut items[at]),
        other => other.get_mut(&*unescape(part)).ok_or_else(|| missing(path)),
    })?;
    if parent.is_object() || parent.is_array() { Ok((parent, unescape(last))) } else { Err(missing(path)) }
}

fn unescape(part: &str) -> Cow<'_, str> {
    if part.contains('~') { part.replace("~1", "/").replace("~0", "~").into() } else { part.into() }
}

/// One of `0..len`.
fn index(part: &str, len: usize, path: &str) -> Result<usize, Status> {
    let at = part.parse::<isize>().ok().and_then(|at| usize::try_from(at).ok().or_else(|| len.checked_add_signed(at)));
    at.filter(|&at| at < len).ok_or_else(|| missing(path))
}

fn missing(path: &str) -> Status {
    rejected(format!("the path {} does not exist", quote(path)))
}

/// Kubernetes' message ends before the cause.
fn rejected(why: String) -> Status {
    let message = format!("the server rejected our request due to an error in our request: {why}");
    Status { details: Some(Box::default()), ..Status::new(Reason::Invalid, message) }
}
