//! A resource's objects as CEL types them, from the field table or from a definition's schema.

use std::sync::OnceLock;

use muster_cel::Shape;
use muster_model::schema::{self, Field, Type, ValueType, Wrapper, table};

use super::{Resource, resource::Definition};

/// The type of a whole object.
pub struct ResourceShape<'a> {
    /// For a custom resource, this has only `apiVersion`, `kind` and `metadata`.
    built_in: TableShape,
    custom: Option<&'a dyn Shape>,
}

impl<'a> ResourceShape<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        match &resource.definition {
            Definition::BuiltIn { served, .. } => Self { built_in: TableShape::object(served), custom: None },
            Definition::Custom(custom) => Self {
                // Any built-in kind has the fields that all objects share.
                built_in: table().kind("v1", "Binding").map_or(TableShape::Open, TableShape::object),
                custom: Some(&*custom.served.schema),
            },
        }
    }
}

impl Shape for ResourceShape<'_> {
    fn kind(&self) -> &str {
        "object"
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        match self.custom {
            Some(schema) if !matches!(name, "apiVersion" | "kind" | "metadata") => schema.field(name),
            _ => self.built_in.field(name),
        }
    }
}

enum TableShape {
    /// A value that can have several types, such as a quantity.
    Open,
    /// The OpenAPI type and format.
    Scalar(&'static str, &'static str),
    List(Box<Self>),
    Map(Box<Self>),
    /// The shapes of the fields are made when one is asked for, since a type can contain itself.
    Object(&'static Type, OnceLock<Vec<Self>>),
}

impl TableShape {
    fn object(message: &'static Type) -> Self {
        Self::Object(message, OnceLock::new())
    }

    fn of(field: &Field) -> Self {
        let single = match field.value_type() {
            ValueType::String => Self::Scalar("string", ""),
            ValueType::Bytes => Self::Scalar("string", "byte"),
            ValueType::Bool => Self::Scalar("boolean", ""),
            ValueType::Int32 | ValueType::Int64 => Self::Scalar("integer", ""),
            ValueType::Double => Self::Scalar("number", ""),
            ValueType::Message(message) => match message.wrapper {
                None => Self::object(message),
                Some(Wrapper::Time | Wrapper::MicroTime) => Self::Scalar("string", "date-time"),
                Some(_) => Self::Open,
            },
        };
        match field.shape {
            schema::Shape::Single => single,
            schema::Shape::List => Self::List(Box::new(single)),
            schema::Shape::Map => Self::Map(Box::new(single)),
        }
    }
}

impl Shape for TableShape {
    fn kind(&self) -> &str {
        match self {
            Self::Open => "dyn",
            Self::Scalar(kind, _) => kind,
            Self::List(_) => "array",
            Self::Map(_) | Self::Object(..) => "object",
        }
    }

    fn format(&self) -> &str {
        if let Self::Scalar(_, format) = self { format } else { "" }
    }

    fn items(&self) -> Option<&dyn Shape> {
        if let Self::List(item) = self { Some(item.as_ref()) } else { None }
    }

    fn values(&self) -> Option<&dyn Shape> {
        if let Self::Map(value) = self { Some(value.as_ref()) } else { None }
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        let Self::Object(message, shapes) = self else { return None };
        let position = message.fields.iter().position(|field| field.name == name)?;
        Some(shapes.get_or_init(|| message.fields.iter().map(Self::of).collect()).get(position)?)
    }
}
