//! Canonical JSON text: fields in Kubernetes' order, and the keys of maps sorted.

use serde_json::{Map, Value};

use super::{Field, Shape, Type};

/// Appends `value` to `out`. Fields that the type lacks come last.
pub fn encode(value: &Value, message: &Type, out: &mut Vec<u8>) {
    encode_struct(value, message, &mut Vec::with_capacity(64), out);
}

/// Appends the value of one field.
pub(super) fn encode_field(value: &Value, field: Option<&Field>, out: &mut Vec<u8>) {
    encode_as(value, field, &mut Vec::new(), out);
}

/// The fields of all the enclosing objects, with their positions, so that one allocation serves the whole value.
type Pending<'a> = Vec<(usize, &'a str, &'a Value)>;

fn encode_struct<'a>(value: &'a Value, message: &Type, pending: &mut Pending<'a>, out: &mut Vec<u8>) {
    let Value::Object(fields) = value else { return encode_untyped(value, out) };
    let start = pending.len();
    pending.extend(fields.iter().map(|(name, value)| (message.position(name).unwrap_or(usize::MAX), &**name, value)));
    pending[start..].sort_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| left.1.cmp(right.1)));
    sequence(b"{}", start..pending.len(), out, |at, out| {
        let (position, name, value) = pending[at];
        key(name, out);
        encode_as(value, message.fields.get(position), pending, out);
    });
    pending.truncate(start);
}

fn encode_as<'a>(value: &'a Value, field: Option<&Field>, pending: &mut Pending<'a>, out: &mut Vec<u8>) {
    let typed = field.and_then(|field| Some((field.struct_type()?, field.shape)));
    let Some((inner, shape)) = typed else { return encode_untyped(value, out) };
    let mut each = |value, out: &mut Vec<u8>| encode_struct(value, inner, pending, out);
    match (shape, value) {
        (Shape::List, Value::Array(items)) => sequence(b"[]", items, out, each),
        (Shape::Map, Value::Object(entries)) => sorted_map(entries, out, each),
        _ => each(value, out),
    }
}

/// Appends `value` with all keys sorted, whatever order `serde_json` keeps them in.
pub fn encode_untyped(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::String(plain) => text(plain, out),
        Value::Object(entries) => sorted_map(entries, out, encode_untyped),
        Value::Array(items) => sequence(b"[]", items, out, encode_untyped),
        // Writing to a vector cannot fail.
        scalar => drop(serde_json::to_writer(out, scalar)),
    }
}

fn sorted_map<'a>(entries: &'a Map<String, Value>, out: &mut Vec<u8>, mut each: impl FnMut(&'a Value, &mut Vec<u8>)) {
    let entry = |(name, value): (&String, &'a Value), out: &mut Vec<u8>| {
        key(name, out);
        each(value, out);
    };
    if entries.keys().is_sorted() {
        return sequence(b"{}", entries, out, entry);
    }
    let mut ordered: Vec<_> = entries.iter().collect();
    ordered.sort_unstable_by_key(|&(name, _)| name);
    sequence(b"{}", ordered, out, entry);
}

fn key(name: &str, out: &mut Vec<u8>) {
    text(name, out);
    out.push(b':');
}

fn text(text: &str, out: &mut Vec<u8>) {
    // Without an early exit this compiles to vector instructions, and nearly all text needs no escape.
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        return drop(serde_json::to_writer(out, text));
    }
    out.reserve(text.len() + 3);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

fn sequence<T>(
    brackets: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut each: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        each(item, out);
    }
    out.push(brackets[1]);
}
