//! JSON as `google.protobuf.Struct`, which grpcurl shows and takes as plain JSON.

use prost_types::{ListValue, Struct, value::Kind};
use serde_json::Value;

/// Doubles are exact integers up to here.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

/// Anything but a JSON object gives an empty Struct.
pub fn to_struct(object: Value) -> Struct {
    let Value::Object(fields) = object else { return Struct::default() };
    Struct { fields: fields.into_iter().map(|(name, value)| (name, to_value(value))).collect() }
}

pub fn to_value(value: Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        Value::String(text) => Kind::StringValue(text),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(to_value).collect() }),
        Value::Object(_) => Kind::StructValue(to_struct(value)),
    };
    prost_types::Value { kind: Some(kind) }
}

pub fn from_struct(object: Struct) -> Value {
    object.fields.into_iter().map(|(name, value)| (name, from_value(value))).collect()
}

pub fn from_value(value: prost_types::Value) -> Value {
    match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() <= MAX_EXACT => (number as i64).into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(from_value).collect(),
        Some(Kind::StructValue(object)) => from_struct(object),
    }
}
