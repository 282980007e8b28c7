//! The `components.schemas` of a document: the types that its paths name, and all that those refer to.

use muster_model::{
    Json,
    schema::{Field, Shape, Type, ValueType, Wrapper, table},
};
use muster_proto::Resource;
use serde_json::{Map, Value, json};

const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1";
const KIND_TAG: &str = "x-kubernetes-group-version-kind";

#[derive(Default)]
pub struct Schemas {
    done: Map<String, Value>,
    wanted: Vec<&'static Type>,
}

impl Schemas {
    /// Describes a custom resource by the schema that its definition declares, if that is not `null`.
    pub fn define(&mut self, Resource { group, version, kind, .. }: &Resource, mut schema: Value) {
        if schema.is_null() {
            return;
        }
        let properties = schema.field("properties");
        properties.set("metadata", json!({"allOf": [self.meta("ObjectMeta")]}));
        ["apiVersion", "kind"].into_iter().for_each(|name| properties.set_default(name, json!({"type": "string"})));
        schema.set(KIND_TAG, json!([{"group": group, "version": version, "kind": kind}]));
        self.done.insert(custom_name(group, version, kind), schema);
    }

    /// A reference to the schema of a kind.
    pub fn kind(&mut self, group: &str, version: &str, kind: &str) -> Value {
        if let Some(known) = table().kind(&crate::catalog::api_version(group, version), kind) {
            return self.refer(known);
        }
        // A kind that the table lacks is described as an object that can hold anything.
        let name = custom_name(group, version, kind);
        let tag = [json!({"group": group, "version": version, "kind": kind})];
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, KIND_TAG: tag});
        self.done.entry(&name).or_insert(schema);
        reference(&name)
    }

    /// A reference to a type of `meta/v1`, such as `Status`.
    pub fn meta(&mut self, name: &str) -> Value {
        table().named(&format!("{META}.{name}")).map_or_else(|| json!({"type": "object"}), |known| self.refer(known))
    }

    pub fn finish(mut self) -> Value {
        while let Some(next) = self.wanted.pop() {
            if !self.done.contains_key(next.name) {
                let schema = next.wrapper.map_or_else(|| self.object(next), |wrapper| wrapped(next, wrapper));
                self.done.insert(next.name.into(), schema);
            }
        }
        for (api_version_and_kind, name) in table().kinds() {
            let mut parts = api_version_and_kind.rsplit('/');
            let kind = parts.next();
            let version = parts.next();
            let group = parts.next().unwrap_or_default();
            if let Some(schema) = self.done.get_mut(name) {
                schema.list(KIND_TAG).push(json!({"group": group, "version": version, "kind": kind}));
            }
        }
        self.done.into()
    }

    fn refer(&mut self, to: &'static Type) -> Value {
        self.wanted.push(to);
        reference(to.name)
    }

    fn object(&mut self, of: &'static Type) -> Value {
        let mut schema = json!({"type": "object"});
        for field in &of.fields {
            schema.field("properties").set(field.name, self.property(field));
            if field.required {
                schema.list("required").push(field.name.into());
            }
        }
        schema.set("description", non_empty(of.description));
        schema.set("x-kubernetes-map-type", non_empty(of.map_type));
        schema.set("x-kubernetes-unions", of.unions.clone());
        schema
    }

    fn property(&mut self, field: &Field) -> Value {
        let mut element = self.element(field.value_type());
        element.set("enum", (!field.allowed.is_empty()).then(|| field.allowed.clone()));
        let mut property = match field.shape {
            // What stands beside a bare `$ref` is ignored.
            Shape::Single if element["$ref"].is_set() => json!({"allOf": [element]}),
            Shape::Single => element,
            Shape::List => json!({"type": "array", "items": element}),
            Shape::Map => json!({"type": "object", "additionalProperties": element}),
        };
        property.set("default", field.default.and_then(|default| serde_json::from_str::<Value>(default.get()).ok()));
        property.set("description", non_empty(field.description));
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
            ValueType::Message(list @ Type { wrapper: Some(Wrapper::List), .. }) => wrapped(list, Wrapper::List),
            ValueType::Message(message) => self.refer(message),
        }
    }
}

fn wrapped(of: &Type, wrapper: Wrapper) -> Value {
    match wrapper {
        Wrapper::Time | Wrapper::MicroTime => json!({"type": "string", "format": "date-time"}),
        Wrapper::Duration => json!({"type": "string"}),
        Wrapper::Quantity => json!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
        Wrapper::IntOrString => json!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]}),
        Wrapper::List => json!({"type": "array", "items": {"type": "string"}}),
        Wrapper::Json if of.short_name() != "JSON" => json!({"type": "object"}),
        Wrapper::Json | Wrapper::SchemaOrList | Wrapper::SchemaOrBool => json!({}),
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// Such as `com.example.v1.Pool`.
fn custom_name(group: &str, version: &str, kind: &str) -> String {
    group.rsplit('.').chain([version, kind]).collect::<Vec<_>>().join(".")
}
