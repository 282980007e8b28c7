//! A structural schema, as server-side apply reads it.

use muster_field_ownership::{Form, Schema as Ownable, Untyped};
use muster_model::schema::table;
use serde_json::Value;

use super::Schema;

impl Ownable for Schema {
    fn form(&self) -> Form {
        match (self.kind.as_str(), self.list_type.as_deref()) {
            _ if self.is_int_or_string => Form::Scalar,
            ("object", _) if self.map_type.as_deref() == Some("atomic") => Form::AtomicMap,
            ("object", _) => Form::Map,
            ("array", Some("map")) => Form::KeyedList,
            ("array", Some("set")) => Form::Set,
            ("array", _) => Form::AtomicList,
            ("string", _) => Form::String,
            ("integer" | "number", _) => Form::Number,
            ("boolean", _) => Form::Boolean,
            _ => Form::Any,
        }
    }

    fn declared(&self, name: &str) -> Option<&dyn Ownable> {
        match name {
            "metadata" if self.is_resource => Some(table().named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")?),
            "apiVersion" | "kind" if self.is_resource => Some(&Form::String),
            _ => Some(self.properties.get(name)?),
        }
    }

    fn element(&self) -> Option<&dyn Ownable> {
        let is_open = self.preserves_unknown == Some(true) || (self.properties.is_empty() && !self.is_resource);
        match self.item().or(self.entry()) {
            Some(schema) => Some(schema),
            None => is_open.then_some(&Untyped),
        }
    }

    fn keys(&self) -> Vec<&str> {
        self.list_map_keys.iter().map(String::as_str).collect()
    }

    fn default_value(&self) -> Option<Value> {
        self.default.clone()
    }
}
