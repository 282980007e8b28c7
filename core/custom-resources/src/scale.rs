//! The fields of a custom resource that its `scale` subresource shows.

use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde_json::Value;

/// Each is a path such as `.spec.replicas`, or empty if the version has no such field.
#[derive(Debug)]
pub struct ScaleFields {
    wanted: String,
    present: String,
    selector: String,
}

impl ScaleFields {
    pub fn of_version(version: &Value) -> Self {
        let path = |name: &str| version["subresources"]["scale"][name].str().to_owned();
        Self {
            wanted: path("specReplicasPath"),
            present: path("statusReplicasPath"),
            selector: path("labelSelectorPath"),
        }
    }

    pub fn validate_spec(&self, object: &Value, errors: &mut Errors) {
        validate_count(object, &self.wanted, errors);
    }

    pub fn validate_status(&self, object: &Value, errors: &mut Errors) {
        validate_count(object, &self.present, errors);
        if let Err(why) = find(object, &self.selector, "string", Value::as_str) {
            errors.invalid(Path::new(&self.selector), "", &why);
        }
    }

    /// Whether the object says how many replicas it wants.
    pub fn has_wanted(&self, object: &Value) -> bool {
        find(object, &self.wanted, "int64", Value::as_i64) != Ok(None)
    }
}

fn validate_count(object: &Value, path: &str, errors: &mut Errors) {
    let at = Path::new(path);
    match find(object, path, "int64", Value::as_i64) {
        Ok(Some(count)) if count < 0 => errors.invalid(at, count, "should be a non-negative integer"),
        Ok(Some(count)) if count > i32::MAX.into() => {
            errors.invalid(at, count, &format!("should be less than or equal to {}", i32::MAX))
        }
        Ok(_) => {}
        Err(why) => errors.invalid(at, 0, &why),
    }
}

/// The value at a path, if there is one. It must be of the given Go type, and all on the way to it must be objects.
fn find<'a, T>(
    object: &'a Value,
    path: &str,
    go_type: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let Some(names) = path.strip_prefix('.') else { return Ok(None) };
    let mut value = object;
    let mut walked = String::new();
    for name in names.split('.') {
        walked.extend([".", name]);
        value = match value {
            Value::Object(fields) if fields.contains_key(name) => &fields[name],
            Value::Object(_) | Value::Null => return Ok(None),
            other => return Err(mismatch(&walked, other, "map[string]interface{}")),
        };
    }
    read(value).map(Some).ok_or_else(|| mismatch(path, value, go_type))
}

fn mismatch(path: &str, value: &Value, expected: &str) -> String {
    let found = match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int64",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    };
    format!("{path} accessor error: {} is of the type {found}, expected {expected}", in_go(value))
}

/// As Go's `%v` prints it.
fn in_go(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => crate::schema::shown_number(number),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(in_go).collect::<Vec<_>>().join(" ")),
        Value::Object(fields) => {
            let entries: Vec<_> = fields.iter().map(|(name, field)| format!("{name}:{}", in_go(field))).collect();
            format!("map[{}]", entries.join(" "))
        }
    }
}
