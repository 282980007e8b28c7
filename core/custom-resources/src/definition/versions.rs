//! Validation of a definition's versions.
//!
//! Kubernetes moves each part that all versions have alike to the top of the spec, and validates and names it there. So a
//! fault in the only version's schema is reported under `spec.validation`.

use std::collections::BTreeSet;

use muster_kinds::check::{self, Field};
use muster_model::{
    Json,
    field::{Errors, Path, Verbatim},
    quote,
};
use serde_json::Value;

use super::{defaults, keywords, rules, selectable, structure, validate::label_syntax};
use crate::Schema;

const SPEC: Path = Path::new("spec");
const MAX_WARNING_BYTES: usize = 256;
const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
/// The status is validated apart from the rest, so the root may have nothing that ties the two together.
const BANNED_AT_ROOT_WITH_STATUS: [&str; 22] = [
    "id",
    "$schema",
    "$ref",
    "nullable",
    "default",
    "enum",
    "maxProperties",
    "minProperties",
    "allOf",
    "oneOf",
    "anyOf",
    "not",
    "additionalProperties",
    "patternProperties",
    "dependencies",
    "additionalItems",
    "definitions",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
];
const ALLOWED_AT_ROOT_WITH_STATUS: &str = "[Description Type Format Title Maximum ExclusiveMaximum Minimum \
    ExclusiveMinimum MaxLength MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties \
    ExternalDocs Example XPreserveUnknownFields XValidations]";

/// Which parts all versions have alike.
struct Shared {
    schema: bool,
    subresources: bool,
    columns: bool,
    selectable: bool,
}

impl Shared {
    fn among(versions: &[Value]) -> Self {
        let is_shared = |part: &str| versions.windows(2).all(|pair| pair[0][part] == pair[1][part]);
        Self {
            schema: is_shared("schema"),
            subresources: is_shared("subresources"),
            columns: is_shared("additionalPrinterColumns"),
            selectable: is_shared("selectableFields"),
        }
    }
}

/// Checks what each version has of its own, and the list of versions.
pub fn validate_each(spec: &Value, old: Option<&Value>, errors: &mut Errors) {
    let versions = spec["versions"].items();
    let shared = Shared::among(versions);
    let list_at = SPEC.child("versions");
    check::run_at(&spec["versions"], list_at, errors, |versions| {
        versions.each().for_each(|version| _ = version.at("schema.openAPIV3Schema").need());
    });
    for (index, version) in versions.iter().enumerate() {
        let at = list_at.index(index);
        check::run_at(version, at, errors, |version| {
            version.at("name").syntax(label_syntax);
            deprecation_warning(version);
        });
        if !shared.schema {
            validate_schema(version, old, has_status(version), at.child("schema"), errors);
        }
        validate_other_parts(version, &shared, false, at, errors);
    }
    check::run_at(spec, SPEC, errors, validate_list);
}

pub fn validate_shared(spec: &Value, old: Option<&Value>, errors: &mut Errors) {
    let versions = spec["versions"].items();
    let Some(first) = versions.first() else { return };
    let shared = Shared::among(versions);
    if shared.schema {
        validate_schema(first, old, versions.iter().any(has_status), SPEC.child("validation"), errors);
    }
    validate_other_parts(first, &shared, true, SPEC, errors);
}

fn has_status(version: &Value) -> bool {
    version["subresources"]["status"].is_set()
}

fn validate_list(spec: Field) {
    let versions = spec.at("versions");
    let names: Vec<_> = versions.items().iter().map(|version| version["name"].str()).collect();
    let shown = || Verbatim(Value::from(names.clone()));
    if names.iter().collect::<BTreeSet<_>>().len() < names.len() {
        versions.invalid_as(shown(), "must contain unique version names");
    }
    if versions.items().iter().filter(|version| version["storage"].is_true()).count() != 1 {
        versions.invalid_as(shown(), "must have exactly one version marked as storage version");
    }
    if let Some(first) = names.first().filter(|name| !name.is_empty()) {
        spec.at("version").syntax_of(first, label_syntax);
    }
}

/// Checks the parts of a version beside its schema: those that are shared if `is_top`, and otherwise the rest.
fn validate_other_parts(version: &Value, shared: &Shared, is_top: bool, at: Path, errors: &mut Errors) {
    check::run_at(version, at, errors, |version| {
        if let Some(scale) = version.some("subresources.scale").filter(|_| shared.subresources == is_top) {
            validate_scale(scale);
        }
        if shared.columns == is_top {
            version.at("additionalPrinterColumns").each().for_each(validate_column);
        }
    });
    let fields = &version["selectableFields"];
    let schema = &version["schema"]["openAPIV3Schema"];
    let at = at.child("selectableFields");
    if fields.is_null() || shared.selectable != is_top {
        return;
    }
    // Kubernetes looks for the schema only where it finds the fields. So they must be shared if it is, and only then.
    if shared.schema == is_top && schema.is_set() {
        selectable::validate(fields, schema, at, errors);
    } else if is_top {
        errors.invalid(at, "", "may only be set when validations.schema is included");
    } else {
        errors.invalid(at, "", "may only be set when `version.schema.openAPIV3Schema` is not included");
    }
}

