//! How JSON values are typed for an expression.

/// What an expression needs to know of a value's schema. By default a shape declares nothing.
pub trait Shape {
    /// The OpenAPI type. It is empty where the type is open, and `dyn` where Kubernetes declares it dynamic.
    fn kind(&self) -> &str {
        ""
    }

    /// The OpenAPI format, which can make a string a timestamp, a duration or bytes.
    fn format(&self) -> &str {
        ""
    }

    /// The shape of a list's items.
    fn items(&self) -> Option<&dyn Shape> {
        None
    }

    /// The shape of a map's values. An object with fixed fields has none.
    fn values(&self) -> Option<&dyn Shape> {
        None
    }

    /// The shape of an object's field, or of a map's value.
    fn field(&self, _name: &str) -> Option<&dyn Shape> {
        None
    }

    /// Whether this is a list whose order means nothing.
    fn is_unordered(&self) -> bool {
        false
    }
}

/// The shape of a value of which its schema says nothing.
pub const UNDECLARED: &dyn Shape = &Undeclared;

struct Undeclared;

impl Shape for Undeclared {}

/// A type that Kubernetes itself declares, such as that of the variable `request`.
pub enum Builtin {
    Bool,
    Int,
    Text,
    /// Plain JSON, in which every object is a map.
    Dynamic,
    List(&'static Builtin),
    Map(&'static Builtin),
    Object(&'static [(&'static str, Builtin)]),
}

impl Shape for Builtin {
    fn kind(&self) -> &str {
        match self {
            Self::Bool => "boolean",
            Self::Int => "integer",
            Self::Text => "string",
            Self::Dynamic => "dyn",
            Self::List(_) => "array",
            Self::Map(_) | Self::Object(_) => "object",
        }
    }

    fn items(&self) -> Option<&dyn Shape> {
        match self {
            Self::List(item) => Some(*item),
            Self::Dynamic => Some(self),
            _ => None,
        }
    }

    fn values(&self) -> Option<&dyn Shape> {
        match self {
            Self::Map(value) => Some(*value),
            Self::Dynamic => Some(self),
            _ => None,
        }
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        let Self::Object(fields) = self else { return self.values() };
        let (_, shape) = fields.iter().find(|(declared, _)| *declared == name)?;
        Some(shape)
    }
}
