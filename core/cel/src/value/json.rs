//! Reads JSON as values: a custom resource by its schema, and the objects of an admission request without one.

use base64::{
    DecodeError, Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use muster_model::{formats, time::Layout};
use serde_json::Value;

use super::{List, Map, Outcome, Text, Val};
use crate::{Fault, Shape};

/// Kubernetes validates the format `byte` with the standard alphabet, but decodes it for a rule with the one for URLs.
/// So a value with `+` or `/` in it passes its schema, and fails any rule that reads it.
const BYTE_FORMAT: GeneralPurpose =
    GeneralPurpose::new(&alphabet::URL_SAFE, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

impl<'a> Val<'a> {
    /// JSON without a schema, in which every object is a map.
    pub fn plain(json: &'a Value) -> Self {
        match json {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => match number.as_i64() {
                Some(whole) => Self::Int(whole),
                None => Self::Double(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => Self::Text(Text::Borrowed(text)),
            Value::Array(items) => Self::List(List::of_json(items, None)),
            Value::Object(fields) => Self::Map(Map::Json(fields, None)),
        }
    }

    /// Fails if the JSON does not fit the schema, which can happen to a value that was stored under an earlier one.
    pub fn typed(json: &'a Value, schema: &'a dyn Shape) -> Outcome<'a> {
        match (schema.kind(), json) {
            ("dyn", _) => Ok(Self::plain(json)),
            (_, Value::Null) if schema.is_nullable() => Ok(Self::Null),
            (_, Value::Null) => Err(Fault::new("invalid data, got null for schema with nullable=false")),
            ("", _) => Ok(Self::Untyped(json)),
            ("boolean", Value::Bool(_)) | ("int-or-string", Value::String(_)) => Ok(Self::plain(json)),
            ("integer" | "int-or-string", Value::Number(number)) if number.is_i64() => Ok(Self::plain(json)),
            ("number", Value::Number(number)) => Ok(Self::Double(number.as_f64().unwrap_or_default())),
            ("string", Value::String(text)) => Self::formatted(text, schema.format()).map_err(Fault::Error),
            ("array", Value::Array(items)) => Ok(Self::List(List::of_json(items, Some(schema)))),
            ("object", Value::Object(fields)) => Ok(Self::Map(Map::Json(fields, Some(schema)))),
            (kind, _) => Err(Fault::new(format!("invalid data, expected {}", expectation(kind, json)))),
        }
    }

    fn formatted(text: &'a str, format: &str) -> Result<Self, String> {
        let invalid = |why: &dyn std::fmt::Display| format!("Invalid {format} formatted string {text}: {why}");
        match format {
            "duration" => formats::parse_duration(text)
                .map(Self::Duration)
                .ok_or_else(|| format!("Invalid duration {text}: unable to parse {text} as duration")),
            "date" => Layout::Date.parse(text).map(Self::Timestamp).map_err(|why| invalid(&why)),
            "date-time" => formats::parse_date_time(text).map(Self::Timestamp).map_err(|why| invalid(&why)),
            "byte" => match BYTE_FORMAT.decode(text.replace(['\r', '\n'], "")) {
                Ok(bytes) => Ok(Self::Bytes(bytes.into())),
                Err(why) => {
                    let at = if let DecodeError::InvalidByte(at, _) = why { at } else { text.len() / 4 * 4 };
                    Err(invalid(&format_args!("illegal base64 data at input byte {at}")))
                }
            },
            _ => Ok(Self::Text(Text::Borrowed(text))),
        }
    }
}

fn expectation(kind: &str, json: &Value) -> String {
    let found = match json {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int64",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    };
    match kind {
        "int-or-string" => "XIntOrString value to be either a string or integer".to_owned(),
        "object" => "a map for the provided schema with type=object".to_owned(),
        "array" => "an array for the provided schema with type=array".to_owned(),
        "number" => format!("float, got {found}"),
        "integer" => format!("int, got {found}"),
        "boolean" => format!("bool, got {found}"),
        _ => format!("{kind}, got {found}"),
    }
}
