//! Whether a definition's schemas are structural, and their defaults and rules sound.
//!
//! A schema is structural if it gives every field a type outside of `allOf`, `anyOf`, `oneOf` and `not`. Pruning,
//! defaulting and server-side apply rely on that, and do not check it again.

use std::collections::BTreeSet;

use muster_cel::{Program, Wanted};
use muster_model::{
    Json,
    field::{Errors, Path},
    formats, quote,
};
use serde_json::Value;

use crate::{
    Schema,
    json_path::JsonPath,
    schema::{Inner, Rule},
};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

pub fn validate_versions(spec: &Value, errors: &mut Errors) {
    let versions = spec["versions"].items();
    // Kubernetes moves what all versions share to the top, and names it there.
    let place =
        |index: usize, field: &str, shared: &str| match versions.iter().all(|other| other[field] == versions[0][field])
        {
            true => (index == 0).then(|| format!("spec.{shared}")),
            false => Some(format!("spec.versions[{index}].{field}")),
        };
    for (index, version) in
        versions.iter().enumerate().filter(|(_, version)| version["schema"]["openAPIV3Schema"].is_set())
    {
        let root = place(index, "schema", "validation").map(|at| at + ".openAPIV3Schema");
        match (Schema::of_version(version), root.as_deref().map(Path::new)) {
            (Err(error), Some(at)) => errors.invalid(at, "", &error.to_string()),
            (Err(_), None) => {}
            (Ok(schema), at) => {
                at.inspect(|at| validate_root(&schema, *at, errors));
                if let Some(at) = place(index, "selectableFields", "selectableFields") {
                    selectable_fields(&schema, &version["selectableFields"], Path::new(&at), errors);
                }
            }
        }
    }
}

/// Where a schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    at: Path<'a>,
    /// What a missing type is called here.
    role: &'a str,
    /// The innermost list above it whose items have no earlier selves.
    uncorrelatable: Option<&'a Path<'a>>,
}

fn validate_root(schema: &Schema, at: Path, errors: &mut Errors) {
    if !matches!(schema.kind.as_str(), "" | "object") {
        return errors.invalid(at.child("type"), &schema.kind, "must be object at the root");
    }
    if schema.nullable {
        errors.forbidden(at.child("nullable"), "nullable cannot be true at the root");
    }
    if schema.additional_properties.is_some() {
        errors.forbidden(at.child("additionalProperties"), "must not be used at the root");
    }
    let says_more = |metadata: &Schema| metadata.properties.keys().any(|name| name != "name" && name != "generateName");
    if schema.properties.get("metadata").is_some_and(says_more) {
        let why = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.forbidden(at.child("properties").key("metadata"), why);
    }
    validate(schema, Place { at, role: "at the root", uncorrelatable: None }, errors);
}

fn validate(schema: &Schema, place: Place, errors: &mut Errors) {
    let at = place.at;
    let before = errors.len();
    validate_type(schema, place, errors);
    validate_keywords(schema, at, errors);
    validate_list_type(schema, at, errors);
    validate_junctors(schema, schema, at, errors);
    let properties = at.child("properties");
    for (name, inner) in &schema.properties {
        validate(inner, Place { at: properties.key(name), role: "for specified object fields", ..place }, errors);
    }
    if let Some(Inner::Schema(inner)) = &schema.additional_properties {
        validate(
            inner,
            Place { at: at.child("additionalProperties"), role: "for specified object fields", ..place },
            errors,
        );
    }
    if let Some(inner) = schema.item() {
        let uncorrelatable = place.uncorrelatable.or((!schema.is_list_of("map")).then_some(&at));
        validate(inner, Place { at: at.child("items"), role: "for specified array items", uncorrelatable }, errors);
    }
    if errors.len() == before {
        validate_default(schema, at.child("default"), errors);
    }
    let rules = at.child("x-kubernetes-validations");
    for (index, rule) in schema.rules.iter().enumerate() {
        validate_rule(schema, rule, Place { at: rules.index(index), ..place }, errors);
    }
}

fn validate_type(schema: &Schema, Place { at, role, .. }: Place, errors: &mut Errors) {
    let kind = schema.kind.as_str();
    let type_at = at.child("type");
    let is_embedded = schema.is_resource && role != "at the root";
    match kind {
        "" if is_embedded => errors.required(type_at, "must be object if x-kubernetes-embedded-resource is true"),
        "" if schema.is_int_or_string || schema.preserves_unknown == Some(true) => {}
        "" => errors.required(type_at, &format!("must not be empty {role}")),
        _ if !TYPES.contains(&kind) => errors.unsupported(type_at, kind, &TYPES),
        _ if is_embedded && kind != "object" => {
            errors.invalid(type_at, kind, "must be object if x-kubernetes-embedded-resource is true")
        }
        "array" if schema.items.is_none() => errors.required(at.child("items"), "must be specified"),
        _ => {}
    }
    if is_embedded && schema.properties.is_empty() && schema.preserves_unknown != Some(true) {
        let why =
            "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields";
        errors.required(at.child("properties"), why);
    }
    if schema.preserves_unknown == Some(false) {
        errors.invalid(at.child("x-kubernetes-preserve-unknown-fields"), false, "must be true or undefined");
    }
    for (name, given, needs, allowed) in [
        ("x-kubernetes-map-type", &schema.map_type, "object", &["atomic", "granular"][..]),
        ("x-kubernetes-list-type", &schema.list_type, "array", &["atomic", "set", "map"]),
    ] {
        if given.is_some() && kind != needs {
            errors.invalid(type_at, kind, &format!("must be {needs} if {name} is specified"));
        }
        if let Some(given) = given.as_deref().filter(|given| !allowed.contains(given)) {
            errors.unsupported(at.child(name), given, allowed);
        }
    }
}

