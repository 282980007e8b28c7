//! The types that the checker gives to expressions.

use std::{collections::BTreeMap, fmt, sync::Arc};

use crate::shape::{self, Shape};

/// A type. The lifetime is that of the schemas which its objects' fields come from.
#[derive(Clone, PartialEq)]
pub enum Type<'s> {
    /// Known only at run time.
    Dyn,
    /// `google.protobuf.Any`, which the checker treats like `Dyn`.
    Any,
    /// The type of a node that is at fault. It fits everywhere, so that one fault draws one message.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    /// A protobuf wrapper such as `Int64Value`: a plain type that may also be null.
    Wrapper(&'static Type<'static>),
    /// A type with other types as its parameters.
    Generic(Family, Arc<[Type<'s>]>),
    /// An address or a range of addresses.
    Opaque(&'static str),
    /// A type of one of Kubernetes' libraries, such as a quantity. The checker takes it for an object, and then finds
    /// no fields.
    Library(&'static str),
    Object(Object<'s>),
    /// In a signature, a type parameter. In an expression, a type that is not settled yet, such as that of `[]`'s items.
    Parameter(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    List,
    Map,
    Optional,
    /// The type of a value such as `int` or `type(self)`.
    Type,
}

/// An object with fixed fields. Two are the same type only if they have the same name, and one from a schema is named
/// after its path. So two fields with equal schemas cannot be compared, as in Kubernetes.
#[derive(Clone)]
pub struct Object<'s> {
    name: Arc<str>,
    fields: Fields<'s>,
}

#[derive(Clone, Copy)]
enum Fields<'s> {
    Schema(&'s dyn Shape),
    Listed(&'s FieldTypes),
}

pub type FieldTypes = BTreeMap<String, Type<'static>>;

pub fn field_types<const N: usize>(fields: [(&str, Type<'static>); N]) -> FieldTypes {
    fields.into_iter().map(|(name, of)| (name.to_owned(), of)).collect()
}

impl<'s> Type<'s> {
    pub fn list(item: Self) -> Self {
        Self::Generic(Family::List, Arc::new([item]))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Generic(Family::Map, Arc::new([key, value]))
    }

    pub fn optional(inner: Self) -> Self {
        Self::Generic(Family::Optional, Arc::new([inner]))
    }

    pub fn type_of(inner: Self) -> Self {
        Self::Generic(Family::Type, Arc::new([inner]))
    }

    pub fn object(name: &str, fields: &'s FieldTypes) -> Self {
        Self::Object(Object { name: name.into(), fields: Fields::Listed(fields) })
    }

    /// The type of a schema's values. There is none if the schema leaves the type open, or that of its items or
    /// entries. `name` is for the objects in it.
    pub fn of_shape(shape: &'s dyn Shape, name: &str) -> Option<Self> {
        Some(match (shape.kind(), shape.format()) {
            ("dyn" | "int-or-string", _) => Self::Dyn,
            ("boolean", _) => Self::Bool,
            ("integer", _) => Self::Int,
            ("number", _) => Self::Double,
            ("string", "byte") => Self::Bytes,
            ("string", "duration") => Self::Duration,
            ("string", "date" | "date-time") => Self::Timestamp,
            ("string", _) => Self::String,
            ("array", _) => Self::list(Self::of_shape(shape.items()?, &format!("{name}.@idx"))?),
            ("object", _) => match shape.values() {
                Some(values) => Self::map(Self::String, Self::of_shape(values, &format!("{name}.@elem"))?),
                None => Self::Object(Object { name: name.into(), fields: Fields::Schema(shape) }),
            },
            _ => return None,
        })
    }

    pub fn parameters(&self) -> &[Self] {
        if let Self::Generic(_, parameters) = self { parameters } else { &[] }
    }

    /// The parameters, if the type is of this family.
    pub fn parameters_as(&self, wanted: Family) -> Option<&[Self]> {
        match self {
            Self::Generic(family, parameters) if *family == wanted => Some(parameters),
            _ => None,
        }
    }

    pub fn is(&self, family: Family) -> bool {
        self.parameters_as(family).is_some()
    }

    /// What an optional holds, if this is one.
    pub fn inside_optional(&self) -> Option<&Self> {
        self.parameters_as(Family::Optional)?.first()
    }

    pub fn is_dyn(&self) -> bool {
        matches!(self, Self::Dyn | Self::Any)
    }

    /// A wrapper's plain type, or else the type itself.
    pub fn unwrapped(&self) -> &Self {
        if let Self::Wrapper(plain) = self { plain } else { self }
    }

    /// The name without parameters, which is also what `type()` gives at run time.
    pub fn name(&self) -> &str {
        match self {
            Self::Dyn | Self::Parameter(_) => "dyn",
            Self::Any => "google.protobuf.Any",
            Self::Error => "!error!",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Wrapper(plain) => plain.name(),
            Self::Generic(Family::List, _) => "list",
            Self::Generic(Family::Map, _) => "map",
            Self::Generic(Family::Optional, _) => "optional_type",
            Self::Generic(Family::Type, _) => "type",
            Self::Opaque(name) | Self::Library(name) => name,
            Self::Object(object) => &object.name,
        }
    }

    /// As a message about an expression's result names the type. The checker's own messages shorten some names.
    pub fn full_name(&self) -> String {
        match self {
            Self::Wrapper(_) => self.to_string(),
            Self::Generic(_, parameters) => {
                let names: Vec<_> = parameters.iter().map(Self::full_name).collect();
                format!("{}({})", self.name(), names.join(", "))
            }
            _ => self.name().to_owned(),
        }
    }
}

/// As the checker's messages name a type.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Null => f.write_str("null"),
            Self::Duration => f.write_str("duration"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Parameter(number) => write!(f, "_var{number}"),
            Self::Wrapper(plain) => write!(f, "wrapper({plain})"),
            Self::Generic(_, parameters) => write!(f, "{}({})", self.name(), listed(parameters)),
            _ => f.write_str(self.name()),
        }
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub fn listed(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

impl<'s> Object<'s> {
    /// The type of a field, by its name as an expression writes it.
    pub fn field(&self, written: &str) -> Option<Type<'s>> {
        match self.fields {
            Fields::Listed(fields) => fields.get(written).cloned(),
            Fields::Schema(schema) => {
                let name = shape::unescape(written)?;
                let escaped = shape::escape(&name)?;
                // A reserved word may stand as it is. Any other name must be escaped in just the one way.
                if escaped != written && escaped != format!("__{written}__") {
                    return None;
                }
                Type::of_shape(schema.field(&name)?, &format!("{}.{escaped}", self.name))
            }
        }
    }
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
