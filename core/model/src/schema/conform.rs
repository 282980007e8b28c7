//! Gives an object the form it would have after a round trip through Kubernetes' Go types.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::{Field, Shape, Type, ValueType, Wrapper, Zero};
use crate::{Quantity, Time, field::Path, quantity};

/// The paths of fields that the type does not have.
pub type Unknown = Vec<String>;

/// Kubernetes stops counting here.
const MAX_UNKNOWN: usize = 100;
/// Go's zero time, which it writes as `null`.
const ZERO_TIME_SECONDS: i64 = -62_135_596_800;

/// A value that its field cannot hold.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Mismatch {
    /// Such as `spec.containers[0].ports`.
    pub path: String,
    pub message: String,
}

/// Checks types, drops unknown fields and zero values, adds the fields that are always there,
/// and makes quantities, times and bytes canonical. Afterwards every value has its field's type.
pub fn conform(object: &mut Value, message: &Type) -> Result<Unknown, Mismatch> {
    let mut walk = Walk { unknown: Vec::new() };
    match object {
        Value::Object(fields) => walk.fields(fields, message, Path::ROOT)?,
        other => {
            let message =
                format!("json: cannot unmarshal {} into Go value of type {}", sort_of(other), go_name(message));
            return Err(Mismatch { path: String::new(), message });
        }
    }
    Ok(walk.unknown)
}

struct Walk {
    unknown: Unknown,
}

/// Where a value stands, for the words of an error.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: Path<'a>,
    parent: &'a Type,
}

impl Walk {
    fn fields(&mut self, fields: &mut Map<String, Value>, message: &Type, path: Path) -> Result<(), Mismatch> {
        let mut dropped = Vec::new();
        let mut ever_present = 0;
        for (name, value) in fields.iter_mut() {
            let place = Place { path: path.child(name), parent: message };
            let Some(field) = message.field(name) else {
                if self.unknown.len() < MAX_UNKNOWN {
                    self.unknown.push(place.path.to_string());
                }
                dropped.push(name.clone());
                continue;
            };
            if !value.is_null() {
                self.field(value, field, place)?;
            }
            match field.zero {
                Zero::Omit if is_zero(value, field) && !stays_when_empty(value, place.path) => {
                    dropped.push(name.clone())
                }
                Zero::Keep if value.is_null() => dropped.push(name.clone()),
                Zero::Omit | Zero::Keep => {}
                Zero::Always | Zero::Null => {
                    ever_present += 1;
                    if value.is_null() {
                        *value = unset(field);
                    }
                }
            }
        }
        for name in dropped {
            fields.remove(&name);
        }
        if ever_present < message.ever_present.len() {
            add_ever_present(fields, message);
        }
        Ok(())
    }

    fn field(&mut self, value: &mut Value, field: &Field, place: Place) -> Result<(), Mismatch> {
        let of = field.value_type();
        match (field.shape, value) {
            (Shape::Single, value) => self.single(value, of, place),
            (Shape::List, Value::Array(items)) => items
                .iter_mut()
                .enumerate()
                .try_for_each(|(index, item)| self.element(item, of, Place { path: place.path.index(index), ..place })),
            (Shape::Map, Value::Object(entries)) => entries
                .iter_mut()
                .try_for_each(|(key, entry)| self.element(entry, of, Place { path: place.path.key(key), ..place })),
            (Shape::List, other) => Err(wrong_type(other, &format!("[]{}", go_type(of)), place)),
            (Shape::Map, other) => Err(wrong_type(other, &format!("map[string]{}", go_type(of)), place)),
        }
    }

    fn element(&mut self, value: &mut Value, of: ValueType, place: Place) -> Result<(), Mismatch> {
        if value.is_null() {
            *value = zero_of(of);
            return Ok(());
        }
        self.single(value, of, place)
    }

    fn single(&mut self, value: &mut Value, of: ValueType, place: Place) -> Result<(), Mismatch> {
        match (of, &mut *value) {
            (ValueType::String, Value::String(_))
            | (ValueType::Bool, Value::Bool(_))
            | (ValueType::Double, Value::Number(_)) => Ok(()),
            (ValueType::Int32, Value::Number(number)) if number.as_i64().is_some_and(fits_int32) => Ok(()),
            (ValueType::Int64, Value::Number(number)) if number.is_i64() => Ok(()),
            (ValueType::Bytes, Value::String(text)) => canonical_base64(text).map_err(|why| mismatch(why, place)),
            (ValueType::Message(message @ Type { wrapper: Some(wrapper), .. }), _) => {
                self.wrapped(value, message, *wrapper, place)
            }
            (ValueType::Message(message), Value::Object(fields)) => self.fields(fields, message, place.path),
            _ => Err(wrong_type(value, &go_type(of), place)),
        }
    }

