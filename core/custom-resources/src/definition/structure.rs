//! Whether a schema is structural.
//!
//! A schema is structural if it gives every field a type outside of `allOf`, `anyOf`, `oneOf` and `not`, and only constrains
//! values inside them. Pruning, defaulting and server-side apply rely on that, and do not check it again.

use muster_kinds::check::{self, Field};
use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde_json::Value;

use super::walk::{Role, each_inner};

pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const PRESERVES_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// What may not stand inside a junctor, and what the message says that it must be.
const ONLY_OUTSIDE_JUNCTORS: [(&str, &str); 12] = [
    ("type", "empty"),
    ("default", "undefined"),
    ("title", "empty"),
    ("description", "empty"),
    ("nullable", "false"),
    (PRESERVES_UNKNOWN, "false"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    ("x-kubernetes-list-map-keys", "empty"),
    ("x-kubernetes-list-type", "undefined"),
    ("x-kubernetes-map-type", "undefined"),
    ("x-kubernetes-validations", "empty"),
];

pub fn validate(root: &Value, at: Path, errors: &mut Errors) {
    check::run_at(root, at, errors, |root| {
        validate_root(root);
        validate_schema(root, "at the root");
    });
    validate_completeness(root, root, at, at, errors);
}

fn validate_root(root: Field) {
    if !matches!(root["type"].str(), "" | "object") {
        root.at("type").invalid("must be object at the root");
    }
    if let Some(entries) = root.some("additionalProperties") {
        entries.forbidden("must not be used at the root");
    }
    if !root[EMBEDDED].is_true() {
        validate_resource_fields(root);
    }
    let properties = root.at("properties");
    let metadata = properties.key("metadata");
    let says_more = keywords(&metadata).any(|keyword| !matches!(keyword, "type" | "default" | "properties"))
        || metadata["properties"].entries().any(|(name, _)| name != "name" && name != "generateName");
    if says_more {
        metadata.forbidden(
            "must not specify anything other than name and generateName, but metadata is implicitly specified",
        );
    }
}

/// The keywords of a schema, but for those that are only documentation to Kubernetes.
fn keywords(schema: &Value) -> impl Iterator<Item = &str> {
    schema.entries().map(|(name, _)| name.as_str()).filter(|name| !matches!(*name, "example" | "externalDocs"))
}

/// `place` is how the message about a missing type says where the schema stands.
fn validate_schema(schema: Field, place: &str) {
    let kind = schema.at("type");
    if *kind == "array" && !schema["items"].is_object() {
        schema.at("items").required("must be specified");
    }
    if schema[INT_OR_STRING].is_true() {
        for flag in [PRESERVES_UNKNOWN, EMBEDDED].into_iter().filter_map(|name| schema.some(name)) {
            flag.invalid("must be false if x-kubernetes-int-or-string is true");
        }
    }
    if schema[EMBEDDED].is_true() {
        validate_embedded(schema);
    } else if !schema[INT_OR_STRING].is_true() && !schema[PRESERVES_UNKNOWN].is_true() {
        kind.need_because(&format!("must not be empty {place}"));
    }
    each_inner(schema, |inner, role| match role {
        Role::Item => validate_schema(inner, "for specified array items"),
        Role::Property(_) | Role::Entry => validate_schema(inner, "for specified object fields"),
        Role::Alternative("anyOf", _) if spells_out_int_or_string(&schema) => {}
        Role::Alternative("allOf", 0) => validate_constraint(inner, spells_out_int_or_string(&inner)),
        Role::Alternative(..) => validate_constraint(inner, false),
    });
}

fn validate_embedded(schema: Field) {
    let kind = schema.at("type");
    let rule = "must be object if x-kubernetes-embedded-resource is true";
    if kind.need_because(rule) && *kind != "object" {
        kind.invalid(rule);
    }
    if let Some(entries) = schema.some("additionalProperties") {
        entries.forbidden("must not be used if x-kubernetes-embedded-resource is set");
    }
    if !schema[PRESERVES_UNKNOWN].is_true() {
        schema.at("properties").need_because(
            "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields",
        );
    }
    validate_resource_fields(schema);
}

fn validate_resource_fields(resource: Field) {
    let properties = resource.at("properties");
    for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let field = properties.key(name);
        if field.is_set() && field["type"] != wanted {
            field.at("type").invalid(&format!("must be {wanted}"));
        }
    }
}

/// Whether the schema has `anyOf: [{type: integer}, {type: string}]`, the one way for a type to stand in a junctor.
fn spells_out_int_or_string(schema: &Value) -> bool {
    let is_only = |alternative: &Value, kind: &str| alternative["type"] == kind && keywords(alternative).count() == 1;
    matches!(schema["anyOf"].items(), [first, second] if is_only(first, "integer") && is_only(second, "string"))
}

/// A schema inside a junctor.
fn validate_constraint(schema: Field, skips_any_of: bool) {
    for (name, must_be) in ONLY_OUTSIDE_JUNCTORS {
        if let Some(given) = schema.some(name) {
            given.forbidden(&format!("must be {must_be} to be structural"));
        }
    }
    if let Some(entries) = schema.some("additionalProperties").filter(|entries| **entries != false) {
        entries.forbidden("must be undefined to be structural");
    }
    each_inner(schema, |inner, role| {
        if role == Role::Property("metadata") {
            inner.forbidden("must not be specified in a nested context");
        }
        if role != Role::Entry && !(skips_any_of && matches!(role, Role::Alternative("anyOf", _))) {
            validate_constraint(inner, false);
        }
    });
}

/// A field that a junctor of the root constrains must be declared outside it. Kubernetes does not look at deeper junctors.
fn validate_completeness(
    constraint: &Value,
    declared: &Value,
    constraint_at: Path,
    declared_at: Path,
    errors: &mut Errors,
) {
    for junctor in ["allOf", "anyOf", "oneOf"] {
        let list_at = constraint_at.child(junctor);
        for (index, alternative) in constraint[junctor].items().iter().enumerate() {
            validate_declared(alternative, declared, list_at.index(index), declared_at, errors);
        }
    }
    validate_declared(&constraint["not"], declared, constraint_at.child("not"), declared_at, errors);
}

fn validate_declared(
    constraint: &Value,
    declared: &Value,
    constraint_at: Path,
    declared_at: Path,
    errors: &mut Errors,
) {
    if !constraint.is_object() {
        return;
    }
    if !declared.is_object() {
        return errors.required(declared_at, &format!("because it is defined in {constraint_at}"));
    }
    validate_completeness(constraint, declared, constraint_at, declared_at, errors);
    let [constraint_items, declared_items] = [&constraint_at, &declared_at].map(|at| at.child("items"));
    validate_declared(&constraint["items"], &declared["items"], constraint_items, declared_items, errors);
    let [constraint_fields, declared_fields] = [&constraint_at, &declared_at].map(|at| at.child("properties"));
    for (name, inner) in constraint["properties"].entries() {
        let field = &declared["properties"][name];
        validate_declared(inner, field, constraint_fields.key(name), declared_fields.key(name), errors);
    }
}
