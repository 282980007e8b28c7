//! Canonical JSON text: fields in Kubernetes' order, and the keys of maps sorted.

use serde_json::{Map, Value};

use super::{Shape, Type};

/// Appends `value` to `out`. Fields that the type lacks come last.
pub fn encode(value: &Value, message: &Type, out: &mut Vec<u8>) {
    let Value::Object(fields) = value else { return encode_untyped(value, out) };
    let mut ordered: Vec<_> =
        fields.iter().map(|(name, value)| (message.position(name).unwrap_or(usize::MAX), name, value)).collect();
    ordered.sort_unstable_by_key(|&(position, name, _)| (position, name));
    sequence(b"{}", ordered, out, |(position, name, value), out| {
        key(name, out);
        let Some((inner, shape)) =
            message.fields.get(position).and_then(|field| Some((field.struct_type()?, field.shape)))
        else {
            return encode_untyped(value, out);
        };
        match (shape, value) {
            (Shape::List, Value::Array(items)) => sequence(b"[]", items, out, |item, out| encode(item, inner, out)),
            (Shape::Map, Value::Object(entries)) => sorted_map(entries, out, |entry, out| encode(entry, inner, out)),
            _ => encode(value, inner, out),
        }
    });
}

/// Appends `value` with all keys sorted, whatever order `serde_json` keeps them in.
pub fn encode_untyped(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Object(entries) => sorted_map(entries, out, encode_untyped),
        Value::Array(items) => sequence(b"[]", items, out, encode_untyped),
        // Writing to a vector cannot fail.
        scalar => drop(serde_json::to_writer(out, scalar)),
    }
}

fn sorted_map(entries: &Map<String, Value>, out: &mut Vec<u8>, each: impl Fn(&Value, &mut Vec<u8>)) {
    let mut ordered: Vec<_> = entries.iter().collect();
    ordered.sort_unstable_by_key(|&(name, _)| name);
    sequence(b"{}", ordered, out, |(name, value), out| {
        key(name, out);
        each(value, out);
    });
}

fn key(name: &str, out: &mut Vec<u8>) {
    drop(serde_json::to_writer(&mut *out, name));
    out.push(b':');
}

fn sequence<T>(
    brackets: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    each: impl Fn(T, &mut Vec<u8>),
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
