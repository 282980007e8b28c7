//! Validation of an `x-kubernetes-embedded-resource`.

use muster_kinds::{check, syntax};
use muster_model::field::{Errors, Path};
use serde_json::Value;

pub fn validate(resource: &Value, at: Path, errors: &mut Errors) {
    for name in ["apiVersion", "kind"] {
        let at = at.child(name);
        let value = &resource[name];
        match value.as_str() {
            _ if value.is_null() => errors.required(at, ""),
            None => errors.invalid(at, value, "must be a string"),
            Some("") => errors.invalid(at, value, "must not be empty"),
            Some(text) if name == "kind" => {
                kind_syntax(text).iter().for_each(|problem| errors.invalid(at, value, problem))
            }
            Some(text) if text.matches('/').count() > 1 => {
                errors.invalid(at, value, &format!("unexpected GroupVersion string: {text}"))
            }
            Some(_) => {}
        }
    }
    let metadata = &resource["metadata"];
    check::run_at(metadata, at.child("metadata"), errors, |meta| {
        meta.at("name").allow_syntax(syntax::path_segment);
        meta.at("namespace").allow_syntax(muster_model::names::dns_label);
        muster_kinds::validate_labels(meta.at("labels"));
        muster_kinds::validate_annotations(meta.at("annotations"));
    });
}

pub fn kind_syntax(kind: &str) -> Vec<String> {
    let problems = syntax::dns_1035_label(&kind.to_lowercase());
    syntax::unless(
        problems.is_empty(),
        &format!("may have mixed case, but should otherwise match: {}", problems.join(",")),
    )
}
