//! The values that expressions work on.
//!
//! A value from an object is read in place from its JSON, as its schema types it, and only when an expression comes to
//! it. Every value is cheap to clone.

mod compare;
mod json;
mod list;
mod map;

use std::{cmp::Ordering, fmt, net::IpAddr, ops::Deref, sync::Arc};

pub use compare::{compare, equal};
pub use list::List;
pub use map::Map;
use muster_model::time::ParsedTime;
use serde_json::Value;

use crate::{
    Fault,
    library::{self, Amount, Authorization, Cidr, NamedFormat, Url, Version},
};

pub type Outcome<'a> = Result<Val<'a>, Fault>;

/// A value. The lifetime is that of the JSON and the schemas that it points into.
#[derive(Clone)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text<'a>),
    Bytes(Arc<[u8]>),
    List(List<'a>),
    /// A map, or an object with fixed fields. Only the checker tells those apart.
    Map(Map<'a>),
    Optional(Option<Arc<Val<'a>>>),
    /// The type with this name.
    Type(&'static str),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(ParsedTime),
    Quantity(Arc<Amount>),
    Url(Arc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Format(&'static NamedFormat),
    Version(Arc<Version>),
    Authorization(Arc<Authorization>),
    /// JSON whose schema gives it no type. It can only be compared.
    Untyped(&'a Value),
    /// A policy's `variables`.
    Variables,
    /// The message `google.protobuf.Empty{}`.
    Empty,
}

#[derive(Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Made(Arc<str>),
}

impl<'a> Val<'a> {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(Text::Made(text.into()))
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::List(List::made(items))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Arc::new))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    /// A position, or -1 for none.
    pub fn position(found: Option<usize>) -> Self {
        found.map_or(Self::Int(-1), Self::count)
    }

    pub fn as_bool(&self) -> Result<bool, Fault> {
        if let Self::Bool(flag) = self { Ok(*flag) } else { Err(Fault::no_overload()) }
    }

    /// Whether it is a bool, a number or a string.
    pub fn is_plain_key(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::Uint(_) | Self::Double(_) | Self::Text(_))
    }

    /// The characters of a string, the bytes of bytes, or the elements of a list or a map.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// The same list or map, read as plain JSON.
    pub fn without_schema(&self) -> Self {
        match self {
            Self::List(list) => Self::List(list.without_schema()),
            Self::Map(map) => Self::Map(map.without_schema()),
            Self::Untyped(json) => Self::plain(json),
            other => other.clone(),
        }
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
            Self::Quantity(_) => library::names::QUANTITY,
            Self::Url(_) => library::names::URL,
            Self::Ip(_) => library::names::IP,
            Self::Cidr(_) => library::names::CIDR,
            Self::Format(_) => library::names::FORMAT,
            Self::Version(_) => library::names::SEMVER,
            Self::Authorization(step) => step.type_name(),
            Self::Untyped(_) => "unknown",
            Self::Variables => library::names::VARIABLES,
            Self::Empty => library::names::EMPTY,
        }
    }

    /// The name of the value's type in Kubernetes' Go code, which a few messages give away.
    pub fn go_type(&self) -> &'static str {
        match self {
            Self::Null => "types.Null",
            Self::Bool(_) => "types.Bool",
            Self::Int(_) => "types.Int",
            Self::Uint(_) => "types.Uint",
            Self::Double(_) => "types.Double",
            Self::Text(_) => "types.String",
            Self::Bytes(_) => "types.Bytes",
            Self::List(_) => "*types.baseList",
            Self::Map(_) => "*types.baseMap",
            Self::Optional(_) => "*types.Optional",
            Self::Type(_) => "*types.Type",
            Self::Duration(_) => "types.Duration",
            Self::Timestamp(_) => "types.Timestamp",
            _ => self.type_name(),
        }
    }
}

impl From<bool> for Val<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

/// As `string()` gives it. A value that `string()` does not take is named by its type.
impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Uint(number) => number.fmt(f),
            Self::Double(number) => f.write_str(&library::double_text(*number)),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Type(name) => f.write_str(name),
            Self::Duration(nanos) => f.write_str(&library::duration_text(*nanos)),
            Self::Timestamp(time) => f.write_str(&library::timestamp_text(*time)),
            Self::Ip(address) => address.fmt(f),
            Self::Cidr(range) => range.fmt(f),
            _ => f.write_str(self.type_name()),
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Made(text) => text,
        }
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text<'_> {}

impl PartialOrd for Text<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}
