//! Where a Pod may run: affinity, spread, tolerations and gates.

use std::collections::BTreeSet;

use muster_model::{Json, names};
use serde_json::Value;

use crate::{
    check::Field,
    cluster::node::TAINT_EFFECTS,
    selector,
    table::{plucked, texts},
};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NO_EMPTY_KEY: &str = "can not be empty";

pub fn validate_affinity(affinity: Field) {
    let nodes = affinity.at("nodeAffinity");
    if let Some(required) = nodes.some(REQUIRED) {
        validate_node_selector(required);
    }
    for preferred in nodes.at(PREFERRED).each() {
        validate_weight(preferred.at("weight"));
        validate_node_term(preferred.at("preference"), false);
    }
    for pods in [affinity.at("podAffinity"), affinity.at("podAntiAffinity")] {
        pods.at(REQUIRED).each().for_each(validate_pod_term);
        for preferred in pods.at(PREFERRED).each() {
            validate_weight(preferred.at("weight"));
            validate_pod_term(preferred.at("podAffinityTerm"));
        }
    }
}

fn validate_weight(weight: Field) {
    if !(1..=100).contains(&weight.int()) {
        weight.invalid("must be in the range 1-100");
    }
}

pub fn validate_node_selector(selector: Field) {
    let terms = selector.at("nodeSelectorTerms");
    terms.need_because("must have at least one node selector term");
    terms.each().for_each(|term| validate_node_term(term, true));
}

fn validate_node_term(term: Field, checks_values: bool) {
    for requirement in term.at("matchExpressions").each() {
        let operator = requirement.at("operator");
        let values = requirement.at("values");
        if matches!(operator.str(), "Gt" | "Lt") {
            if values.len() != 1 {
                values.required("must be specified single value when `operator` is 'Lt' or 'Gt'");
            }
        } else if !selector::operator_takes_values(requirement) {
            operator.invalid("not a valid selector operator");
        }
        requirement.at("key").syntax(names::qualified_name);
        values.each().filter(|_| checks_values).for_each(|value| value.syntax(names::label_value));
    }
    for requirement in term.at("matchFields").each() {
        let values = requirement.at("values");
        if !matches!(requirement["operator"].str(), "In" | "NotIn") {
            requirement.at("operator").invalid("not a valid selector operator");
        } else if values.len() != 1 {
            values.required("must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
        }
        if requirement["key"] == "metadata.name" {
            values.each().for_each(|value| value.syntax(names::dns_subdomain));
        } else {
            requirement.at("key").invalid("not a valid field selector key");
        }
    }
}

fn validate_pod_term(term: Field) {
    selector::validate(term.at("labelSelector"));
    selector::validate(term.at("namespaceSelector"));
    for name in texts(&term["namespaces"]) {
        term.at("namespace").syntax_of(name, names::dns_label);
    }
    let keys = term.at("matchLabelKeys");
    validate_label_keys(keys, &term["labelSelector"]);
    validate_label_keys(term.at("mismatchLabelKeys"), &term["labelSelector"]);
    validate_keys_unselected(term);
    let opposed: BTreeSet<_> = texts(&term["mismatchLabelKeys"]).collect();
    for key in keys.each().filter(|key| opposed.contains(key.str())) {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
    term.at("topologyKey").need_because(NO_EMPTY_KEY);
    term.at("topologyKey").syntax(names::qualified_name);
}

fn validate_label_keys(keys: Field, selector: &Value) {
    if selector.is_null() {
        return keys.forbid("must not be specified when labelSelector is not set");
    }
    keys.each().for_each(|key| key.syntax(names::qualified_name));
}

/// Each of a Pod's `matchLabelKeys` has been merged into the selector, so only a second use of one is a clash.
fn validate_keys_unselected(term: Field) {
    let keys = &term["matchLabelKeys"];
    let selector = &term["labelSelector"];
    let positions: std::collections::BTreeMap<_, _> = texts(keys).zip(0..).collect();
    let mut used: BTreeSet<_> = selector["matchLabels"].entries().map(|(key, _)| key.as_str()).collect();
    for key in plucked(&selector["matchExpressions"], "key") {
        if let Some(position) = positions.get(key).filter(|_| !used.insert(key)) {
            term.item(*position).invalid_as(key, "exists in both matchLabelKeys and labelSelector");
        }
    }
}

pub fn validate_spread(constraints: Field) {
    let mut later = std::collections::BTreeMap::<_, usize>::new();
    let pair = |constraint: &'_ Value| {
        format!("{{{}, {}}}", constraint["topologyKey"].str(), constraint["whenUnsatisfiable"].str())
    };
    constraints.items().iter().for_each(|constraint| *later.entry(pair(constraint)).or_default() += 1);
    for constraint in constraints.each() {
        let action = constraint.at("whenUnsatisfiable");
        constraint.at("maxSkew").at_least(1, "must be greater than zero");
        constraint.at("topologyKey").need_because(NO_EMPTY_KEY);
        action.one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let remaining = later.entry(pair(&constraint)).or_insert(1);
        *remaining -= 1;
        if *remaining > 0 {
            constraint.at("{topologyKey, whenUnsatisfiable}").duplicate_as(pair(&constraint));
        }
        if let Some(domains) = constraint.some("minDomains") {
            domains.at_least(1, "must be greater than zero");
            if action.str() != "DoNotSchedule" {
                domains.invalid(&format!(
                    "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {}",
                    action.str()
                ));
            }
        }
        constraint.at("nodeAffinityPolicy").allow_one_of(&["Honor", "Ignore"]);
        constraint.at("nodeTaintsPolicy").allow_one_of(&["Honor", "Ignore"]);
        validate_label_keys(constraint.at("matchLabelKeys"), &constraint["labelSelector"]);
        validate_keys_unselected(constraint);
        selector::validate(constraint.at("labelSelector"));
    }
}

pub fn validate_tolerations(tolerations: Field) {
    for toleration in tolerations.each() {
        let operator = toleration.at("operator");
        let effect = toleration.at("effect");
        let value = toleration["value"].str();
        toleration.at("key").allow_syntax(names::qualified_name);
        if toleration["key"].is_null() && operator.str() != "Exists" {
            operator
                .invalid("operator must be Exists when `key` is empty, which means \"match all values and all keys\"");
        }
        if toleration["tolerationSeconds"].is_set() && effect.str() != "NoExecute" {
            effect.invalid("effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        match operator.str() {
            "" | "Equal" => match names::label_value(value) {
                problems if problems.is_empty() => {}
                problems => operator.invalid_as(value, &problems.join(";")),
            },
            "Exists" if value.is_empty() => {}
            "Exists" => operator.invalid_as(value, "value must be empty when `operator` is 'Exists'"),
            _ => operator.unsupported(&["Equal", "Exists"]),
        }
        effect.allow_one_of(TAINT_EFFECTS);
    }
}

pub fn validate_gates(gates: Field) {
    let mut seen = BTreeSet::new();
    for gate in gates.each() {
        let name = gate.holding(&gate.value["name"]);
        name.syntax(names::qualified_name);
        name.unique(&mut seen);
    }
}
