//! A structural schema, as server-side apply reads it.

use muster_field_ownership::{Form, Schema as Ownable, Untyped};
use muster_model::schema::table;
use serde_json::Value;

use super::{Inner, Schema};

impl Ownable for Schema {
    fn form(&self) -> Form {
        match (self.kind.as_str(), self.list_type.as_deref()) {
            ("object", _) if self.map_type.as_deref() == Some("atomic") => Form::AtomicMap,
            ("object", _) => Form::Map,
            ("array", Some("map")) => Form::KeyedList,
            ("array", Some("set")) => Form::Set,
            ("array", _) => Form::AtomicList,
            ("string", _) if matches!(self.format.as_str(), "" | "byte") => Form::String,
            ("string", _) => Form::Scalar,
            ("integer" | "number", _) => Form::Number,
            ("boolean", _) => Form::Boolean,
            _ => Form::Any,
        }
    }

    fn declared(&self, name: &str) -> Option<&dyn Ownable> {
        match name {
            "metadata" if self.is_resource => Some(table().named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")?),
            "apiVersion" | "kind" if self.is_resource => Some(&Form::String),
            _ => Some(self.property(name)?),
        }
    }

    /// Unlike pruning, apply takes `x-kubernetes-preserve-unknown-fields` to hold for all that is beneath it.
    fn element(&self) -> Option<&dyn Ownable> {
        let is_open = match &self.additional_properties {
            Some(Inner::Schema(schema)) => return Some(&**schema),
            Some(flag) => matches!(flag, Inner::Flag(true)),
            None => self.is_within_preserved || (self.properties.is_empty() && !self.is_resource),
        };
        is_open.then_some(&Untyped)
    }

    fn list_item(&self) -> Option<&dyn Ownable> {
        Some(self.item()?)
    }

    fn keys(&self) -> Vec<&str> {
        self.list_map_keys.iter().map(String::as_str).collect()
    }

    fn default_value(&self) -> Option<Value> {
        self.default.clone()
    }

    fn may_not_fit(&self) -> bool {
        true
    }
}
