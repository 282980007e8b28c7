//! The validation of a SubjectAccessReview, its local form and its form for oneself.

use muster_kinds::check::{self, Field};
use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    names,
};
use serde_json::Value;

use super::question::AUTHORIZATION;

/// `namespace` is the one that a LocalSubjectAccessReview was sent to.
pub fn validate(review: &Value, namespace: &str) -> Result<(), Status> {
    let kind = review["kind"].str();
    let is_local = kind == "LocalSubjectAccessReview";
    if is_local && review["metadata"]["namespace"] != namespace {
        let message = "the namespace of the provided object does not match the namespace sent on the request";
        return Err(Status::bad_request(message));
    }
    let spec = &review["spec"];
    let on_resource = &spec["resourceAttributes"];
    let on_path = &spec["nonResourceAttributes"];
    let mut errors = Errors::default();
    let at = Path::new("spec");
    match (on_resource.is_set(), on_path.is_set()) {
        (true, true) => errors.invalid(
            at.child("nonResourceAttributes"),
            on_path,
            "cannot be specified in combination with resourceAttributes",
        ),
        (false, false) => errors.invalid(
            at.child("resourceAttributes"),
            Value::Null,
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        ),
        _ => {}
    }
    if kind != "SelfSubjectAccessReview" && !spec["user"].is_set() && !spec["groups"].is_set() {
        errors.invalid(at.child("user"), "", "at least one of user or group must be specified");
    }
    let attributes_at = at.child("resourceAttributes");
    for name in ["fieldSelector", "labelSelector"] {
        check::run_at(&on_resource[name], attributes_at.child(name), &mut errors, |selector| {
            validate_selector(selector, name)
        });
    }
    let metadata = &review["metadata"];
    let is_allowed = |field: &str| matches!(field, "namespace" | "managedFields" | "creationTimestamp");
    if metadata.entries().any(|(field, value)| value.is_set() && !is_allowed(field)) {
        let why = if is_local { "must be empty except for namespace" } else { "must be empty" };
        errors.invalid(Path::new("metadata"), metadata, why);
    }
    if is_local && on_resource.is_set() && on_resource["namespace"].str() != metadata["namespace"].str() {
        let at = Path::new("spec.resourceAttributes.namespace");
        errors.invalid(at, on_resource["namespace"].str(), "must match metadata.namespace");
    }
    if is_local && on_path.is_set() {
        errors.invalid(at.child("nonResourceAttributes"), on_path, "disallowed on this kind of request");
    }
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(GroupName { group: AUTHORIZATION, name: "" }, "", &errors))
}

/// An unknown operator passes, so that a newer client can ask an older server.
fn validate_selector(selector: Field, name: &str) {
    if !selector.is_set() {
        return;
    }
    let raw = selector.at("rawSelector");
    let requirements = selector.at("requirements");
    match (raw.str().is_empty(), requirements.items().is_empty()) {
        (false, false) => raw.invalid("may not specified at the same time as requirements"),
        (true, true) => requirements.required(&format!(
            "when spec.resourceAttributes.{name} is specified, requirements or rawSelector is required"
        )),
        _ => {}
    }
    let is_for_labels = name == "labelSelector";
    for requirement in requirements.each() {
        let values = requirement.at("values");
        if !is_for_labels {
            requirement.at("key").need_because("must be specified");
        }
        match (requirement["operator"].str(), values.items().is_empty()) {
            ("In" | "NotIn", true) => values.required("must be specified when `operator` is 'In' or 'NotIn'"),
            ("Exists" | "DoesNotExist", false) => {
                values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
            }
            _ => {}
        }
        if is_for_labels {
            requirement.at("key").syntax(names::qualified_name);
            values.each().for_each(|value| value.syntax(names::label_value));
        }
    }
}