fn validate_schema(version: &Value, old: Option<&Value>, has_status: bool, at: Path, errors: &mut Errors) {
    let root = &version["schema"]["openAPIV3Schema"];
    if root.is_null() {
        return;
    }
    let at = at.child("openAPIV3Schema");
    let before = errors.len();
    check::run_at(root, at, errors, |root| validate_root(root, has_status));

    let mut sound = None;
    if !keywords::any_schema(root, keywords::is_unreadable) && validate_structure(root, at, errors) {
        let before = errors.len();
        match Schema::of_version(version) {
            Ok(schema) => {
                defaults::validate(&schema, at, errors);
                sound = Some(schema).filter(|_| errors.len() == before);
            }
            Err(error) => errors.invalid(at, "", &error.to_string()),
        }
    }
    check::run_at(root, at, errors, keywords::validate);
    if let Some(schema) = sound {
        rules::validate(&schema, at, &rules::Stored::of(version, old), errors);
    }
    if errors.len() == before && keywords::any_schema(root, |schema| schema["$schema"].is_set()) {
        errors.invalid(at, "", "OpenAPIV3Schema 'schema' is not supported");
    }
}

/// Reports the faults in the order of their text, and returns whether there were none.
fn validate_structure(root: &Value, at: Path, errors: &mut Errors) -> bool {
    let mut found = Errors::default();
    structure::validate(root, at, &mut found);
    check::run_at(root, at, &mut found, keywords::validate_patterns);
    let mut sorted: Vec<_> = found.iter().collect();
    sorted.sort_by_cached_key(|error| error.to_string());
    for error in sorted {
        errors.add(error.reason, Path::new(&error.field), &error.message, None, "");
    }
    found.is_empty()
}

fn validate_root(root: Field, has_status: bool) {
    let if_enabled = "at the root of the schema if the status subresource is enabled";
    if has_status && !matches!(root["type"].str(), "" | "object") {
        root.at("type").invalid(&format!("only \"object\" is allowed as the type {if_enabled}"));
    } else if has_status && BANNED_AT_ROOT_WITH_STATUS.iter().any(|name| root[name].is_set()) {
        root.invalid(&format!("only {ALLOWED_AT_ROOT_WITH_STATUS} fields are allowed {if_enabled}"));
    }
    if let Some(flag) = root.some("nullable") {
        flag.forbidden("nullable cannot be true at the root");
    }
}

/// The warning travels in a header.
fn deprecation_warning(version: Field) {
    let Some(warning) = version.some("deprecationWarning") else { return };
    if !version["deprecated"].is_true() {
        return warning.invalid("can only be set for deprecated versions");
    }
    if warning.str().len() > MAX_WARNING_BYTES {
        warning.invalid(&format!("must be <= {MAX_WARNING_BYTES} characters long"));
    }
    if warning.is_empty() {
        warning.invalid("must not be an empty string");
    }
    // Go's quoting leaves just the printable characters as they are.
    let is_printable = |character: char| character.is_ascii_graphic() || !quote(&character.to_string()).contains('\\');
    if let Some(index) = warning.str().find(|character| !is_printable(character)) {
        let rule = "must only contain printable UTF-8 characters";
        warning.invalid(&format!("{rule}; non-printable character found at index {index}"));
    }
}

fn validate_scale(scale: Field) {
    scale_path(scale.at("specReplicasPath"), &[".spec."], "should be a json path under .spec");
    scale_path(scale.at("statusReplicasPath"), &[".status."], "should be a json path under .status");
    if let Some(path) = scale.some("labelSelectorPath").filter(|path| !path.is_empty()) {
        scale_path(path, &[".spec.", ".status."], "should be a json path under either .spec or .status");
    }
}

fn scale_path(path: Field, roots: &[&str], rule: &str) {
    if !is_json_path(path) {
        return;
    }
    // A write to the scale nests as deep as the path.
    if !roots.iter().any(|root| path.str().starts_with(root))
        || path.str().matches('.').count() >= muster_model::schema::MAX_DEPTH
    {
        path.invalid(rule);
    }
}

fn is_json_path(path: Field) -> bool {
    let is_path = path.str().starts_with('.');
    if path.need() && !is_path {
        path.invalid("must be a simple json path starting with .");
    }
    is_path
}

fn validate_column(column: Field) {
    column.at("name").need();
    let kind = column.at("type");
    let types = format!("must be one of {}", COLUMN_TYPES.join(","));
    if kind.need_because(&types) && !COLUMN_TYPES.contains(&kind.str()) {
        kind.invalid(&types);
    }
    if let Some(format) = column.some("format").filter(|format| !COLUMN_FORMATS.contains(&format.str())) {
        format.invalid(&format!("must be one of {}", COLUMN_FORMATS.join(",")));
    }
    is_json_path(column.at("JSONPath").holding(&column["jsonPath"]));
}
