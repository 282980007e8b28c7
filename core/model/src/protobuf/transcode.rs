//! Writes JSON text straight from the wire, guided by the field table.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{
    DecodeError, MAX_JSON_BYTES,
    wire::{self, Message, Wire},
};
use crate::{
    Time,
    schema::{Field, MAX_DEPTH, Shape, Type, ValueType, Wrapper, Zero, table},
};

type Outcome = Result<(), DecodeError>;
/// An object's `apiVersion` and `kind`, which protobuf keeps outside it.
type Stamp<'a> = (&'a str, &'a str);

const UNSTAMPED: Stamp = ("", "");
const ZEROS: [&[u8]; 6] = [b"\"\"", b"0", b"false", b"null", b"[]", b"{}"];

#[derive(Default)]
pub struct Transcoder {
    out: Vec<u8>,
    depth: usize,
}

impl Transcoder {
    pub fn run(of: &Type, message: Message, stamp: Stamp) -> Result<Vec<u8>, DecodeError> {
        let mut transcoder = Self::default();
        transcoder.nested(b"{}", |this| this.members(of, message, stamp))?;
        Ok(transcoder.out)
    }

    fn nested(&mut self, [open, close]: &[u8; 2], inside: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(DecodeError::TooDeep);
        }
        self.out.push(*open);
        inside(self)?;
        self.out.push(*close);
        self.depth -= 1;
        self.check_size()
    }

    fn check_size(&self) -> Outcome {
        if self.out.len() > MAX_JSON_BYTES { Err(DecodeError::TooLarge) } else { Ok(()) }
    }

    fn scalar(&mut self, value: impl Serialize) -> Outcome {
        serde_json::to_writer(&mut self.out, &value).map_err(|_| DecodeError::NotJson)?;
        self.check_size()
    }

    fn comma(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    fn key(&mut self, name: &str) -> Outcome {
        self.comma();
        self.scalar(name)?;
        self.out.push(b':');
        Ok(())
    }

    fn members(&mut self, of: &Type, message: Message, stamp: Stamp) -> Outcome {
        for field in of.declared() {
            match field.struct_type().filter(|_| field.inline) {
                Some(_) if field.number == 0 => self.type_meta(stamp)?,
                Some(inner) => self.members(inner, Message::new(message.bytes(field.number)?)?, UNSTAMPED)?,
                None => self.member(field, message)?,
            }
        }
        Ok(())
    }

    fn type_meta(&mut self, (api_version, kind): Stamp) -> Outcome {
        for (name, value) in [("kind", kind), ("apiVersion", api_version)] {
            if !value.is_empty() {
                self.key(name)?;
                self.scalar(value)?;
            }
        }
        Ok(())
    }

    fn member(&mut self, field: &Field, message: Message) -> Outcome {
        let is_absent = message.all(field.number).next().is_none();
        if is_absent && matches!(field.zero, Zero::Omit | Zero::Keep) {
            return Ok(());
        }
        let member_start = self.out.len();
        self.key(field.name)?;
        if is_absent && field.zero == Zero::Null {
            return self.scalar(());
        }
        let value_start = self.out.len();
        self.field(field, message)?;
        if field.zero == Zero::Omit && ZEROS.contains(&&self.out[value_start..]) {
            self.out.truncate(member_start);
        }
        Ok(())
    }

    fn field(&mut self, field: &Field, message: Message) -> Outcome {
        let of = field.value_type();
        match field.shape {
            Shape::Single => self.value(of, message.last(field.number), UNSTAMPED),
            Shape::List => {
                let stamp = if field.stamped { stamp_of(field.type_name) } else { UNSTAMPED };
                self.nested(b"[]", |this| message.all(field.number).try_for_each(|item| this.items(of, item, stamp)))
            }
            Shape::Map => self.nested(b"{}", |this| this.entries(of, message.all(field.number))),
        }
    }

    /// One record of a list: one item, or several integers packed together.
    fn items(&mut self, of: ValueType, record: Wire, stamp: Stamp) -> Outcome {
        let (ValueType::Int32 | ValueType::Int64, Wire::Bytes(mut packed)) = (of, record) else {
            self.comma();
            return self.value(of, Some(record), stamp);
        };
        while !packed.is_empty() {
            self.items(of, Wire::Varint(wire::varint(&mut packed).ok_or(DecodeError::Malformed)?), stamp)?;
        }
        Ok(())
    }

    fn entries<'a>(&mut self, of: ValueType, records: impl Iterator<Item = Wire<'a>>) -> Outcome {
        let mut entries = BTreeMap::new();
        for record in records {
            let entry = Message::new(wire::bytes(Some(record))?)?;
            entries.insert(entry.bytes(1)?, entry);
        }
        entries.into_iter().try_for_each(|(key, entry)| {
            self.key(&String::from_utf8_lossy(key))?;
            self.value(of, entry.last(2), UNSTAMPED)
        })
    }

    /// `None` gives the type's zero value.
    fn value(&mut self, of: ValueType, value: Option<Wire>, stamp: Stamp) -> Outcome {
        match of {
            ValueType::String => self.scalar(String::from_utf8_lossy(wire::bytes(value)?)),
            ValueType::Bytes => self.scalar(BASE64_STANDARD.encode(wire::bytes(value)?)),
            ValueType::Bool => self.scalar(wire::integer(value)? != 0),
            // Go keeps the low half of an oversized int32 too.
            ValueType::Int32 => self.scalar(wire::integer(value)? as i32),
            ValueType::Int64 => self.scalar(wire::integer(value)?),
            ValueType::Double => self.double(wire::double(value)?),
            ValueType::Message(of) => {
                let message = Message::new(wire::bytes(value)?)?;
                match of.wrapper {
                    Some(wrapper) => self.wrapped(of, wrapper, message),
                    None => self.nested(b"{}", |this| this.members(of, message, stamp)),
                }
            }
        }
    }

    /// Go writes a whole number without a fraction.
    fn double(&mut self, number: f64) -> Outcome {
        match number {
            _ if !number.is_finite() => Err(DecodeError::NotJson),
            _ if number.fract() == 0.0 && number.abs() < 1e18 => self.scalar(number as i64),
            _ => self.scalar(number),
        }
    }

    fn wrapped(&mut self, of: &Type, wrapper: Wrapper, message: Message) -> Outcome {
        let has = |number| message.last(number).is_some();
        let part = match wrapper {
            Wrapper::Time | Wrapper::MicroTime if message.is_empty() => return self.scalar(()),
            Wrapper::Time => return self.scalar(Time::from_seconds(message.integer(1)?)),
            Wrapper::MicroTime => {
                let micros = Time::from_seconds(message.integer(1)?).micros() + message.integer(2)? / 1000;
                return self.scalar(Time::from_micros(micros).to_micro_string());
            }
            Wrapper::Duration => return self.scalar(go_duration(message.integer(1)?)),
            Wrapper::Json => return self.embedded_json(message.bytes(1)?),
            Wrapper::Quantity if message.bytes(1)?.is_empty() => return self.scalar("0"),
            Wrapper::IntOrString if message.integer(1)? == 1 => 2,
            Wrapper::IntOrString => 1,
            Wrapper::SchemaOrList | Wrapper::SchemaOrBool if has(2) => 1,
            Wrapper::SchemaOrList if !has(1) => return self.scalar(()),
            Wrapper::Quantity | Wrapper::List | Wrapper::SchemaOrList | Wrapper::SchemaOrBool => 0,
        };
        self.field(&of.declared()[part], message)
    }

    fn embedded_json(&mut self, text: &[u8]) -> Outcome {
        match text {
            [] => self.scalar(()),
            _ => self.scalar(serde_json::from_slice::<&RawValue>(text).map_err(|_| DecodeError::NotJson)?),
        }
    }
}

fn stamp_of(type_name: &str) -> Stamp<'static> {
    let listed = table().kinds().find(|&(_, name)| name == type_name);
    listed.and_then(|(kind, _)| kind.rsplit_once('/')).unwrap_or(UNSTAMPED)
}

/// Such as `1h0m0.5s` or `250ms`.
pub(super) fn go_duration(nanos: i64) -> String {
    const SECOND: u64 = 1_000_000_000;
    let decimal = |count: u64, digits: u32| {
        let unit = 10_u64.pow(digits);
        let width = digits as usize;
        format!("{}.{:0width$}", count / unit, count % unit).trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let sign = if nanos < 0 { "-" } else { "" };
    let size = nanos.unsigned_abs();
    let minutes = size / (60 * SECOND);
    let seconds = decimal(size % (60 * SECOND), 9);
    match (size, minutes) {
        (1..1_000, _) => format!("{sign}{size}ns"),
        (1_000..1_000_000, _) => format!("{sign}{}µs", decimal(size, 3)),
        (1_000_000..SECOND, _) => format!("{sign}{}ms", decimal(size, 6)),
        (_, 0) => format!("{sign}{seconds}s"),
        (_, 1..60) => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
