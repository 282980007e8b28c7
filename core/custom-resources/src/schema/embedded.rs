//! The `apiVersion`, `kind` and `metadata` of an `x-kubernetes-embedded-resource`, which no schema has to declare.

use muster_kinds::{check, syntax};
use muster_model::{
    Json,
    field::{Errors, Path},
    names,
    schema::{Mismatch, Unknown, conform, table},
};
use serde_json::{Value, json};

use super::{Schema, prune::MAX_UNKNOWN};

/// What becomes of a field of a resource that has the wrong type.
#[derive(Clone, Copy, PartialEq)]
pub enum Malformed {
    /// As in a request.
    Refused,
    /// As in a stored object, which must stay readable if its schema has changed.
    Dropped,
}

impl Schema {
    /// Gives the metadata of each resource beneath this schema its usual form, and adds the paths of its unknown fields.
    pub(crate) fn conform_embedded(
        &self,
        value: &mut Value,
        at: Path,
        malformed: Malformed,
        unknown: &mut Unknown,
    ) -> Result<(), Mismatch> {
        if let Some(schema) = self.item() {
            for (index, item) in value.items_mut().iter_mut().enumerate() {
                schema.conform_resources(item, at.index(index), malformed, unknown)?;
            }
        }
        for (name, field) in value.as_object_mut().into_iter().flatten() {
            if let Some(schema) = self.declared_field(name) {
                schema.conform_resources(field, self.path_of(&at, name), malformed, unknown)?;
            }
        }
        Ok(())
    }

    /// The same, for the value itself too.
    pub(crate) fn conform_resources(
        &self,
        value: &mut Value,
        at: Path,
        malformed: Malformed,
        unknown: &mut Unknown,
    ) -> Result<(), Mismatch> {
        if !self.holds_resource {
            return Ok(());
        }
        if self.is_resource {
            conform_resource(value, at, malformed, unknown)?;
        }
        self.conform_embedded(value, at, malformed, unknown)
    }

    /// Validates each resource beneath this schema.
    pub(crate) fn validate_embedded(&self, value: &Value, at: Path, errors: &mut Errors) {
        if let Some(schema) = self.item() {
            for (index, item) in value.items().iter().enumerate() {
                schema.validate_resources(item, at.index(index), errors);
            }
        }
        for (name, field) in value.entries() {
            if let Some(schema) = self.declared_field(name) {
                schema.validate_resources(field, self.path_of(&at, name), errors);
            }
        }
    }

    /// The same, for the value itself too.
    pub(crate) fn validate_resources(&self, value: &Value, at: Path, errors: &mut Errors) {
        if self.is_resource && value.is_object() {
            validate_resource(value, at, errors);
        }
        if self.holds_resource {
            self.validate_embedded(value, at, errors);
        }
    }

    /// A declared field follows a dot, and an entry of a map stands in brackets.
    pub(super) fn path_of<'a>(&self, at: &'a Path, name: &'a str) -> Path<'a> {
        if self.properties.contains_key(name) { at.child(name) } else { at.key(name) }
    }
}

fn conform_resource(
    resource: &mut Value,
    at: Path,
    malformed: Malformed,
    unknown: &mut Unknown,
) -> Result<(), Mismatch> {
    let refusal = |name: &str, value: &Value, why: &str| {
        let mut errors = Errors::default();
        errors.invalid(at.child(name), value, why);
        Mismatch { path: at.child(name).to_string(), message: errors.to_string() }
    };
    for name in ["apiVersion", "kind"] {
        match resource.get(name).filter(|value| !value.is_string()) {
            Some(value) if malformed == Malformed::Refused => return Err(refusal(name, value, "must be a string")),
            Some(_) => drop(resource.unset(name)),
            None => {}
        }
    }
    let Some(metadata) = resource.get_mut("metadata") else { return Ok(()) };
    if malformed == Malformed::Dropped {
        let Some(fields) = metadata.as_object_mut() else { return Ok(()) };
        fields.retain(|name, field| conform_metadata(&mut json!({name: field})).is_ok());
    }
    let found = conform_metadata(metadata).map_err(|mismatch| refusal("metadata", metadata, &mismatch.message))?;
    let room = MAX_UNKNOWN.saturating_sub(unknown.len());
    unknown.extend(found.iter().take(room).map(|path| format!("{}.{path}", at.child("metadata"))));
    Ok(())
}

/// Makes of a resource's `metadata` what Go's `ObjectMeta` would, and gives the paths of the fields that this drops.
pub fn conform_metadata(metadata: &mut Value) -> Result<Unknown, Mismatch> {
    let Some(message) = table().named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta") else { return Ok(Vec::new()) };
    if metadata.is_null() {
        *metadata = json!({});
    }
    conform(metadata, message)
}

fn validate_resource(resource: &Value, at: Path, errors: &mut Errors) {
    for name in ["apiVersion", "kind"] {
        let at = at.child(name);
        match resource.get(name) {
            None => errors.required(at, ""),
            Some(Value::String(text)) if text.is_empty() => errors.invalid(at, text, "must not be empty"),
            Some(Value::String(text)) if name == "kind" => {
                kind_syntax(text).iter().for_each(|problem| errors.invalid(at, text, problem))
            }
            Some(Value::String(text)) if text.matches('/').count() > 1 => {
                errors.invalid(at, text, &format!("unexpected GroupVersion string: {text}"))
            }
            Some(Value::String(_)) => {}
            Some(other) => errors.invalid(at, other, "must be a string"),
        }
    }
    // What was applied has not been conformed yet.
    let mut metadata = resource["metadata"].clone();
    match conform_metadata(&mut metadata) {
        Ok(_) => validate_metadata(metadata, at.child("metadata"), errors),
        Err(mismatch) => errors.invalid(at.child("metadata"), &resource["metadata"], &mismatch.message),
    }
}

/// An embedded resource needs no name, and any name will do that could be part of a URL.
fn validate_metadata(mut metadata: Value, at: Path, errors: &mut Errors) {
    let prefix = metadata.unset("generateName");
    for problem in syntax::path_segment(&format!("{}x", prefix.str())) {
        errors.invalid(at.child("generateName"), &prefix, &problem);
    }
    metadata.set_default("name", "unnamed");
    let namespace = metadata.unset("namespace");
    check::run_at(&metadata, at, errors, |metadata| {
        metadata.at("namespace").holding(&namespace).allow_syntax(names::dns_label);
        metadata.at("generation").not_negative();
        muster_kinds::validate_object_meta(metadata, None, syntax::path_segment);
        for entry in metadata.at("managedFields").each() {
            if !matches!(entry["operation"].str(), "Apply" | "Update") {
                entry.at("operation").invalid("must be `Apply` or `Update`");
            }
            if !matches!(entry["fieldsType"].str(), "" | "FieldsV1") {
                entry.at("fieldsType").invalid("must be `FieldsV1`");
            }
            entry.at("manager").max_bytes(128);
            entry.at("subresource").max_bytes(256);
        }
    });
}

pub fn kind_syntax(kind: &str) -> Vec<String> {
    let problems = syntax::dns_1035_label(&kind.to_lowercase());
    syntax::unless(
        problems.is_empty(),
        &format!("may have mixed case, but should otherwise match: {}", problems.join(",")),
    )
}
