//! The keywords of OpenAPI and of Kubernetes' extensions: which a definition may use, and how they go together.

use std::collections::BTreeSet;

use muster_cel::Pattern;
use muster_kinds::check::{self, Field, holds};
use muster_model::{Json, field::Errors};
use serde_json::Value;

use super::{
    structure::{EMBEDDED, PRESERVES_UNKNOWN},
    walk::{Role, each_inner, each_schema},
};
use crate::schema::check_for_objects;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 6] = ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// What holds for a schema because of those above it.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    is_beneath_root: bool,
    /// Whether it is within the `apiVersion`, `kind` or `metadata` of a resource.
    is_in_meta: bool,
    /// Why it may have no default, such as `in top-level metadata`.
    bans_defaults: Option<&'a str>,
}

pub fn validate(root: Field) {
    validate_schema(root, Place::default());
}

fn validate_schema(schema: Field, place: Place) {
    validate_support(schema);
    if let Some((default, reason)) = schema.some("default").zip(place.bans_defaults) {
        default.forbidden(&format!("must not be set {reason}"));
    }
    if let Some(flag) = schema.some(EMBEDDED).filter(|_| place.is_in_meta) {
        flag.forbidden("must not be used inside of resource meta");
    }
    let entries = schema.at("additionalProperties");
    if entries.is_set() && *entries != true && schema["properties"].is_set() {
        entries.forbidden("additionalProperties and properties are mutual exclusive");
    }
    each_inner(schema, |inner, role| {
        let beneath = Place { is_beneath_root: true, ..place };
        match role {
            Role::Property(name @ ("apiVersion" | "kind" | "metadata")) if !place.is_beneath_root => {
                let reason = format!("in top-level {name}");
                validate_schema(inner, Place { is_in_meta: true, bans_defaults: Some(&reason), ..beneath });
            }
            Role::Property("apiVersion" | "kind" | "metadata") if schema[EMBEDDED].is_true() => {
                validate_schema(inner, Place { is_in_meta: true, ..beneath });
            }
            Role::Entry if place.is_in_meta => {
                let reason = "inside additionalProperties applying to object metadata";
                validate_schema(inner, Place { bans_defaults: Some(reason), ..beneath });
            }
            _ => validate_schema(inner, beneath),
        }
    });
    if schema[PRESERVES_UNKNOWN] == false {
        schema.at(PRESERVES_UNKNOWN).invalid("must be true or undefined");
    }
    validate_topology(schema, MAP_TYPE, "object", &["atomic", "granular"]);
    validate_topology(schema, LIST_TYPE, "array", &["atomic", "set", "map"]);
    validate_list(schema);
}

fn validate_support(schema: Field) {
    schema.at("type").allow_one_of(&TYPES);
    for name in UNSUPPORTED.into_iter().filter(|name| schema[name].is_set()) {
        schema.at(name).forbidden(&format!("{name} is not supported"));
    }
    if schema["type"] == "null" {
        schema.at("type").forbidden("type cannot be set to null, use nullable as an alternative");
    }
    if !schema["items"].items().is_empty() {
        schema.at("items").forbidden("items must be a schema object and not an array");
    }
    if let Some(flag) = schema.some("uniqueItems") {
        flag.forbidden("uniqueItems cannot be set to true since the runtime complexity becomes quadratic");
    }
}

fn validate_topology(schema: Field, name: &str, needed_type: &str, allowed: &[&str]) {
    let Some(given) = schema.some(name) else { return };
    need_value(schema.at("type"), needed_type, &format!("must be {needed_type} if {name} is specified"));
    given.one_of(allowed);
}

fn need_value(field: Field, wanted: &str, rule: &str) {
    if field.need_because(rule) && *field != wanted {
        field.invalid(rule);
    }
}

