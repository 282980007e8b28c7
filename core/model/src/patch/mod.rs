//! The three kinds of patch. Each may leave its target half patched when it fails, so patch a copy.

mod json;
mod merge;
mod strategic;

pub use json::{MAX_COPIED_BYTES, MAX_OPERATIONS, json};
pub use merge::merge;
use serde_json::Value;
pub use strategic::strategic;

use crate::{Reason, Status, schema::sort_of};

/// The most steps that one patch may take. Only a patch that goes over the same large list again and again gets here.
pub const MAX_STEPS: usize = 64_000_000;

/// Keeps the time that a patch takes in proportion to its size.
#[derive(Default)]
struct Steps(usize);

impl Steps {
    fn take(&mut self, steps: usize) -> Result<(), Status> {
        self.0 += steps;
        if self.0 > MAX_STEPS {
            return Err(too_large(format!("the patch takes more than {MAX_STEPS} steps; send it in parts")));
        }
        Ok(())
    }
}

fn too_large(why: String) -> Status {
    Status::new(Reason::RequestEntityTooLarge, format!("Request entity too large: {why}"))
}

fn cannot_unmarshal(found: &Value, go_type: &str) -> String {
    format!("json: cannot unmarshal {} into Go value of type {go_type}", sort_of(found))
}

fn undecodable(found: &Value, go_type: &str) -> Status {
    Status::bad_request(format!("error decoding patch: {}", cannot_unmarshal(found, go_type)))
}

const GO_MAP: &str = "map[string]interface {}";

/// Removes the fields that are `null`, at every level.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
