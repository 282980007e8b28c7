//! The values that expressions work on.
//!
//! A `Stored` value is read in place from the JSON of an object, as its schema types it. A `Made` one is computed by the
//! expression. Both are cheap to clone.

use std::{fmt, net::IpAddr, ops::Deref, rc::Rc};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use muster_model::{Json, Quantity};
use serde_json::Value;

use crate::{
    Fault, Shape,
    library::{self, Authorization},
    shape::UNDECLARED,
    syntax::unescape,
};

#[derive(Clone)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text<'a>),
    Bytes(Rc<[u8]>),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    Duration(SignedDuration),
    Timestamp(Timestamp),
    Quantity(Quantity),
    Url(Text<'a>),
    Ip(IpAddr),
    Cidr(IpAddr, u8),
    Authorization(Authorization),
    /// A policy's variable that gave no value. Reading it fails with this message.
    Failed(Rc<str>),
}

#[derive(Clone)]
pub enum Text<'a> {
    Stored(&'a str),
    Made(Rc<str>),
}

#[derive(Clone)]
pub enum List<'a> {
    Stored(&'a [Value], &'a dyn Shape),
    Made(Rc<[Val<'a>]>),
}

#[derive(Clone)]
pub enum Map<'a> {
    Stored(&'a Value, &'a dyn Shape),
    Made(Rc<[(Val<'a>, Val<'a>)]>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Stored(text) => text,
            Self::Made(text) => text,
        }
    }
}

impl<'a> Val<'a> {
    pub fn stored(value: &'a Value, schema: &'a dyn Shape) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => match number.as_i64().filter(|_| schema.kind() != "number") {
                Some(whole) => Self::Int(whole),
                None => Self::Double(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => Self::formatted(text, schema.format()).unwrap_or(Self::Text(Text::Stored(text))),
            Value::Array(items) => Self::List(List::Stored(items, schema)),
            Value::Object(_) => Self::Map(Map::Stored(value, schema)),
        }
    }

    fn formatted(text: &str, format: &str) -> Option<Self> {
        match format {
            "duration" => library::parse_duration(text).map(Self::Duration),
            "date-time" => text.parse().ok().map(Self::Timestamp),
            "date" => format!("{text}T00:00:00Z").parse().ok().map(Self::Timestamp),
            "byte" => BASE64_STANDARD.decode(text).ok().map(|bytes| Self::Bytes(bytes.into())),
            _ => None,
        }
    }

    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(Text::Made(text.into()))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(List::Made(items.into_iter().collect()))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn truth(&self) -> Result<bool, Fault> {
        if let Self::Bool(flag) = self { Ok(*flag) } else { Err(Fault::no_overload()) }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Text(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(..) => "net.CIDR",
            Self::Authorization(_) => "kubernetes.authorization.Authorizer",
            Self::Failed(_) => "error",
        }
    }

    /// What it costs to pass over the value once, not counting what its parts hold.
    pub fn weight(&self) -> u64 {
        let units = match self {
            Self::Text(text) | Self::Url(text) => text.len() / 10,
            Self::Bytes(bytes) => bytes.len() / 10,
            Self::List(list) => list.len(),
            _ => 0,
        };
        units as u64
    }
}

/// As `string()` gives it. A list or a map is named by its type alone.
impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Uint(number) => number.fmt(f),
            Self::Double(number) => number.fmt(f),
            Self::Text(text) | Self::Url(text) => text.fmt(f),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Failed(why) => why.fmt(f),
            Self::Type(name) => name.fmt(f),
            Self::Duration(duration) => write!(f, "{}s", duration.as_secs_f64()),
            Self::Timestamp(time) => time.fmt(f),
            Self::Quantity(quantity) => quantity.fmt(f),
            Self::Ip(address) => address.fmt(f),
            Self::Cidr(address, bits) => write!(f, "{address}/{bits}"),
            Self::List(_) | Self::Map(_) | Self::Optional(_) | Self::Authorization(_) => f.write_str(self.type_name()),
        }
    }
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Stored(items, _) => items.len(),
            Self::Made(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Val<'a>> {
        match self {
            Self::Stored(items, schema) => Some(Val::stored(items.get(index)?, schema.items().unwrap_or(UNDECLARED))),
            Self::Made(items) => items.get(index).cloned(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Val<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Whether its order means nothing.
    pub fn is_unordered(&self) -> bool {
        matches!(self, Self::Stored(_, schema) if schema.is_unordered())
    }
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Stored(value, _) => value.as_object().map_or(0, serde_json::Map::len),
            Self::Made(entries) => entries.len(),
        }
    }

    pub fn entries(&self) -> Vec<(Val<'a>, Val<'a>)> {
        match self {
            Self::Stored(value, schema) => {
                let entry = |(name, field): (&'a String, &'a Value)| {
                    (Val::Text(Text::Stored(name)), Self::typed(*schema, name, field))
                };
                value.entries().map(entry).collect()
            }
            Self::Made(entries) => entries.to_vec(),
        }
    }

    /// The field of a stored object that a name in a rule stands for.
    pub fn stored_field(value: &'a Value, schema: &'a dyn Shape, name: &str) -> Option<Val<'a>> {
        let is_struct = schema.values().is_none();
        let name = if is_struct && value.get(name).is_none() { unescape(name) } else { name.into() };
        value.get(&*name).filter(|field| field.is_set() || !is_struct).map(|field| Self::typed(schema, &name, field))
    }

    fn typed(schema: &'a dyn Shape, name: &str, field: &'a Value) -> Val<'a> {
        Val::stored(field, schema.field(name).unwrap_or(UNDECLARED))
    }
}
