//! `google.protobuf.Any`, which stands for the value of the well-known message whose bytes it holds.

use muster_model::{
    protobuf::wire::{Message, Wire},
    schema::MAX_DEPTH,
};

use super::messages::{self, PACKAGE};
use crate::{
    Fault,
    cost::Budget,
    value::{Map, Outcome, Val},
};

pub fn unpack<'a>(type_url: &str, bytes: &[u8], budget: &Budget) -> Outcome<'a> {
    Decoder { budget, depth: 0 }.packed(type_url, bytes)
}

fn unusable() -> Fault {
    Fault::new("unsupported conversion to ref.Val: (*dynamicpb.Message)")
}

/// As in Go, a record of another wire type counts as an unknown field.
fn delimited(message: Message<'_>, number: u32) -> impl Iterator<Item = &[u8]> {
    message.all(number).filter_map(|record| if let Wire::Bytes(bytes) = record { Some(bytes) } else { None })
}

fn bytes_of(message: Message<'_>, number: u32) -> &[u8] {
    delimited(message, number).last().unwrap_or_default()
}

fn varint_of(message: Message, number: u32) -> u64 {
    let found = message.all(number).filter_map(|record| if let Wire::Varint(it) = record { Some(it) } else { None });
    found.last().unwrap_or(0)
}

fn text_of(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| unusable())
}

struct Decoder<'b> {
    budget: &'b Budget,
    depth: usize,
}

impl Decoder<'_> {
    fn packed<'a>(&self, type_url: &str, bytes: &[u8]) -> Outcome<'a> {
        let name = type_url.rsplit('/').next().and_then(|name| name.strip_prefix(PACKAGE));
        self.decode(name.ok_or_else(unusable)?, bytes)
    }

    fn decode<'a>(&self, name: &str, bytes: &[u8]) -> Outcome<'a> {
        if self.depth > MAX_DEPTH {
            return Err(Fault::new(format!("a message is nested more than {MAX_DEPTH} levels deep")));
        }
        self.budget.allocate_values(1)?;
        self.budget.allocate_bytes(bytes.len())?;
        let inner = Self { budget: self.budget, depth: self.depth + 1 };
        let message = Message::new(bytes).map_err(|_| unusable())?;
        let whole = varint_of(message, 1);
        Ok(match name {
            "BoolValue" => Val::Bool(whole != 0),
            "Int32Value" => Val::Int((whole as i32).into()),
            "Int64Value" => Val::Int(whole.cast_signed()),
            "UInt32Value" => Val::Uint((whole as u32).into()),
            "UInt64Value" => Val::Uint(whole),
            "DoubleValue" | "FloatValue" => {
                let numbers = message.all(1).filter_map(|record| match (name, record) {
                    ("DoubleValue", Wire::Fixed64(bits)) => Some(f64::from_bits(bits)),
                    ("FloatValue", Wire::Fixed32(bits)) => Some(f32::from_bits(bits).into()),
                    _ => None,
                });
                Val::Double(numbers.last().unwrap_or(0.0))
            }
            "BytesValue" => Val::Bytes(bytes_of(message, 1).into()),
            "StringValue" => Val::text(text_of(bytes_of(message, 1))?),
            "Duration" | "Timestamp" => {
                let nanos = varint_of(message, 2) as i32;
                let fields = [("seconds", Val::Int(whole.cast_signed())), ("nanos", Val::Int(nanos.into()))];
                messages::build(&format!("{PACKAGE}{name}"), &fields, self.budget)?
            }
            "Any" => inner.packed(text_of(bytes_of(message, 1))?, bytes_of(message, 2))?,
            "Empty" => Val::Empty,
            "Value" => inner.json_value(message)?,
            "ListValue" => {
                Val::list(delimited(message, 1).map(|item| inner.decode("Value", item)).collect::<Result<_, _>>()?)
            }
            "Struct" => inner.json_object(message)?,
            _ => return Err(unusable()),
        })
    }

    /// Of the fields of a `Value`, the last one counts.
    fn json_value<'a>(&self, message: Message) -> Outcome<'a> {
        let mut value = Val::Null;
        for record in message.records() {
            value = match record {
                (1, Wire::Varint(_)) => Val::Null,
                (2, Wire::Fixed64(bits)) => Val::Double(f64::from_bits(bits)),
                (3, Wire::Bytes(text)) => Val::text(text_of(text)?),
                (4, Wire::Varint(flag)) => Val::Bool(flag != 0),
                (5, Wire::Bytes(object)) => self.decode("Struct", object)?,
                (6, Wire::Bytes(list)) => self.decode("ListValue", list)?,
                _ => continue,
            };
        }
        Ok(value)
    }

    fn json_object<'a>(&self, message: Message) -> Outcome<'a> {
        let mut object = Map::new();
        for entry in delimited(message, 1) {
            let entry = Message::new(entry).map_err(|_| unusable())?;
            let key = Val::text(text_of(bytes_of(entry, 1))?);
            object.set(key, Some(self.decode("Value", bytes_of(entry, 2))?), self.budget)?;
        }
        Ok(Val::Map(object))
    }
}