fn validate_keywords(schema: &Schema, at: Path, errors: &mut Errors) {
    for (name, given) in [
        ("id", &schema.id),
        ("$ref", &schema.reference),
        ("definitions", &schema.definitions),
        ("dependencies", &schema.dependencies),
        ("patternProperties", &schema.pattern_properties),
        ("additionalItems", &schema.additional_items),
    ] {
        given.inspect(|_| errors.forbidden(at.child(name), &format!("{name} is not supported")));
    }
    if schema.unique_items {
        errors.forbidden(
            at.child("uniqueItems"),
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
        );
    }
    if matches!(schema.items, Some(Inner::Tuple)) {
        errors.forbidden(at.child("items"), "items must be a schema object and not an array");
    }
    if !schema.properties.is_empty() && !matches!(schema.additional_properties, None | Some(Inner::Flag(true))) {
        errors.forbidden(at.child("additionalProperties"), "additionalProperties and properties are mutual exclusive");
    }
    if let Some((pattern, Err(why))) = schema.pattern.as_ref().map(|pattern| (pattern, pattern.regex())) {
        errors.invalid(
            at.child("pattern"),
            &pattern.text,
            &format!("must be a valid regular expression, but isn't: {why}"),
        );
    }
}

fn validate_list_type(schema: &Schema, at: Path, errors: &mut Errors) {
    let keys_at = at.child("x-kubernetes-list-map-keys");
    let items_at = at.child("items");
    if !schema.list_map_keys.is_empty() && !schema.is_list_of("map") {
        errors.required(at.child("x-kubernetes-list-type"), "must be map if x-kubernetes-list-map-keys is non-empty");
    }
    let Some(item) = schema.item() else { return };
    if schema.is_list_of("set") && item.kind == "object" && item.map_type.as_deref() != Some("atomic") {
        let why = "must be atomic as item of a list with x-kubernetes-list-type=set";
        errors.invalid(items_at.child("x-kubernetes-map-type"), Value::from(item.map_type.clone()), why);
    }
    if !schema.is_list_of("map") {
        return;
    }
    if schema.list_map_keys.is_empty() {
        errors.required(keys_at, "must not be empty if x-kubernetes-list-type is map");
    }
    if item.kind != "object" {
        return errors.invalid(
            items_at.child("type"),
            &item.kind,
            "must be object if parent array's x-kubernetes-list-type is map",
        );
    }
    let properties = items_at.child("properties");
    for key in &schema.list_map_keys {
        let at = properties.key(key);
        match item.properties.get(key) {
            None => errors.invalid(
                keys_at,
                Value::from(schema.list_map_keys.clone()),
                "entries must all be names of item properties",
            ),
            Some(field) if matches!(field.kind.as_str(), "array" | "object") => {
                errors.invalid(
                    at.child("type"),
                    &field.kind,
                    "must be a scalar type if parent array's x-kubernetes-list-type is map",
                );
            }
            Some(field) if field.default.is_none() && !item.required.contains(key) => {
                let why = "this property is in x-kubernetes-list-map-keys, so it must have a default or be a required property";
                errors.required(at.child("default"), why);
            }
            Some(_) => {}
        }
    }
}

/// Inside `allOf`, `anyOf`, `oneOf` and `not`, a schema may only constrain values.
fn validate_junctors(schema: &Schema, outer: &Schema, at: Path, errors: &mut Errors) {
    for (name, alternatives) in [("allOf", &schema.all_of), ("anyOf", &schema.any_of), ("oneOf", &schema.one_of)] {
        let list = at.child(name);
        alternatives
            .iter()
            .enumerate()
            .for_each(|(index, inner)| validate_constraint(inner, outer, list.index(index), errors));
    }
    schema.not.as_ref().inspect(|inner| validate_constraint(inner, outer, at.child("not"), errors));
}

