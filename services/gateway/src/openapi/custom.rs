//! The schemas of a custom kind and of its list, from what its definition declares.
//!
//! Kubernetes does not publish a schema just as it is declared. It adds the fields that every object has, and for v2 it
//! leaves out whatever would make kubectl refuse an object that the server takes.

use muster_model::Json;
use muster_proto::Resource;
use serde_json::{Value, json};

use super::{
    Dialect,
    schemas::{KIND_TAG, Schemas, custom_name},
};

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// `spec` is that of the resource's definition.
pub fn define(resource: &Resource, mut spec: Value, schemas: &mut Schemas) {
    let Resource { group, version, kind, plural, .. } = resource;
    let list_kind = spec["names"]["listKind"].str().to_owned();
    let Some(declared) = spec.list("versions").iter_mut().find(|declared| declared["name"] == *version) else { return };
    let selectable = selectable_fields(declared);
    let tagged = |mut schema: Value, kind: &str| {
        schema.set(KIND_TAG, json!([{"group": group, "version": version, "kind": kind}]));
        schema.set("x-kubernetes-selectable-fields", selectable.clone());
        schema
    };

    let name = custom_name(group, version, kind);
    let object = object_schema(declared.field("schema").unset("openAPIV3Schema"), schemas);
    schemas.insert(&name, &tagged(object, kind));

    let mut list = json!({
        "description": format!("{list_kind} is a list of {kind}"),
        "type": "object",
        "required": ["items"],
        "properties": {
            "items": {"description": format!("List of {plural}."), "type": "array", "items": schemas.reference(&name)},
        },
    });
    schemas.add_common_list_fields(&mut list);
    schemas.insert_list(&name, custom_name(group, version, &list_kind), &tagged(list, &list_kind));
}

fn selectable_fields(version: &Value) -> Option<Vec<Value>> {
    let entry = |field: &Value| json!({"fieldPath": field["jsonPath"].str().trim_start_matches('.')});
    Some(version["selectableFields"].items().iter().map(entry).collect::<Vec<_>>()).filter(|all| !all.is_empty())
}

fn object_schema(mut schema: Value, schemas: &mut Schemas) -> Value {
    // A client of v2 takes the listed properties to be the only ones.
    if schema.is_null() || (schemas.dialect == Dialect::V2 && schema[KEEPS_UNKNOWN].is_true()) {
        return json!({"type": "object"});
    }
    publish(&mut schema, schemas);
    schemas.add_common_fields(&mut schema);
    schema
}

/// Rewrites a schema and all those beneath it.
fn publish(schema: &mut Value, schemas: &mut Schemas) {
    // `additionalProperties` may be a boolean.
    if !schema.is_object() {
        return;
    }
    schema.unset("example");
    schema.unset("externalDocs");
    match schemas.dialect {
        Dialect::V2 => reduce_to_v2(schema),
        Dialect::V3 => spell_out_int_or_string(schema),
    }
    for (key, inner) in schema.fields_mut() {
        match key.as_str() {
            "properties" => inner.fields_mut().values_mut().for_each(|property| publish(property, schemas)),
            "items" | "additionalProperties" => publish(inner, schemas),
            _ => {}
        }
    }

    let is_opaque = schemas.dialect == Dialect::V2 && schema[KEEPS_UNKNOWN].is_true();
    if schema["x-kubernetes-embedded-resource"].is_true() && !is_opaque {
        schemas.add_common_fields(schema);
        let required = schema.list("required");
        for name in ["kind", "apiVersion"].map(Value::from) {
            if !required.contains(&name) {
                required.push(name);
            }
        }
    }
}

fn reduce_to_v2(schema: &mut Value) {
    for key in ["allOf", "anyOf", "oneOf", "not", "default"] {
        schema.unset(key);
    }
    // v2 cannot say that a value may be null or have more fields, so it says nothing about the value's shape.
    let is_nullable = schema.unset("nullable").is_true();
    if is_nullable || schema[KEEPS_UNKNOWN].is_true() {
        schema.unset("items");
        schema.unset("properties");
        if is_nullable || matches!(schema["type"].str(), "array" | "object") {
            schema.unset("type");
        }
    }
    // kubectl takes a null for a missing value.
    let may_be_null = |name: &Value| {
        schema["properties"][name.str()]["nullable"].is_true() || schema["additionalProperties"]["nullable"].is_true()
    };
    let required: Vec<_> = schema["required"].items().iter().filter(|name| !may_be_null(name)).cloned().collect();
    schema.set("required", Some(required).filter(|required| !required.is_empty()));
}

/// Says in plain OpenAPI what the extension means, unless the schema does already.
fn spell_out_int_or_string(schema: &mut Value) {
    if !schema["x-kubernetes-int-or-string"].is_true() {
        return;
    }
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    if schema["anyOf"] == either || schema["allOf"][0]["anyOf"] == either {
        return;
    }
    if schema["anyOf"].is_set() {
        schema.list("allOf").insert(0, json!({"anyOf": either}));
    } else {
        schema.set("anyOf", either);
    }
}
