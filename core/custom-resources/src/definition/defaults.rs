//! Whether a schema's defaults are values that the schema itself would take.

use muster_cel::Budget;
use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde_json::{Value, json};

use crate::{
    Schema,
    schema::{MAX_OBJECT_COST, Malformed},
};

/// The innermost resource above a schema.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    resource: &'a Schema,
    /// Makes an object of that resource which has nothing but a value in the schema's place.
    wrap: &'a dyn Fn(Value) -> Value,
    /// Whether the schema is within the resource's `apiVersion`, `kind` or `metadata`.
    is_in_meta: bool,
    /// What the rules on all of the definition's defaults may still cost.
    budget: &'a Budget,
}

pub fn validate(root: &Schema, at: Path, errors: &mut Errors) {
    // The defaults share the budget of one object. Each is run twice, and Kubernetes counts only one of the runs.
    let budget = &Budget::new(2 * MAX_OBJECT_COST);
    validate_within(root, at, Surroundings { resource: root, wrap: &|value| value, is_in_meta: false, budget }, errors);
}

/// Kubernetes does not look beneath `additionalProperties`.
fn validate_within(schema: &Schema, at: Path, around: Surroundings, errors: &mut Errors) {
    let around = match schema.is_resource {
        true => Surroundings { resource: schema, wrap: &|value| value, is_in_meta: false, ..around },
        false => around,
    };
    if let Some(default) = &schema.default {
        validate_default(schema, default.clone(), at.child("default"), around, errors);
    }
    if let Some(item) = schema.item() {
        let wrap = &|value| (around.wrap)(json!([value]));
        validate_within(item, at.child("items"), Surroundings { wrap, ..around }, errors);
    }
    let properties = at.child("properties");
    for (name, field) in &schema.properties {
        let wrap = &|value| (around.wrap)(json!({name: value}));
        let is_meta = schema.is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata");
        let around = Surroundings { wrap, is_in_meta: around.is_in_meta || is_meta, ..around };
        validate_within(field, properties.key(name), around, errors);
    }
}

/// Each step is taken only if those before it found nothing.
fn validate_default(schema: &Schema, mut default: Value, at: Path, around: Surroundings, errors: &mut Errors) {
    if !around.is_in_meta {
        let mut unknown = Vec::new();
        schema.prune(&mut default.clone(), &mut unknown);
        if !unknown.is_empty() {
            errors.invalid(at, &default, "must not have unknown fields");
        }
    }
    let before = errors.len();
    if around.is_in_meta {
        if let Err(why) = check_as_metadata(&default, around) {
            errors.invalid(at, &default, &format!("must result in valid metadata: {why}"));
        }
    } else if let Err(mismatch) = schema.conform_resources(&mut default, at, Malformed::Refused, &mut Vec::new()) {
        let message = mismatch.message.strip_prefix(&format!("{}: ", mismatch.path)).unwrap_or(&mismatch.message);
        errors.add("FieldValueInvalid", Path::new(&mismatch.path), message, None, "");
    } else {
        schema.validate_resources(&default, at, errors);
    }
    if errors.len() == before {
        schema.validate_default(&default, at, errors);
    }
    // A default must pass the rules both when it stays and when it is new.
    for old in [Some(&default), None] {
        if errors.len() == before {
            schema.run_rules_on_default(&default, old, at, around.budget, errors);
        }
    }
}

fn check_as_metadata(default: &Value, around: Surroundings) -> Result<(), String> {
    let mut object = (around.wrap)(default.clone());
    object.set_default("apiVersion", "validation/v1");
    object.set_default("kind", "Validation");
    let conformed = around.resource.conform_resources(&mut object, Path::ROOT, Malformed::Refused, &mut Vec::new());
    conformed.map_err(|mismatch| mismatch.message)?;
    let mut found = Errors::default();
    around.resource.validate_resources(&object, Path::ROOT, &mut found);
    if found.is_empty() { Ok(()) } else { Err(found.to_string()) }
}
