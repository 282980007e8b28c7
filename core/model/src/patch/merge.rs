//! JSON merge patch (RFC 7386).

use serde_json::Value;

use super::{GO_MAP, drop_nulls, undecodable};
use crate::Status;

/// Merges objects, removes the fields that the patch sets to `null`, and replaces all else.
pub fn merge(target: &mut Value, patch: Value) -> Result<(), Status> {
    match patch {
        Value::Object(_) => merge_value(target, patch),
        Value::Null => return Err(Status::bad_request("Invalid JSON Patch")),
        other => return Err(undecodable(&other, GO_MAP)),
    }
    Ok(())
}

fn merge_value(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(changes)) => {
            for (name, change) in changes {
                match change {
                    Value::Null => drop(fields.remove(&name)),
                    change => merge_value(fields.entry(name).or_insert(Value::Null), change),
                }
            }
        }
        (target, mut patch) => {
            drop_nulls(&mut patch);
            *target = patch;
        }
    }
}
