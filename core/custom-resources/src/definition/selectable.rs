//! `selectableFields`: the fields of a custom resource that a field selector may name.

use std::collections::BTreeSet;

use muster_kinds::check::{self, Field};
use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde_json::Value;

const MOST: usize = 8;
const DELIMITERS: [char; 3] = ['.', '[', ']'];

pub fn validate(fields: &Value, schema: &Value, at: Path, errors: &mut Errors) {
    let mut count = 0;
    check::run_at(fields, at, errors, |fields| count = validate_paths(fields, schema));
    if count > MOST {
        errors.too_many(at, count, MOST);
    }
}

/// Gives the number of different fields.
fn validate_paths(fields: Field, schema: &Value) -> usize {
    let mut seen = BTreeSet::new();
    for field in fields.each() {
        let path = field.at("jsonPath");
        if !path.need() {
            continue;
        }
        let found = match schema_at(schema, path.str()) {
            Ok(found) => found,
            Err(why) => {
                path.invalid(&format!("is an invalid path: {why}"));
                continue;
            }
        };
        if path.str().split('.').nth(1) == Some("metadata") {
            path.invalid("must not point to fields in metadata");
        }
        if !matches!(found["type"].str(), "string" | "boolean" | "integer") {
            path.invalid(
                "must point to a field of type string, boolean or integer. \
                 Enum string fields and strings with formats are allowed.",
            );
        }
        path.unique(&mut seen);
    }
    seen.len()
}

fn schema_at<'a>(mut schema: &'a Value, mut path: &str) -> Result<&'a Value, String> {
    while let Some(token) = next_token(&mut path) {
        match token {
            "." => {}
            "[" => return Err("array notation is not allowed".into()),
            other => return Err(format!("expected [ or . but got: {other}")),
        }
        let name = next_token(&mut path).ok_or("unexpected end of JSON path")?;
        let properties = &schema["properties"];
        schema = if properties.is_set() { &properties[name] } else { &schema["additionalProperties"] };
        if schema.is_null() {
            return Err("does not refer to a valid field".into());
        }
    }
    Ok(schema)
}

/// Takes a delimiter, or the text up to one.
fn next_token<'a>(path: &mut &'a str) -> Option<&'a str> {
    let end = path.find(DELIMITERS).map_or(path.len(), |place| place.max(1));
    let (token, rest) = path.split_at(end);
    *path = rest;
    (!token.is_empty()).then_some(token)
}
