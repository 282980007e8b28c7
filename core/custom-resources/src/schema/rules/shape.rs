//! A schema as CEL sees it.

use std::sync::LazyLock;

use muster_cel::{ListType, Shape};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Schema;

/// The fields that every resource has without saying so, as far as a rule can see them.
static IMPLICIT: LazyLock<Schema> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let metadata = json!({"type": "object", "properties": {"name": text, "generateName": text}});
    Schema::deserialize(json!({"properties": {"apiVersion": text, "kind": text, "metadata": metadata}}))
        .unwrap_or_default()
});

impl Schema {
    /// One of an object's fixed fields, as a rule on the object sees it. What a resource's schema says of `apiVersion`,
    /// `kind` and `metadata`, such as a name's `maxLength`, counts only if it spells out all of them.
    pub(crate) fn visible_field(&self, name: &str) -> Option<&Self> {
        match IMPLICIT.property(name) {
            Some(implicit) if self.is_resource && !self.spells_out(&IMPLICIT) => Some(implicit),
            _ => self.property(name),
        }
    }

    fn spells_out(&self, wanted: &Self) -> bool {
        wanted.properties.iter().all(|(name, wanted)| {
            self.properties.get(name).is_some_and(|own| own.kind == wanted.kind && own.spells_out(wanted))
        })
    }
}

impl Shape for Schema {
    fn kind(&self) -> &str {
        if self.is_int_or_string { "int-or-string" } else { &self.kind }
    }

    fn format(&self) -> &str {
        &self.format
    }

    fn is_nullable(&self) -> bool {
        self.nullable
    }

    fn items(&self) -> Option<&dyn Shape> {
        Some(self.item()?)
    }

    fn values(&self) -> Option<&dyn Shape> {
        Some(self.declared_entry()?)
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        Some(self.visible_field(name)?)
    }

    fn list_type(&self) -> ListType<'_> {
        match self.list_type.as_deref() {
            Some("set") => ListType::Set,
            Some("map") => ListType::Map(&self.list_map_keys),
            _ => ListType::Atomic,
        }
    }

    fn limit(&self) -> Option<i64> {
        match self.kind.as_str() {
            "array" => self.max_items,
            "object" => self.max_properties,
            _ => self.max_length,
        }
    }

    fn allowed(&self) -> &[Value] {
        &self.allowed
    }

    fn mandatory_fields(&self) -> Vec<&str> {
        let lacks_default = |name: &&str| self.visible_field(name).is_some_and(|field| field.default.is_none());
        let mut names: Vec<_> = self.required.iter().map(String::as_str).filter(lacks_default).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}
