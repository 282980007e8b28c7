//! Validation of a definition as a whole.

use std::collections::BTreeSet;

use muster_kinds::{
    check::{self, Field, Syntax},
    syntax::{dns_1035_label, path_segment},
};
use muster_model::{
    Json,
    field::{Errors, Verbatim},
    names,
};
use serde_json::Value;

use super::{approval, ca_bundle, keywords, status::is_established, versions};
use crate::schema::kind_syntax;

const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];

/// A spec that an update leaves alone is not checked again. It may have been stored under looser rules, and its definition
/// must still be able to lose its finalizers.
pub fn definition(definition: &Value, old: Option<&Value>, errors: &mut Errors) {
    check::run(definition, errors, |definition| metadata(definition, old));
    if old.is_none_or(|old| old["spec"] != definition["spec"]) {
        spec(definition, old, errors);
    }
    check::run(definition, errors, |definition| {
        stored_versions(definition);
        approval::validate(definition, old);
        if let Some(flag) = definition.some("spec.preserveUnknownFields").filter(|flag| flag.is_true()) {
            let instead = "set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
            flag.invalid(&format!("cannot set to true, {instead}"));
        }
    });
}

fn metadata(definition: Field, old: Option<&Value>) {
    let metadata = definition.at("metadata");
    if let Some(old) = old {
        return muster_kinds::validate_object_meta(metadata, Some(&old["metadata"]), path_segment);
    }
    let spec = &definition["spec"];
    let required = format!("{}.{}", spec["names"]["plural"].str(), spec["group"].str());
    for name in ["generateName", "name"].into_iter().filter_map(|field| metadata.some(field)) {
        if name.str() != required {
            name.invalid("must be spec.names.plural+\".\"+spec.group");
        }
    }
    muster_kinds::validate_object_meta(metadata, None, names::dns_subdomain);
}

fn spec(definition: &Value, old: Option<&Value>, errors: &mut Errors) {
    check::run(definition, errors, |definition| {
        definition.at("spec.group").need_syntax(|group| match names::dns_subdomain(group) {
            problems if !problems.is_empty() => vec![problems.join(",")],
            _ if !group.contains('.') => vec!["should be a domain with at least one dot".into()],
            _ => Vec::new(),
        });
        definition.at("spec.scope").need_one_of(&["Cluster", "Namespaced"]);
        let has_defaults = |version: &Value| {
            keywords::any_schema(&version["schema"]["openAPIV3Schema"], |schema| schema["default"].is_set())
        };
        let preserves = definition.at("spec.preserveUnknownFields");
        if preserves.is_true() && definition["spec"]["versions"].items().iter().any(has_defaults) {
            preserves.invalid("must be false in order to use defaults in the schema");
        }
    });
    versions::validate_each(&definition["spec"], old, errors);
    check::run(definition, errors, |definition| {
        let names = definition.at("spec.names");
        names.need_all(&["plural", "singular", "kind", "listKind"]);
        name_syntax(names);
    });
    versions::validate_shared(&definition["spec"], old, errors);
    check::run(definition, errors, |definition| {
        let spec = definition.at("spec");
        conversion(spec.at("conversion"));
        let Some(old) = old else { return };
        keeps_usable_bundle(definition, old);
        if is_established(old) {
            spec.immutable_fields(&["scope", "names.kind"], &old["spec"]);
        }
        spec.immutable_fields(&["group", "names.plural"], &old["spec"]);
    });
}

/// A name that must be a DNS-1035 label, with all that is wrong with it in one message.
pub fn label_syntax(name: &str) -> Vec<String> {
    let problems = dns_1035_label(name);
    if problems.is_empty() { problems } else { vec![problems.join(",")] }
}

pub fn name_syntax(names: Field) {
    let syntaxes: [(&str, Syntax); 4] =
        [("plural", label_syntax), ("singular", label_syntax), ("kind", kind_syntax), ("listKind", kind_syntax)];
    for (name, syntax) in syntaxes {
        if !names.at(name).is_empty() {
            names.at(name).syntax(syntax);
        }
    }
    names.at("shortNames").each().for_each(|name| name.syntax(label_syntax));
    if !names.at("kind").is_empty() && names["kind"] == names["listKind"] {
        names.at("listKind").invalid("kind and listKind may not be the same");
    }
    names.at("categories").each().for_each(|name| name.syntax(label_syntax));
}

fn conversion(conversion: Field) {
    conversion.at("strategy").need_one_of(&["None", "Webhook"]);
    let client = conversion.at("webhook.clientConfig").renamed("spec.conversion.webhookClientConfig");
    let reviews = conversion.at("webhook.conversionReviewVersions").renamed("spec.conversion.conversionReviewVersions");
    if conversion["strategy"] != "Webhook" {
        for given in [client, reviews].iter().filter(|field| !field.is_empty()) {
            given.forbidden("should not be set when strategy is not set to Webhook");
        }
        return;
    }
    if client.need_because("required when strategy is set to Webhook") {
        muster_kinds::validate_webhook_client(client);
    }
    let mut seen = BTreeSet::new();
    for version in reviews.each() {
        if seen.insert(version.str()) {
            version.syntax(dns_1035_label);
        } else {
            version.invalid("duplicate version");
        }
    }
    if reviews.need() && !REVIEW_VERSIONS.iter().any(|known| seen.contains(known)) {
        reviews.invalid(&format!("must include at least one of {}", REVIEW_VERSIONS.join(", ")));
    }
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

fn stored_versions(definition: Field) {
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
