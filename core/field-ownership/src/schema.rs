//! What field ownership needs to know of a type, and the built-in types' answers.

use muster_model::schema::{Field, Shape, Type, ValueType, Wrapper};
use serde_json::Value;

/// What a value may be, and whether its parts can have different owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    String,
    Number,
    Boolean,
    /// A string, a number or a boolean.
    Scalar,
    /// Anything. An object is then a `Map`, and a list an `AtomicList`.
    Any,
    /// An object whose fields are owned one by one.
    Map,
    AtomicMap,
    /// A list whose items are told apart by [`Schema::keys`].
    KeyedList,
    /// A list whose items are told apart by their values.
    Set,
    AtomicList,
}

/// One node of a schema.
pub trait Schema {
    fn form(&self) -> Form;

    /// A field that an object declares.
    fn declared(&self, _name: &str) -> Option<&dyn Schema> {
        None
    }

    /// The fields that an object allows without declaring them.
    fn element(&self) -> Option<&dyn Schema> {
        None
    }

    /// A list's items. A schema that is only ever a list or only a map can give them as its [`Schema::element`].
    fn list_item(&self) -> Option<&dyn Schema> {
        self.element()
    }

    /// The fields that identify an item of a [`Form::KeyedList`].
    fn keys(&self) -> Vec<&str> {
        Vec::new()
    }

    /// What stands in for this field when it is a key and an item leaves it out.
    fn default_value(&self) -> Option<Value> {
        None
    }

    /// Whether an object can lack this schema's shape even though it has been decoded or stored, as a custom one can.
    fn may_not_fit(&self) -> bool {
        false
    }
}

/// The schema of a value about which nothing is known.
pub struct Untyped;

impl Schema for Untyped {
    fn form(&self) -> Form {
        Form::Any
    }

    fn element(&self) -> Option<&dyn Schema> {
        Some(&Untyped)
    }
}

/// A scalar's form is its whole schema.
impl Schema for Form {
    fn form(&self) -> Form {
        *self
    }
}

impl Schema for Type {
    fn form(&self) -> Form {
        match self.wrapper {
            None if self.map_type == "atomic" => Form::AtomicMap,
            None => Form::Map,
            Some(Wrapper::Duration) => Form::String,
            Some(Wrapper::Time | Wrapper::MicroTime | Wrapper::Quantity | Wrapper::IntOrString) => Form::Scalar,
            Some(Wrapper::Json | Wrapper::List | Wrapper::SchemaOrList | Wrapper::SchemaOrBool) => Form::Any,
        }
    }

    fn declared(&self, name: &str) -> Option<&dyn Schema> {
        Some(self.field(name).filter(|_| self.wrapper.is_none())?)
    }

    fn element(&self) -> Option<&dyn Schema> {
        self.wrapper.and(Some(&Untyped))
    }
}

impl Schema for Field {
    fn form(&self) -> Form {
        match (self.shape, self.list_type, self.map_type) {
            (Shape::List, "map", _) => Form::KeyedList,
            (Shape::List, "set", _) => Form::Set,
            (Shape::List, ..) => Form::AtomicList,
            (_, _, "atomic") => Form::AtomicMap,
            (Shape::Map, ..) | (_, _, "granular") => Form::Map,
            (Shape::Single, ..) => value_schema(self).form(),
        }
    }

    fn declared(&self, name: &str) -> Option<&dyn Schema> {
        value_schema(self).declared(name).filter(|_| self.shape == Shape::Single)
    }

    fn element(&self) -> Option<&dyn Schema> {
        if self.shape == Shape::Single { value_schema(self).element() } else { Some(value_schema(self)) }
    }

    fn keys(&self) -> Vec<&str> {
        self.list_map_keys.clone()
    }

    fn default_value(&self) -> Option<Value> {
        serde_json::from_str(self.default?.get()).ok()
    }
}

fn value_schema(field: &Field) -> &'static dyn Schema {
    match field.value_type() {
        ValueType::String | ValueType::Bytes => &Form::String,
        ValueType::Bool => &Form::Boolean,
        ValueType::Int32 | ValueType::Int64 | ValueType::Double => &Form::Number,
        ValueType::Message(message) => message,
    }
}

/// The schema of an object's field, declared or not.
pub(crate) fn field_of<'a>(schema: &'a dyn Schema, name: &str) -> &'a dyn Schema {
    schema.declared(name).or_else(|| schema.element()).unwrap_or(&Untyped)
}

pub(crate) fn item_of(schema: &dyn Schema) -> &dyn Schema {
    schema.list_item().unwrap_or(&Untyped)
}