fn validate_constraint(schema: &Schema, outer: &Schema, at: Path, errors: &mut Errors) {
    let spells_out_int_or_string = matches!(schema.kind.as_str(), "integer" | "string") && outer.kind.is_empty();
    for (name, is_given, must_be) in [
        ("description", schema.description.is_some(), "empty"),
        ("title", schema.title.is_some(), "empty"),
        ("type", !schema.kind.is_empty() && !spells_out_int_or_string, "empty"),
        ("default", schema.default.is_some(), "undefined"),
        ("additionalProperties", schema.additional_properties.is_some(), "undefined"),
        ("nullable", schema.nullable, "false"),
        ("x-kubernetes-validations", !schema.rules.is_empty(), "empty"),
    ] {
        if is_given {
            errors.forbidden(at.child(name), &format!("must be {must_be} to be structural"));
        }
    }
    validate_keywords(schema, at, errors);
    validate_junctors(schema, outer, at, errors);
    let properties = at.child("properties");
    schema
        .properties
        .iter()
        .for_each(|(name, inner)| validate_constraint(inner, Schema::anything(), properties.key(name), errors));
    schema.item().inspect(|inner| validate_constraint(inner, Schema::anything(), at.child("items"), errors));
}

fn validate_default(schema: &Schema, at: Path, errors: &mut Errors) {
    let Some(default) = &schema.default else { return };
    let mut unknown = Vec::new();
    match schema.prune(&mut default.clone(), at, crate::Nulls::Dropped, &mut unknown) {
        Err(mismatch) => errors.invalid(at, default, &mismatch.message),
        Ok(()) if !unknown.is_empty() => errors.invalid(at, default, "must not have unknown fields"),
        Ok(()) => schema.validate(default, None, at, errors),
    }
}

fn validate_rule(schema: &Schema, rule: &Rule, Place { at, uncorrelatable, .. }: Place, errors: &mut Errors) {
    let is_old_optional = rule.optional_old_self == Some(true);
    if rule.rule.trim().is_empty() {
        return errors.required(at.child("rule"), "rule is not specified");
    }
    if rule.message.trim().contains('\n') {
        errors.invalid(at.child("message"), &rule.message, "message must not contain line breaks");
    }
    if let Some(reason) = rule.reason.as_deref().filter(|reason| !REASONS.contains(reason)) {
        errors.unsupported(at.child("reason"), reason, &REASONS);
    }
    if !rule.field_path.is_empty() && field_at(schema, &rule.field_path).is_none() {
        errors.invalid(at.child("fieldPath"), &rule.field_path, "fieldPath must be a valid path");
    }
    if !rule.message_expression.is_empty()
        && let Err(why) = rule
            .message_program()
            .map_err(Clone::clone)
            .and_then(|program| program.check(schema, is_old_optional, Wanted::Text))
    {
        errors.invalid(
            at.child("messageExpression"),
            &rule.message_expression,
            &why.describe(&rule.message_expression),
        );
    }
    let checked = rule
        .program()
        .map_err(Clone::clone)
        .and_then(|program| program.check(schema, is_old_optional, Wanted::Truth).map(|()| program));
    match (checked.map(Program::reads_old_self), uncorrelatable) {
        (Err(why), _) => errors.invalid(at.child("rule"), &rule.rule, &why.describe(&rule.rule)),
        (Ok(true), Some(list)) => {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            errors.invalid(at.child("rule"), &rule.rule, &why);
        }
        (Ok(false), _) if is_old_optional => {
            errors.invalid(at.child("optionalOldSelf"), true, "may not be set if oldSelf is not used in rule")
        }
        _ => {}
    }
}

fn field_at<'a>(schema: &'a Schema, path: &str) -> Option<&'a Schema> {
    JsonPath::parse(path)?.fields()?.into_iter().try_fold(schema, Schema::field)
}

fn selectable_fields(schema: &Schema, fields: &Value, at: Path, errors: &mut Errors) {
    const MOST: usize = 8;
    let mut seen = BTreeSet::new();
    for (index, path) in fields.items().iter().map(|field| field["jsonPath"].str()).enumerate() {
        let item = at.index(index);
        let at = item.child("jsonPath");
        match field_at(schema, path).map(|field| field.kind.as_str()) {
            _ if path.is_empty() => errors.required(at, ""),
            None => errors.invalid(at, path, "is an invalid path: does not refer to a valid field"),
            Some("string" | "boolean" | "integer") if seen.insert(path) => {}
            Some("string" | "boolean" | "integer") => errors.duplicate(at, path),
            Some(_) => {
                let why = "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.";
                errors.invalid(at, path, why);
            }
        }
    }
    if seen.len() > MOST {
        errors.too_many(at, seen.len(), MOST);
    }
}

pub fn warn_of_formats(schema: &Schema, warnings: &mut Vec<String>) {
    let format = schema.format.as_str();
    if schema.kind == "string" && !format.is_empty() && formats::check_for(format).is_none() {
        warnings.push(format!("unrecognized format {}", quote(format)));
    }
    schema.children().for_each(|inner| warn_of_formats(inner, warnings));
}