fn validate_list(list: Field) {
    let list_type = list.at(LIST_TYPE);
    let item = list.at("items");
    if list[LIST_KEYS].is_set() {
        need_value(list_type, "map", "must be map if x-kubernetes-list-map-keys is non-empty");
    }
    match list_type.str() {
        "set" if list["type"] == "array" => validate_set_item(item),
        "set" => {}
        "map" => validate_keyed_list(list),
        _ => return,
    }
    if let Some(flag) = item.some("nullable") {
        flag.forbidden(&format!("cannot be nullable when x-kubernetes-list-type is {}", list_type.str()));
    }
    if *list_type == "map" {
        list[LIST_KEYS].items().iter().for_each(|key| validate_key_is_there(item, key.str()));
    }
}

fn validate_set_item(item: Field) {
    let rule = "must be atomic as item of a list with x-kubernetes-list-type=set";
    match item["type"].str() {
        "array" if item[LIST_TYPE].is_set() && item[LIST_TYPE] != "atomic" => item.at(LIST_TYPE).invalid(rule),
        // Kubernetes shows the list type here.
        "object" if item[MAP_TYPE] != "atomic" => item.at(MAP_TYPE).invalid_as(&item[LIST_TYPE], rule),
        _ => {}
    }
}

fn validate_keyed_list(list: Field) {
    let keys = list.at(LIST_KEYS);
    let item = list.at("items");
    keys.need_because("must not be empty if x-kubernetes-list-type is map");
    if item.is_null() {
        return item.required("must have a schema if x-kubernetes-list-type is map");
    }
    if !item.is_object() {
        return item.invalid("must only have a single schema if x-kubernetes-list-type is map");
    }
    if item["type"] != "object" {
        return item.at("type").invalid("must be object if parent array's x-kubernetes-list-type is map");
    }
    let properties = item.at("properties");
    let mut seen = BTreeSet::new();
    for key in keys.items().iter().map(Json::str) {
        let field = properties.key(key);
        if field.is_null() {
            keys.invalid("entries must all be names of item properties");
        } else if matches!(field["type"].str(), "array" | "object") {
            field
                .at("type")
                .invalid_as("object", "must be a scalar type if parent array's x-kubernetes-list-type is map");
        }
        if !seen.insert(key) {
            keys.invalid("must not contain duplicate entries");
        }
    }
}

/// Every item of a keyed list must have a value for each key.
fn validate_key_is_there(item: Field, key: &str) {
    let properties = item.at("properties");
    let field = properties.key(key);
    let because = "this property is in x-kubernetes-list-map-keys";
    if field.is_set() && field["default"].is_null() && !holds(&item["required"], key) {
        field.at("default").required(&format!("{because}, so it must have a default or be a required property"));
    }
    if let Some(flag) = field.some("nullable") {
        flag.forbidden(&format!("{because}, so it cannot be nullable"));
    }
}

pub fn validate_patterns(root: Field) {
    each_schema(root, &mut |schema| {
        if let Some(pattern) = schema.some("pattern")
            && let Err(why) = Pattern::from(pattern.str().to_owned()).regex()
        {
            pattern.invalid(&format!("must be a valid regular expression, but isn't: {why}"));
        }
    });
}

/// Whether `matches` holds for the schema or any beneath it.
pub fn any_schema(root: &Value, matches: impl Fn(&Value) -> bool) -> bool {
    let mut is_found = false;
    check::run(root, &mut Errors::default(), |root| each_schema(root, &mut |schema| is_found |= matches(&schema)));
    is_found
}

/// Whether Kubernetes gives up on a schema before it asks if that is structural.
pub fn is_unreadable(schema: &Value) -> bool {
    UNSUPPORTED.iter().chain(&["$schema"]).any(|name| !check::is_blank(&schema[name]))
        || !schema["items"].items().is_empty()
        || schema[PRESERVES_UNKNOWN] == false
}

/// The formats of a definition's strings that Kubernetes does not check.
pub fn unknown_formats(definition: &Value) -> BTreeSet<String> {
    let mut unknown = BTreeSet::new();
    for version in definition["spec"]["versions"].items() {
        check::run(&version["schema"]["openAPIV3Schema"], &mut Errors::default(), |root| {
            each_schema(root, &mut |schema| {
                if let Some(format) = schema["format"].as_str()
                    && schema["type"] == "string"
                    && check_for_objects(format).is_none()
                {
                    unknown.insert(format.to_owned());
                }
            });
        });
    }
    unknown
}
