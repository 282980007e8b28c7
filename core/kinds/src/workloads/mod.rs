//! The kinds that make Pods from a template, and what they share.

pub mod cron_job;
pub mod daemon_set;
pub mod deployment;
pub mod job;
mod job_status;
mod job_validation;
pub mod replica_set;
pub mod stateful_set;

use muster_model::{Json, names};
use serde_json::Value;

use crate::{
    Column,
    check::{Field, dig},
    pod, selector,
    table::{joined, plucked},
};

const MISMATCH: &str = "`selector` does not match template `labels`";

const CONTAINERS: Column = Column::text("Containers", "The containers of the Pod template.").wide();
const IMAGES: Column = Column::text("Images", "The images of those containers.").wide();
const SELECTOR: Column = Column::text("Selector", "The labels of the Pods that it manages.").wide();
const DESIRED: Column = Column::integer("Desired", "How many Pods there should be.");
const CURRENT: Column = Column::integer("Current", "How many Pods there are.");
const READY: Column = Column::integer("Ready", "How many Pods are ready.");
const READY_OF_DESIRED: Column = Column::text("Ready", "How many Pods are ready, of how many there should be.");

fn containers(template: &Value) -> String {
    joined(plucked(&template["spec"]["containers"], "name"), ",")
}

fn images(template: &Value) -> String {
    joined(plucked(&template["spec"]["containers"], "image"), ",")
}

fn ready_of_desired(object: &Value) -> String {
    format!("{}/{}", object["status"]["readyReplicas"].int(), object["spec"]["replicas"].int())
}

fn default_template(object: &mut Value) {
    crate::fill::visit(object, "spec.template.spec", &mut pod::defaults::default_spec);
}

/// An object without labels takes those of its template.
fn default_labels(object: &mut Value) {
    if object["metadata"]["labels"].is_null() {
        let labels = dig(object, "spec.template.metadata.labels").clone();
        object.field("metadata").set("labels", labels);
    }
}

fn default_rolling_update(strategy: &mut Value, unavailable: Value, surge: Value) {
    strategy.set_default("type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        strategy.field("rollingUpdate").set_default("maxUnavailable", unavailable);
        strategy.field("rollingUpdate").set_default("maxSurge", surge);
    }
}

/// Checks a selector that must be there and select something. `noun` is what the message calls the kind.
fn validate_selector(selector: Field, noun: &str) {
    if selector.need() {
        selector::validate(selector);
        if selector::is_empty(&selector) {
            selector::invalid(selector, &format!("empty selector is invalid for {noun}"));
        }
    }
}

fn validate_template_labels(spec: Field) {
    let written = &spec["selector"];
    let labels = spec.at("template.metadata.labels");
    let is_mismatch = selector::parse(written).is_some_and(|parsed| !selector::matches(&parsed, &labels));
    if written.is_null() || is_mismatch {
        labels.invalid_as(labels.value, MISMATCH);
    }
}

/// Checks the selector and template of a Deployment or a ReplicaSet.
fn validate_replicated(spec: Field, old: Option<&Value>) {
    if old.is_some_and(|old| ["selector", "template"].iter().all(|name| old["spec"][name] == spec[name])) {
        return;
    }
    validate_selector(spec.at("selector"), "deployment");
    if spec["selector"].is_set() && selector::parse(&spec["selector"]).is_none() {
        return selector::invalid(spec.at("selector"), "invalid label selector");
    }
    validate_template_labels(spec);
    pod::validate_template(spec.at("template"));
    validate_runs_forever(spec.at("template.spec"), "ReplicaSet");
}

fn validate_runs_forever(pod: Field, kind: &str) {
    pod.at("restartPolicy").one_of(&["Always"]);
    pod.at("activeDeadlineSeconds").forbid(&format!("activeDeadlineSeconds in {kind} is not Supported"));
}

/// Checks the counts of a status: none is negative, no part exceeds `replicas`, and no more are available than ready.
/// `ready` is what the message calls the ready count.
fn validate_counts(status: Field, counts: &[&str], parts: &[&str], ready: &str) {
    counts.iter().for_each(|name| status.at(name).not_negative());
    let bounds = parts.iter().map(|part| (*part, "replicas", "status.replicas"));
    for (name, bound, shown) in bounds.chain([("availableReplicas", "readyReplicas", ready)]) {
        if status[name].int() > status[bound].int() {
            status.at(name).invalid_as(status[name].int(), &format!("cannot be greater than {shown}"));
        }
    }
}

fn validate_collisions(status: Field, old: &Value) {
    let count = status.at("collisionCount");
    let before = &old["status"]["collisionCount"];
    if before.is_set() && (count.is_null() || count.int() < before.int()) {
        count.invalid_as(count.int(), "cannot be decremented");
    }
}

/// The warnings for a new or changed Pod template at `path`.
fn template_warnings(object: &Value, old: Option<&Value>, path: &str) -> Vec<String> {
    if old.is_some_and(|old| old["spec"] == object["spec"]) {
        return Vec::new();
    }
    pod::warnings::of_template(dig(object, path), &format!("{path}."))
}

/// The same, for a kind whose name becomes part of its Pods' names.
fn warnings(object: &Value, old: Option<&Value>) -> Vec<String> {
    let mut warnings = name_warning(object, old, "Pod names and hostnames");
    warnings.extend(template_warnings(object, old, "spec.template"));
    warnings
}

pub fn name_warning(object: &Value, old: Option<&Value>, used_in: &str) -> Vec<String> {
    let problems = names::dns_label(object["metadata"]["name"].str());
    if old.is_some() || problems.is_empty() {
        return Vec::new();
    }
    let advice = "which can result in surprising behavior; a DNS label is recommended";
    vec![format!("metadata.name: this is used in {used_in}, {advice}: [{}]", problems.join(" "))]
}

/// The number in an annotation that stands for a field of an older API version. Any other text is reported.
fn number_annotation(object: Field, key: &str) -> Option<i64> {
    let annotations = object.at("metadata.annotations");
    let text = annotations[key].as_str().filter(|text| !text.is_empty())?;
    let number = text.parse().ok();
    if number.is_none() {
        annotations.key(key).invalid("must be an integer");
    }
    number
}
