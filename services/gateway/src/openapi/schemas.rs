//! The schemas of a document: the types that its paths name, and all that those refer to.

use std::collections::BTreeMap;

use muster_model::{
    Json,
    schema::{Field, Shape, Type, ValueType, Wrapper, table},
};
use serde_json::{Value, json};

use super::{Dialect, descriptions::Descriptions, document::Section};
use crate::catalog::api_version;

const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1";
pub const KIND_TAG: &str = "x-kubernetes-group-version-kind";

pub struct Schemas {
    pub dialect: Dialect,
    descriptions: Descriptions,
    done: Section,
    wanted: Vec<&'static Type>,
    /// The name of each custom kind's list, by the name of the kind.
    custom_lists: BTreeMap<String, String>,
}

impl Schemas {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            descriptions: Descriptions::load(),
            done: Section::default(),
            wanted: Vec::new(),
            custom_lists: BTreeMap::new(),
        }
    }

    pub fn insert(&mut self, name: &str, schema: &Value) {
        self.done.insert(name, schema);
    }

    /// Adds the schema of the list of the custom kind that is named `item`.
    pub fn insert_list(&mut self, item: &str, name: String, schema: &Value) {
        self.done.insert(&name, schema);
        self.custom_lists.insert(item.into(), name);
    }

    /// A reference to the schema of a kind.
    pub fn kind(&mut self, group: &str, version: &str, kind: &str) -> Value {
        if let Some(known) = table().kind(&api_version(group, version), kind) {
            return self.refer(known);
        }
        let name = custom_name(group, version, kind);
        if !self.done.contains(&name) {
            // A kind that has no definition either is described as an object that can hold anything.
            let tag = [json!({"group": group, "version": version, "kind": kind})];
            self.insert(&name, &json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, KIND_TAG: tag}));
        }
        self.reference(&name)
    }

    /// A reference to the schema of a list of a kind.
    pub fn list(&mut self, group: &str, version: &str, kind: &str) -> Value {
        match self.custom_lists.get(&custom_name(group, version, kind)) {
            Some(name) => self.reference(name),
            None => self.kind(group, version, &format!("{kind}List")),
        }
    }

    /// A reference to a type of `meta/v1`, such as `Status`.
    pub fn meta(&mut self, name: &str) -> Value {
        table().named(&format!("{META}.{name}")).map_or_else(|| json!({"type": "object"}), |known| self.refer(known))
    }

    pub fn reference(&self, name: &str) -> Value {
        match self.dialect {
            Dialect::V2 => json!({"$ref": format!("#/definitions/{name}")}),
            Dialect::V3 => json!({"$ref": format!("#/components/schemas/{name}")}),
        }
    }

    /// Gives a custom object's schema its `apiVersion`, `kind` and `metadata`.
    pub fn add_common_fields(&mut self, schema: &mut Value) {
        self.add_head(schema, "ObjectMeta", Descriptions::of_common_field);
    }

    pub fn add_common_list_fields(&mut self, schema: &mut Value) {
        self.add_head(schema, "ListMeta", Descriptions::of_common_list_field);
    }

    fn add_head(
        &mut self,
        schema: &mut Value,
        metadata: &str,
        describe: fn(&Descriptions, &str) -> Option<&'static str>,
    ) {
        let metadata = self.meta(metadata);
        let text = || json!({"type": "string"});
        for (name, mut property) in [("apiVersion", text()), ("kind", text()), ("metadata", self.extensible(metadata))]
        {
            property.set("description", describe(&self.descriptions, name));
            schema.field("properties").set(name, property);
        }
    }

    pub fn finish(mut self) -> Section {
        while let Some(next) = self.wanted.pop() {
            if self.done.contains(next.name) {
                continue;
            }
            let mut schema = match next.wrapper {
                Some(wrapper) => self.wrapped(next, wrapper),
                None => self.object(next),
            };
            schema.set("description", non_empty(next.description).or(self.descriptions.of_type(next.name)));
            for (api_version_and_kind, _) in table().kinds().filter(|(_, name)| *name == next.name) {
                let mut parts = api_version_and_kind.rsplit('/');
                let kind = parts.next();
                let version = parts.next();
                let group = parts.next().unwrap_or_default();
                schema.list(KIND_TAG).push(json!({"group": group, "version": version, "kind": kind}));
            }
            self.done.insert(next.name, &schema);
        }
        self.done
    }

    fn refer(&mut self, to: &'static Type) -> Value {
        self.wanted.push(to);
        self.reference(to.name)
    }

    /// The same schema, in a form that more can be said of. In v3, what stands beside a bare `$ref` is ignored.
    fn extensible(&self, schema: Value) -> Value {
        if self.dialect == Dialect::V3 && schema["$ref"].is_set() { json!({"allOf": [schema]}) } else { schema }
    }

    fn object(&mut self, of: &'static Type) -> Value {
        let mut schema = json!({"type": "object"});
        for field in &of.fields {
            let mut property = self.property(field);
            property.set("description", self.description(of, field));
            schema.field("properties").set(field.name, property);
            if field.required {
                schema.list("required").push(field.name.into());
            }
        }
        schema.set("x-kubernetes-map-type", non_empty(of.map_type));
        schema.set("x-kubernetes-unions", of.unions.clone());
        schema
    }

    fn description(&self, of: &Type, field: &Field) -> Option<&'static str> {
        let own = non_empty(field.description).or_else(|| self.descriptions.of_field(of.name, field.name));
        // Lists have no descriptions of their own.
        let is_list = of.name.ends_with("List");
        own.or_else(|| is_list.then(|| self.descriptions.of_common_list_field(field.name))?)
    }

    fn property(&mut self, field: &Field) -> Value {
        let mut element = self.element(field.value_type());
        element.set("enum", (!field.allowed.is_empty()).then(|| field.allowed.clone()));
        let mut property = match field.shape {
            Shape::Single => self.extensible(element),
            Shape::List => json!({"type": "array", "items": element}),
            Shape::Map => json!({"type": "object", "additionalProperties": element}),
        };
        if let Some(default) = field.default.filter(|_| self.dialect == Dialect::V3) {
            property.set("default", serde_json::from_str::<Value>(default.get()).ok());
        }
        property.set("x-kubernetes-patch-strategy", non_empty(field.patch_strategy));
        property.set("x-kubernetes-patch-merge-key", non_empty(field.patch_merge_key));
        property.set("x-kubernetes-list-type", non_empty(field.list_type));
        property
            .set("x-kubernetes-list-map-keys", (!field.list_map_keys.is_empty()).then(|| field.list_map_keys.clone()));
        property.set("x-kubernetes-map-type", non_empty(field.map_type));
        property
    }

    fn element(&mut self, of: ValueType) -> Value {
        match of {
            ValueType::String => json!({"type": "string"}),
            ValueType::Bytes => json!({"type": "string", "format": "byte"}),
            ValueType::Bool => json!({"type": "boolean"}),
            ValueType::Int32 => json!({"type": "integer", "format": "int32"}),
            ValueType::Int64 => json!({"type": "integer", "format": "int64"}),
            ValueType::Double => json!({"type": "number", "format": "double"}),
            ValueType::Message(list @ Type { wrapper: Some(Wrapper::List), .. }) => self.wrapped(list, Wrapper::List),
            ValueType::Message(message) => self.refer(message),
        }
    }

    fn wrapped(&self, of: &Type, wrapper: Wrapper) -> Value {
        match (wrapper, self.dialect) {
            (Wrapper::Time | Wrapper::MicroTime, _) => json!({"type": "string", "format": "date-time"}),
            (Wrapper::Duration, _) | (Wrapper::Quantity, Dialect::V2) => json!({"type": "string"}),
            (Wrapper::Quantity, Dialect::V3) => json!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
            (Wrapper::IntOrString, Dialect::V2) => json!({"type": "string", "format": "int-or-string"}),
            (Wrapper::IntOrString, Dialect::V3) => {
                json!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]})
            }
            (Wrapper::List, _) => json!({"type": "array", "items": {"type": "string"}}),
            (Wrapper::Json, _) if of.short_name() != "JSON" => json!({"type": "object"}),
            (Wrapper::Json | Wrapper::SchemaOrList | Wrapper::SchemaOrBool, _) => json!({}),
        }
    }
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// Such as `com.example.v1.Pool`.
pub fn custom_name(group: &str, version: &str, kind: &str) -> String {
    group.rsplit('.').chain([version, kind]).collect::<Vec<_>>().join(".")
}
