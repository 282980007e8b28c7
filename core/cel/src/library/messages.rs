//! The protobuf messages that an expression can write, such as `google.protobuf.Duration{seconds: 90}`.
//!
//! Kubernetes registers only protobuf's well-known types, and each of them stands for a plain value.

use std::{collections::BTreeMap, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::time::ParsedTime;

use super::{any, names, time};
use crate::{
    Fault,
    cost::Budget,
    types::{FieldTypes, Type, field_types},
    value::{Map, Outcome, Val},
};

pub const PACKAGE: &str = "google.protobuf.";
/// The one constant of an enum that an expression can name. It is zero.
pub const NULL_VALUE: &str = "google.protobuf.NullValue.NULL_VALUE";
/// The largest integer that JSON holds exactly.
const MAX_JSON_INTEGER: u64 = (1 << 53) - 1;

pub struct Message {
    pub result: Type<'static>,
    pub fields: FieldTypes,
}

static NO_FIELDS: FieldTypes = BTreeMap::new();

static MESSAGES: LazyLock<BTreeMap<&str, Message>> = LazyLock::new(|| {
    let message = |result, fields| Message { result, fields };
    let wrapper = |plain: &'static Type| message(Type::Wrapper(plain), field_types([("value", plain.clone())]));
    let instant = || field_types([("seconds", Type::Int), ("nanos", Type::Int)]);
    let list = || Type::list(Type::Dyn);
    let object = || Type::map(Type::String, Type::Dyn);
    let json = field_types([
        ("null_value", Type::Int),
        ("number_value", Type::Double),
        ("string_value", Type::String),
        ("bool_value", Type::Bool),
        ("struct_value", object()),
        ("list_value", list()),
    ]);
    BTreeMap::from([
        ("BoolValue", wrapper(&Type::Bool)),
        ("BytesValue", wrapper(&Type::Bytes)),
        ("DoubleValue", wrapper(&Type::Double)),
        ("FloatValue", wrapper(&Type::Double)),
        ("Int32Value", wrapper(&Type::Int)),
        ("Int64Value", wrapper(&Type::Int)),
        ("StringValue", wrapper(&Type::String)),
        ("UInt32Value", wrapper(&Type::Uint)),
        ("UInt64Value", wrapper(&Type::Uint)),
        ("Duration", message(Type::Duration, instant())),
        ("Timestamp", message(Type::Timestamp, instant())),
        ("ListValue", message(list(), field_types([("values", list())]))),
        ("Struct", message(object(), field_types([("fields", object())]))),
        ("Value", message(Type::Dyn, json)),
        ("Any", message(Type::Any, field_types([("type_url", Type::String), ("value", Type::Bytes)]))),
        ("Empty", message(Type::object(names::EMPTY, &NO_FIELDS), FieldTypes::new())),
    ])
});

pub fn named(name: &str) -> Option<&'static Message> {
    let name = name.strip_prefix(PACKAGE)?;
    MESSAGES.get(name)
}

pub fn build<'a>(name: &str, given: &[(&str, Val<'a>)], budget: &Budget) -> Outcome<'a> {
    let message = named(name).ok_or_else(|| Fault::new(format!("unknown type '{name}'")))?;
    for (field, value) in given {
        if message.fields.get(*field).is_none_or(|wanted| wanted.name() != value.type_name()) {
            return Err(Fault::new(format!("field type conversion error for {name}.{field}")));
        }
    }
    let field = |wanted: &str| given.iter().rfind(|(field, _)| *field == wanted).map(|(_, value)| value);
    let int = |wanted: &str| match field(wanted) {
        Some(Val::Int(number)) => *number,
        _ => 0,
    };
    let nanos = || i32::try_from(int("nanos")).map(i64::from).map_err(|_| Fault::overflow());
    match (name.trim_start_matches(PACKAGE), given.last()) {
        ("Duration", _) => Ok(Val::Duration(int("seconds").saturating_mul(1_000_000_000).saturating_add(nanos()?))),
        ("Timestamp", _) => time::shifted(ParsedTime { seconds: int("seconds"), ..ParsedTime::default() }, nanos()?),
        ("Empty", _) => Ok(Val::Empty),
        ("Any", _) => match (field("type_url"), field("value")) {
            (Some(Val::Text(type_url)), Some(Val::Bytes(bytes))) => any::unpack(type_url, bytes, budget),
            (Some(Val::Text(type_url)), _) => any::unpack(type_url, &[], budget),
            _ => any::unpack("", &[], budget),
        },
        (_, None) => Ok(zero_of(&message.result)),
        ("Value", Some(("null_value", _))) => Ok(Val::Null),
        ("Value" | "ListValue" | "Struct", Some((_, value))) => as_json(value, budget),
        ("FloatValue", Some((_, Val::Double(number)))) => Ok(Val::Double((*number as f32).into())),
        ("Int32Value", Some((_, Val::Int(number)))) if i32::try_from(*number).is_err() => Err(Fault::overflow()),
        ("UInt32Value", Some((_, Val::Uint(number)))) if u32::try_from(*number).is_err() => {
            Err(Fault::unsigned_overflow())
        }
        (_, Some((_, value))) => Ok(value.clone()),
    }
}

fn zero_of<'a>(of: &Type) -> Val<'a> {
    match of.name() {
        "bool" => Val::Bool(false),
        "bytes" => Val::Bytes([].into()),
        "double" => Val::Double(0.0),
        "int" => Val::Int(0),
        "uint" => Val::Uint(0),
        "string" => Val::text(""),
        "list" => Val::list(Vec::new()),
        "map" => Val::Map(Map::new()),
        _ => Val::Null,
    }
}

/// The value as protobuf's JSON has it, in which every number is a double.
fn as_json<'a>(value: &Val<'a>, budget: &Budget) -> Outcome<'a> {
    budget.allocate_values(1)?;
    Ok(match value {
        Val::Null | Val::Bool(_) | Val::Double(_) | Val::Text(_) => value.clone(),
        Val::Int(number) if number.unsigned_abs() <= MAX_JSON_INTEGER => Val::Double(*number as f64),
        Val::Uint(number) if *number <= MAX_JSON_INTEGER => Val::Double(*number as f64),
        Val::Int(_) | Val::Uint(_) | Val::Duration(_) | Val::Timestamp(_) => Val::text(value.to_string()),
        Val::Bytes(bytes) => {
            budget.allocate_bytes(2 * bytes.len())?;
            Val::text(BASE64_STANDARD.encode(bytes))
        }
        Val::List(list) => Val::list(list.iter().map(|item| as_json(&item?, budget)).collect::<Result<_, _>>()?),
        Val::Map(map) if map.iter().all(|(key, _)| matches!(key, Val::Text(_))) => {
            let mut object = Map::new();
            for (key, value) in map.iter() {
                object.set(key, Some(as_json(&value?, budget)?), budget)?;
            }
            Val::Map(object)
        }
        _ => return Err(Fault::new(format!("type conversion error from '{}' to JSON", value.type_name()))),
    })
}
