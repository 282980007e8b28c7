//! Validation of a definition, but for its schemas.

use std::collections::BTreeSet;

use muster_kinds::{check::Field, syntax::dns_1035_label};
use muster_model::{Json, field::Verbatim, names, quote};
use serde_json::Value;

use super::{ca_bundle, status::is_established};
use crate::schema::kind_syntax;

const APPROVAL: &str = "api-approved.kubernetes.io";

pub fn definition(definition: Field, old: Option<&Value>) {
    let spec = definition.at("spec");
    let name = definition.at("metadata.name");
    let group = spec.at("group");
    if !name.is_empty() && name.str() != format!("{}.{}", spec["names"]["plural"].str(), group.str()) {
        name.invalid("must be spec.names.plural+\".\"+spec.group");
    }
    group.need_syntax(|group| match names::dns_subdomain(group) {
        problems if problems.is_empty() && !group.contains('.') => {
            vec!["should be a domain with at least one dot".into()]
        }
        problems => problems,
    });
    spec.at("scope").need_one_of(&["Cluster", "Namespaced"]);
    if spec["preserveUnknownFields"].is_true() {
        let instead = "set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
        spec.at("preserveUnknownFields").invalid(&format!("cannot set to true, {instead}"));
    }
    versions(spec.at("versions"));
    resource_names(spec.at("names"));
    conversion(spec.at("conversion"));
    if let Some(old) = old {
        spec.immutable_fields(&["scope", "names.kind", "group", "names.plural"], &old["spec"]);
        keeps_usable_bundle(definition, old);
    }
    stored_versions(definition);

    let is_protected =
        ["k8s.io", "kubernetes.io"].iter().any(|domain| format!(".{}", group.str()).ends_with(&format!(".{domain}")));
    if is_protected {
        let rule = format!("protected groups must have approval annotation {}", quote(APPROVAL));
        let annotations = definition.at("metadata.annotations");
        annotations
            .key(APPROVAL)
            .need_because(&format!("{rule}, see https://github.com/kubernetes/enhancements/pull/1111"));
    }
}

fn versions(versions: Field) {
    let names: Vec<_> = versions.items().iter().map(|version| version["name"].str()).collect();
    for version in versions.each() {
        version.at("name").syntax(dns_1035_label);
        version.at("schema.openAPIV3Schema").need_because("schemas are required");
        if let Some(warning) = version.some("deprecationWarning").filter(|_| !version["deprecated"].is_true()) {
            warning.invalid("can only be set for deprecated versions");
        }
        if let Some(scale) = version.some("subresources.scale") {
            scale_path(scale.at("specReplicasPath"), &[".spec."], "should be a json path under .spec");
            scale_path(scale.at("statusReplicasPath"), &[".status."], "should be a json path under .status");
            if let Some(path) = scale.some("labelSelectorPath").filter(|path| !path.is_empty()) {
                scale_path(path, &[".spec.", ".status."], "should be a json path under either .spec or .status");
            }
        }
        version.at("additionalPrinterColumns").each().for_each(column);
    }
    let shown = || Verbatim(Value::from(names.clone()));
    if names.iter().collect::<BTreeSet<_>>().len() < names.len() {
        versions.invalid_as(shown(), "must contain unique version names");
    }
    if versions.items().iter().filter(|version| version["storage"].is_true()).count() != 1 {
        versions.invalid_as(shown(), "must have exactly one version marked as storage version");
    }
}

fn is_json_path(path: Field) -> bool {
    let is_path = path.str().starts_with('.');
    if path.need() && !is_path {
        path.invalid("must be a simple json path starting with .");
    }
    is_path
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

fn column(column: Field) {
    const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
    const FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
    column.at("name").need();
    let kind = column.at("type");
    let types = format!("must be one of {}", TYPES.join(","));
    if kind.need_because(&types) && !TYPES.contains(&kind.str()) {
        kind.invalid(&types);
    }
    if let Some(format) = column.some("format").filter(|format| !FORMATS.contains(&format.str())) {
        format.invalid(&format!("must be one of {}", FORMATS.join(",")));
    }
    is_json_path(column.at("jsonPath"));
}

fn resource_names(names: Field) {
    names.need_all(&["plural", "singular", "kind", "listKind"]);
    ["plural", "singular"].iter().for_each(|name| names.at(name).allow_syntax(dns_1035_label));
    ["kind", "listKind"].iter().for_each(|name| names.at(name).allow_syntax(kind_syntax));
    for list in ["shortNames", "categories"] {
        names.at(list).each().for_each(|name| name.syntax(dns_1035_label));
    }
    if !names.at("kind").is_empty() && names["kind"] == names["listKind"] {
        names.at("listKind").invalid("kind and listKind may not be the same");
    }
}

fn conversion(conversion: Field) {
    conversion.at("strategy").need_one_of(&["None", "Webhook"]);
    let client = conversion.at("webhook.clientConfig").renamed("spec.conversion.webhookClientConfig");
    if conversion["strategy"] != "Webhook" {
        return client.forbid("should not be set when strategy is not set to Webhook");
    }
    client.need_because("required when strategy is set to Webhook");
    conversion.at("webhook.conversionReviewVersions").renamed("spec.conversion.conversionReviewVersions").need();
}

/// A definition that is being served may not lose its way to convert.
fn keeps_usable_bundle(definition: Field, old: &Value) {
    if is_established(old)
        && ca_bundle::fault(old).is_none()
        && let Some(why) = ca_bundle::fault(definition.value)
    {
        let bundle = definition.at("spec.conversion.webhook.clientConfig.caBundle");
        bundle.renamed("spec.conversion.webhookClientConfig.caBundle").invalid(why);
    }
}

pub fn stored_versions(definition: Field) {
    let stored = definition.at("status.storedVersions");
    let versions = definition.value["spec"]["versions"].items();
    if stored.is_empty() {
        return stored.invalid_as(Verbatim("null"), "must have at least one stored version");
    }
    for storage in
        versions.iter().filter(|version| version["storage"].is_true() && !stored.items().contains(&version["name"]))
    {
        stored.invalid(&format!("must have the storage version {}", storage["name"].str()));
    }
    for name in stored.each().filter(|name| versions.iter().all(|version| version["name"] != **name)) {
        let text = name.str();
        name.invalid(&format!(
            "missing from spec.versions; {text} was previously a storage version, and must remain in spec.versions until a \
             storage migration ensures no data remains persisted in {text} and removes {text} from status.storedVersions"
        ));
    }
}
