//! Strategic merge patch: a merge patch in which the field table says which lists merge, and by which key.

mod failure;
mod list;

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{GO_MAP, Steps, cannot_unmarshal, drop_nulls};
use crate::{
    Status,
    schema::{Field, Shape, Type},
};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ELEMENT_ORDER: &str = "$setElementOrder";
const DELETE_FROM_PRIMITIVE_LIST: &str = "$deleteFromPrimitiveList";

type Fields = Map<String, Value>;

/// Merges `patch` into `target`, an object of the type `of`, and obeys the patch's `$` directives.
pub fn strategic(target: &mut Value, patch: Value, of: &Type) -> Result<(), Status> {
    match (target, patch) {
        (_, Value::Null) => Ok(()),
        (Value::Object(fields), Value::Object(patch)) => {
            merge_object(fields, patch, Of::Struct(of), &mut Steps::default())
        }
        (_, Value::Object(_)) => Err(Status::bad_request("invalid JSON document")),
        (_, other) => Err(Status::bad_request(cannot_unmarshal(&other, GO_MAP))),
    }
}

/// What the field table knows of an object.
#[derive(Clone, Copy)]
enum Of<'a> {
    Struct(&'a Type),
    Map(&'a Type),
    Unknown,
}

impl<'a> Of<'a> {
    fn field(self, name: &str) -> Option<&'a Field> {
        match self {
            Self::Struct(message) => message.field(name),
            Self::Map(_) | Self::Unknown => None,
        }
    }

    /// What the named field is, or each of its items if it is a list.
    fn child(self, name: &str) -> Self {
        match (self, self.field(name).and_then(|field| Some((field.shape, field.struct_type()?)))) {
            (Self::Map(message), _) | (_, Some((Shape::Single | Shape::List, message))) => Self::Struct(message),
            (_, Some((Shape::Map, message))) => Self::Map(message),
            (_, None) => Self::Unknown,
        }
    }
}

fn merge_object(target: &mut Fields, mut patch: Fields, of: Of, steps: &mut Steps) -> Result<(), Status> {
    if let Some(directive) = patch.get(PATCH) {
        match directive.as_str() {
            Some("replace") => drop(patch.remove(PATCH)),
            Some("delete") => patch.clear(),
            _ => return Err(failure::unknown_directive(&patch)),
        }
        *target = patch;
        return Ok(());
    }
    if let Some(kept) = patch.remove(RETAIN_KEYS) {
        retain_keys(target, &patch, &kept)?;
    }
    let deletions = take_directives(&mut patch, DELETE_FROM_PRIMITIVE_LIST, "primitive list")?;
    for (name, order) in take_directives(&mut patch, SET_ELEMENT_ORDER, "setElementOrder list")? {
        let changes = patch.remove(&name);
        list::merge_in_order(target, &name, changes, &order, of, steps)?;
    }
    for (name, change) in patch {
        merge_field(target, name, change, of, steps)?;
    }
    for (name, unwanted) in deletions {
        if let (Some(Value::Array(items)), Value::Array(unwanted)) = (target.get_mut(&name), unwanted) {
            list::delete_scalars(items, &unwanted, steps)?;
        }
    }
    Ok(())
}

fn merge_field(target: &mut Fields, name: String, change: Value, of: Of, steps: &mut Steps) -> Result<(), Status> {
    let is_replaced_whole = of.field(&name).is_some_and(|field| field.patch_strategy == "replace");
    match (target.get_mut(&name), change) {
        (Some(Value::Object(fields)), Value::Object(patch)) if is_replaced_whole => *fields = patch,
        (Some(Value::Object(fields)), Value::Object(patch)) => merge_object(fields, patch, of.child(&name), steps)?,
        (Some(Value::Array(items)), Value::Array(patch)) => list::merge(items, patch, &name, of, steps)?,
        (_, mut value) => {
            drop_nulls(&mut value);
            if drop_directives(&mut value) && !value.is_null() {
                target.insert(name, value);
            } else {
                target.remove(&name);
            }
        }
    }
    Ok(())
}

/// In a value with nothing to merge into, drops every object that holds `$patch`. False if that is the value itself.
fn drop_directives(value: &mut Value) -> bool {
    match value {
        Value::Object(fields) if fields.contains_key(PATCH) => return false,
        Value::Object(fields) => fields.retain(|_, field| drop_directives(field)),
        Value::Array(items) => items.retain_mut(drop_directives),
        _ => {}
    }
    true
}

fn retain_keys(target: &mut Fields, patch: &Fields, kept: &Value) -> Result<(), Status> {
    let malformed = || failure::malformed("retainKeys");
    let kept: BTreeSet<_> = kept.as_array().ok_or_else(malformed)?.iter().filter_map(Value::as_str).collect();
    let is_directive = |name: &str| name.starts_with(SET_ELEMENT_ORDER) || name.starts_with(DELETE_FROM_PRIMITIVE_LIST);
    if patch.iter().any(|(name, value)| !value.is_null() && !is_directive(name) && !kept.contains(name.as_str())) {
        return Err(malformed());
    }
    target.retain(|name, _| kept.contains(name.as_str()));
    Ok(())
}

/// Removes each `PREFIX/NAME` from the patch, and gives the names with their values.
fn take_directives(patch: &mut Fields, prefix: &str, title: &str) -> Result<Vec<(String, Value)>, Status> {
    let mut found = Vec::new();
    patch.retain(|key, value| {
        let Some(rest) = key.strip_prefix(prefix) else { return true };
        found.push(rest.strip_prefix('/').map(|name| (name.to_owned(), value.take())));
        false
    });
    found.into_iter().collect::<Option<_>>().ok_or_else(|| failure::malformed(title))
}
