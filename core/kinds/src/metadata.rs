//! Validation of `metadata`, and of labels and annotations wherever they stand.

use std::collections::BTreeSet;

use muster_model::{
    FOREGROUND_FINALIZER, Json, ORPHAN_FINALIZER,
    field::{Errors, Verbatim},
    names, quote,
};
use serde_json::Value;

use crate::check::{self, Field, Syntax, holds};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// Checks the metadata of an object whose name is a DNS subdomain, as a custom resource's is.
/// `old` is the whole old object of an update.
pub fn validate_metadata(object: &Value, old: Option<&Value>, errors: &mut Errors) {
    check::run(object, errors, |object| {
        validate(object.at("metadata"), old.map(|old| &old["metadata"]), names::dns_subdomain);
    });
}

pub fn validate(meta: Field, old: Option<&Value>, name: Syntax) {
    if let Some(prefix) = meta.some("generateName") {
        if old.is_some() {
            prefix.syntax(crate::syntax::path_segment);
        }
        validate_prefix(prefix, name);
    }
    if old.is_none() {
        if meta.at("name").need_because("name or generateName is required") {
            meta.at("name").syntax(name);
        }
        meta.at("namespace").allow_syntax(names::dns_label);
    }
    labels(meta.at("labels"));
    annotations(meta.at("annotations"));
    owners(meta.at("ownerReferences"));
    finalizers(meta.at("finalizers"));
    if let Some(old) = old {
        validate_update(meta, old);
    }
}

/// Stands for the syntax of names where Kubernetes does not check one.
pub fn any_name(_: &str) -> Vec<String> {
    Vec::new()
}

/// Undoes a write's changes to the metadata, for the subresources that may make none.
pub fn keep(object: &mut Value, old: &Value) {
    for name in ["labels", "annotations", "finalizers", "ownerReferences"] {
        crate::fill::copy(object.field("metadata"), name, &old["metadata"]);
    }
}

/// A prefix may end in a dash, since a suffix follows it.
pub fn validate_prefix(prefix: Field, name: Syntax) {
    let problems = match prefix.str().strip_suffix('-').filter(|stem| !stem.is_empty()) {
        Some(stem) if name(stem).is_empty() => return,
        Some(stem) => name(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])),
        None => name(prefix.str()),
    };
    problems.iter().for_each(|problem| prefix.invalid(problem));
}

fn validate_update(meta: Field, old: &Value) {
    if old["deletionTimestamp"].is_set() {
        let known: BTreeSet<_> = old["finalizers"].items().iter().map(Json::str).collect();
        let given: BTreeSet<_> = meta.value["finalizers"].items().iter().map(Json::str).collect();
        let added: Vec<_> = given.difference(&known).map(|name| quote(name)).collect();
        if !added.is_empty() {
            let rule = "no new finalizers can be added if the object is being deleted";
            meta.at("finalizers").forbidden(&format!("{rule}, found new finalizers []string{{{}}}", added.join(", ")));
        }
    }
    for name in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        if let Some(field) = meta.some(name) {
            field.immutable(&old[name]);
        }
    }
}

pub fn labels(labels: Field) {
    for (key, value) in labels.value.entries() {
        labels.syntax_of(key, names::qualified_name);
        labels.syntax_of(value.str(), names::label_value);
    }
}

pub fn annotations(annotations: Field) {
    let mut bytes = 0;
    for (key, value) in annotations.value.entries() {
        if !names::qualified_name(key).is_empty() {
            annotations.syntax_of(key, |key| names::qualified_name(&key.to_lowercase()));
        }
        bytes += key.len() + value.str().len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.too_long(MAX_ANNOTATION_BYTES);
    }
}

fn owners(owners: Field) {
    let mut controller: Option<&Value> = None;
    for owner in owners.value.items() {
        let place = owners.holding(owner);
        let api_version = owner["apiVersion"].str();
        let version = api_version.split_once('/').map_or(api_version, |(_, version)| version);
        if version.is_empty() || version.contains('/') {
            place.at("apiVersion").invalid("version must not be empty");
        }
        for name in ["kind", "name", "uid"] {
            if place.at(name).is_empty() {
                place.at(name).invalid("must not be empty");
            }
        }
        if api_version == "v1" && owner["kind"] == "Event" {
            place.invalid_as(Verbatim(shown_owner(owner)), "/v1, Kind=Event is disallowed from being an owner");
        }
        if !owner["controller"].is_true() {
            continue;
        }
        let Some(first) = controller else {
            controller = Some(owner);
            continue;
        };
        let [first, second] = [first, owner].map(|owner| format!("{}/{}", owner["kind"].str(), owner["name"].str()));
        let all: Vec<_> = owners.items().iter().map(shown_owner).collect();
        let rule = "Only one reference can have Controller set to true";
        let detail = format!("{rule}. Found \"true\" in references for {first} and {second}");
        return owners.invalid_as(Verbatim(format!("[{}]", all.join(","))), &detail);
    }
}

fn shown_owner(owner: &Value) -> String {
    in_order(owner, &["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"])
}

/// An object as JSON with its fields in the given order, as Go writes a struct.
pub fn in_order(object: &Value, names: &[&str]) -> String {
    let present = names.iter().filter(|name| object[name].is_set());
    format!("{{{}}}", present.map(|name| format!("\"{name}\":{}", object[name])).collect::<Vec<_>>().join(","))
}

fn finalizers(finalizers: Field) {
    for name in finalizers.value.items() {
        finalizers.syntax_of(name.str(), names::qualified_name);
    }
    if holds(&finalizers, ORPHAN_FINALIZER) && holds(&finalizers, FOREGROUND_FINALIZER) {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
}

pub fn standard_finalizer(name: Field) {
    if !name.str().contains('/') && !["kubernetes", ORPHAN_FINALIZER, FOREGROUND_FINALIZER].contains(&name.str()) {
        name.invalid("name is neither a standard finalizer name nor is it fully qualified");
    }
}

/// Checks a list of `metav1.Condition`.
pub fn conditions(conditions: Field) {
    let mut seen = BTreeSet::new();
    for condition in conditions.each() {
        condition.at("type").unique(&mut seen);
        condition.at("type").syntax(names::qualified_name);
        condition.at("status").one_of(&["False", "True", "Unknown"]);
        condition.at("observedGeneration").allow_at_least(0, "must be greater than or equal to zero");
        condition.at("lastTransitionTime").need();
        condition.at("reason").need_syntax(crate::syntax::condition_reason);
        condition.at("reason").max_bytes(1024);
        condition.at("message").max_bytes(32 << 10);
    }
}

/// The metadata of a template for a claim, which may have only labels and annotations.
pub fn validate_embedded(meta: Field) {
    annotations(meta.at("annotations"));
    labels(meta.at("labels"));
    for (name, _) in meta.entries().filter(|(name, _)| !matches!(name.as_str(), "labels" | "annotations")) {
        meta.at(name).forbidden("cannot be set");
    }
}