    fn wrapped(&mut self, value: &mut Value, message: &Type, wrapper: Wrapper, place: Place) -> Result<(), Mismatch> {
        match (wrapper, &*value) {
            (Wrapper::Time | Wrapper::MicroTime, Value::String(text)) => {
                let time = if wrapper == Wrapper::MicroTime { Time::from_micro_str(text) } else { text.parse() };
                let time = time.map_err(|why| mismatch(why, place))?;
                if time.seconds() == ZERO_TIME_SECONDS {
                    *value = Value::Null;
                } else if wrapper == Wrapper::MicroTime {
                    *value = time.to_micro_string().into();
                } else if text.len() != "2006-01-02T15:04:05Z".len() {
                    *value = time.into();
                }
                Ok(())
            }
            (Wrapper::Quantity, _) => {
                let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
                let quantity: Quantity = text.parse().map_err(|why| mismatch(why, place))?;
                *value = if quantity::keeps_spelling(&text) { text.into() } else { quantity.into() };
                Ok(())
            }
            (Wrapper::IntOrString | Wrapper::Duration, Value::String(_))
            | (Wrapper::SchemaOrBool, Value::Bool(_))
            | (Wrapper::Json, _) => Ok(()),
            (Wrapper::IntOrString, _) => self.single(value, ValueType::Int32, place),
            (Wrapper::Time | Wrapper::MicroTime | Wrapper::Duration, _) => Err(wrong_type(value, "string", place)),
            (Wrapper::List | Wrapper::SchemaOrList | Wrapper::SchemaOrBool, _) => {
                let is_second =
                    wrapper == Wrapper::SchemaOrBool || (wrapper == Wrapper::SchemaOrList && value.is_array());
                self.field(value, &message.declared()[usize::from(is_second)], place)
            }
        }
    }
}

fn fits_int32(number: i64) -> bool {
    i32::try_from(number).is_ok()
}

/// Go skips line breaks, which `base64` without `-w0` leaves in Secrets.
fn canonical_base64(text: &mut String) -> Result<(), String> {
    use base64::{
        DecodeError::{InvalidByte, InvalidLastSymbol},
        alphabet::STANDARD,
        engine::{GeneralPurpose, general_purpose::PAD},
    };
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&STANDARD, PAD.with_decode_allow_trailing_bits(true));

    text.retain(|character| !matches!(character, '\r' | '\n'));
    let bytes = LENIENT.decode(&*text).map_err(|error| {
        let at = match error {
            InvalidByte(offset, _) | InvalidLastSymbol { offset, .. } => offset,
            _ => text.len() / 4 * 4,
        };
        format!("illegal base64 data at input byte {at}")
    })?;
    *text = BASE64_STANDARD.encode(bytes);
    Ok(())
}

fn is_zero(value: &Value, field: &Field) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => field.shape == Shape::List && items.is_empty(),
        Value::Object(entries) => field.shape == Shape::Map && entries.is_empty(),
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
    }
}

/// Go can tell an empty list or map from a missing one, and in these places its validation refuses the empty one.
/// So they stay for the kind's rules to see, and are never stored.
fn stays_when_empty(value: &Value, path: Path) -> bool {
    if !value.is_array() && !value.is_object() {
        return false;
    }
    matches!(
        path.field_names()[..],
        ["spec", "behavior", _, "policies"]
            | ["spec", "ephemeralContainers", "ports" | "resizePolicy"]
            | ["spec", "ephemeralContainers", "resources", _]
    )
}

fn add_ever_present(fields: &mut Map<String, Value>, message: &Type) {
    for field in message.ever_present.iter().map(|&position| &message.fields[position]) {
        if !fields.contains_key(field.name) {
            fields.insert(field.name.to_owned(), unset(field));
        }
    }
}

/// What JSON has for an unset field that it never leaves out.
fn unset(field: &Field) -> Value {
    match (field.zero, field.shape) {
        (Zero::Always, Shape::Single) => zero_of(field.value_type()),
        (Zero::Always, Shape::List) => Value::Array(Vec::new()),
        _ => Value::Null,
    }
}

fn zero_of(of: ValueType) -> Value {
    match of {
        ValueType::String | ValueType::Bytes => "".into(),
        ValueType::Bool => false.into(),
        ValueType::Int32 | ValueType::Int64 | ValueType::Double => 0.into(),
        ValueType::Message(message) => match message.wrapper {
            None => {
                let mut fields = Map::new();
                add_ever_present(&mut fields, message);
                fields.into()
            }
            Some(Wrapper::Quantity) => "0".into(),
            Some(Wrapper::Duration) => "0s".into(),
            Some(Wrapper::IntOrString) => 0.into(),
            Some(Wrapper::List) => Value::Array(Vec::new()),
            Some(Wrapper::SchemaOrBool) => false.into(),
            Some(Wrapper::Time | Wrapper::MicroTime | Wrapper::Json | Wrapper::SchemaOrList) => Value::Null,
        },
    }
}

fn mismatch(why: impl ToString, place: Place) -> Mismatch {
    Mismatch { path: place.path.to_string(), message: why.to_string() }
}

fn wrong_type(value: &Value, wanted: &str, place: Place) -> Mismatch {
    let found = match value {
        Value::Number(number) if wanted.starts_with("int") => format!("number {number}"),
        other => sort_of(other).to_owned(),
    };
    let parent = place.parent.short_name();
    let path = place.path.field_names().join(".");
    mismatch(format!("json: cannot unmarshal {found} into Go struct field {parent}.{path} of type {wanted}"), place)
}

pub(crate) fn sort_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn go_type(of: ValueType) -> String {
    match of {
        ValueType::String => "string".into(),
        ValueType::Bytes => "[]uint8".into(),
        ValueType::Bool => "bool".into(),
        ValueType::Int32 => "int32".into(),
        ValueType::Int64 => "int64".into(),
        ValueType::Double => "float64".into(),
        ValueType::Message(message) => go_name(message),
    }
}

/// Such as `v1.Container`.
fn go_name(message: &Type) -> String {
    let package = message.name.rsplit('.').nth(1).unwrap_or_default();
    format!("{package}.{}", message.short_name())
}
