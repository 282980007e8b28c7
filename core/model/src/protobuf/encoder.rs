//! The way back from JSON, which gives the bytes that Go does. The JSON must be conformed to its type.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, value::RawValue};

use super::MAGIC;
use crate::{
    Json, Time,
    schema::{Field, Shape, Type, ValueType, Wrapper, Zero, table},
};

/// An object or a list, in its envelope. `None` if the text is not of a built-in kind.
pub fn from_json(json: &[u8]) -> Option<Vec<u8>> {
    // Parsed JSON takes many times the room of its text, so a list's items are parsed one at a time.
    let mut members: BTreeMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
    let items = members.remove("items");
    let parsed = members.into_iter().map(|(name, text)| Some((name, parse(text)?)));
    let object: Value = parsed.collect::<Option<_>>()?;
    let api_version = object["apiVersion"].str();
    let kind = object["kind"].str();
    let of = table().kind(if api_version.is_empty() { "v1" } else { api_version }, kind)?;

    let mut body = message(of, &object);
    if let Some((items, field)) = items.zip(of.field("items")) {
        for item in serde_json::from_str::<Vec<&RawValue>>(items.get()).ok()? {
            body.extend(value(field.number, field.value_type(), &parse(item)?));
        }
    }
    Some(envelope(api_version, kind, &body))
}

/// One event of a watch, which has no envelope, though its object does.
pub fn event_from_json(json: &[u8]) -> Option<Vec<u8>> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
    let kind = parse(members.get("type")?)?;
    let object = from_json(members.get("object")?.get().as_bytes())?;
    Some([record(1, kind.str().as_bytes()), record(2, &record(1, &object))].concat())
}

fn parse(text: &RawValue) -> Option<Value> {
    serde_json::from_str(text.get()).ok()
}

pub fn envelope(api_version: &str, kind: &str, object: &[u8]) -> Vec<u8> {
    let type_meta = [record(1, api_version.as_bytes()), record(2, kind.as_bytes())].concat();
    [MAGIC.to_vec(), record(1, &type_meta), record(2, object), record(3, b""), record(4, b"")].concat()
}

pub fn record(number: u32, bytes: &[u8]) -> Vec<u8> {
    [&varint(u64::from(number) << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

pub fn integer(number: u32, value: i64) -> Vec<u8> {
    [varint(u64::from(number) << 3), varint(value.cast_unsigned())].concat()
}

fn varint(value: u64) -> Vec<u8> {
    match value {
        0..0x80 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], varint(value >> 7)].concat(),
    }
}

fn message(of: &Type, object: &Value) -> Vec<u8> {
    let mut fields: Vec<_> = of.declared().iter().filter(|field| field.number != 0).collect();
    fields.sort_by_key(|field| field.number);
    let written = fields.into_iter().flat_map(|declared| {
        let part = if declared.inline { object } else { &object[declared.name] };
        let is_pointer = matches!(declared.zero, Zero::Keep | Zero::Null) || declared.type_name == "bytes";
        if part.is_null() && is_pointer && !declared.inline { Vec::new() } else { field(declared, part) }
    });
    written.collect()
}

fn field(field: &Field, part: &Value) -> Vec<u8> {
    let number = field.number;
    let of = field.value_type();
    let entry = |(key, item): (&String, _)| record(number, &[record(1, key.as_bytes()), value(2, of, item)].concat());
    match field.shape {
        Shape::Single => value(number, of, part),
        Shape::List => part.items().iter().flat_map(|item| value(number, of, item)).collect(),
        Shape::Map => part.entries().flat_map(entry).collect(),
    }
}

fn value(number: u32, of: ValueType, value: &Value) -> Vec<u8> {
    match of {
        ValueType::String => record(number, value.str().as_bytes()),
        ValueType::Bytes => record(number, &BASE64_STANDARD.decode(value.str()).unwrap_or_default()),
        ValueType::Bool => integer(number, value.is_true().into()),
        ValueType::Int32 | ValueType::Int64 => integer(number, value.int()),
        ValueType::Double => {
            [varint(u64::from(number) << 3 | 1), value.as_f64().unwrap_or(0.0).to_le_bytes().to_vec()].concat()
        }
        ValueType::Message(of) => {
            record(number, &of.wrapper.map_or_else(|| message(of, value), |wrapper| wrapped(of, wrapper, value)))
        }
    }
}

fn wrapped(of: &Type, wrapper: Wrapper, value: &Value) -> Vec<u8> {
    match wrapper {
        Wrapper::Quantity => record(1, value.as_str().unwrap_or("0").as_bytes()),
        Wrapper::IntOrString => {
            [integer(1, value.is_string().into()), integer(2, value.int()), record(3, value.str().as_bytes())].concat()
        }
        _ if value.is_null() => Vec::new(),
        Wrapper::Time | Wrapper::MicroTime => {
            let time: Time = value.str().parse().unwrap_or_default();
            [integer(1, time.seconds()), integer(2, time.micros().rem_euclid(1_000_000) * 1000)].concat()
        }
        Wrapper::Duration => integer(1, crate::time::parse_duration(value.str()).map_or(0, |it| it.as_nanos() as i64)),
        Wrapper::Json => record(1, value.to_string().as_bytes()),
        Wrapper::SchemaOrList if value.is_array() => field(&of.declared()[1], value),
        Wrapper::SchemaOrBool if value.is_object() => [integer(1, 1), field(&of.declared()[1], value)].concat(),
        Wrapper::List | Wrapper::SchemaOrList | Wrapper::SchemaOrBool => field(&of.declared()[0], value),
    }
}
