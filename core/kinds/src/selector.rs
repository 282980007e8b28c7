//! Label selectors inside objects: checking, matching and showing them.

use muster_model::{Json, Labels, field::Verbatim, names, selector::Selector};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    check::{self, Field, IMMUTABLE},
    metadata,
};

pub fn validate(selector: Field) {
    metadata::labels(selector.at("matchLabels"));
    for term in selector.at("matchExpressions").each() {
        if !operator_takes_values(term) {
            term.at("operator").invalid("not a valid selector operator");
        }
        term.at("key").syntax(names::qualified_name);
        term.at("values").each().for_each(|value| value.syntax(names::label_value));
    }
}

/// Checks that a term has values just when its operator takes them. False if the operator is none of the four.
pub fn operator_takes_values(term: Field) -> bool {
    match term["operator"].str() {
        "In" | "NotIn" => drop(term.at("values").need_because("must be specified when `operator` is 'In' or 'NotIn'")),
        "Exists" | "DoesNotExist" => {
            term.at("values").forbid("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        _ => return false,
    }
    true
}

/// The selector, unless it is invalid.
pub fn parse(selector: &Value) -> Option<Selector> {
    let mut errors = Default::default();
    check::run(selector, &mut errors, validate);
    Selector::deserialize(selector).ok().filter(|_| errors.is_empty())
}

pub fn is_empty(selector: &Value) -> bool {
    selector.entries().next().is_none()
}

pub fn matches(selector: &Selector, labels: &Value) -> bool {
    selector.matches(&Labels::deserialize(labels).unwrap_or_default())
}

/// Reports a selector as invalid, shown as Kubernetes shows it.
pub fn invalid(selector: Field, detail: &str) {
    match selector.value {
        Value::Null => selector.invalid_as(selector.value, detail),
        value => selector.invalid_as(Verbatim(metadata::in_order(value, &["matchLabels", "matchExpressions"])), detail),
    }
}

pub fn immutable(selector: Field, old: &Value) {
    if selector.value != old {
        invalid(selector, IMMUTABLE);
    }
}

/// A selector as a table shows it.
pub fn cell(selector: &Value) -> String {
    match Selector::deserialize(selector) {
        _ if is_empty(selector) => "<none>".into(),
        Ok(selector) => selector.to_string(),
        Err(_) => "<error>".into(),
    }
}
