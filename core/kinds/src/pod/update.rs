//! What may change in a Pod that exists.

use std::collections::BTreeSet;

use muster_model::Json;
use serde_json::Value;

use crate::{
    check::{Field, dig},
    fill::{copy, visit},
    table::{joined, plucked},
};

const MUTABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
                       `spec.tolerations` (only additions to existing tolerations),\
                       `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";
const REQUIRED_NODE_TERMS: &str =
    "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

pub fn validate(spec: Field, old: &Value) {
    for name in ["containers", "initContainers"] {
        if spec.at(name).len() != old[name].items().len() {
            return spec.at(name).forbidden("pod updates may not add or remove containers");
        }
    }
    let deadline = spec.at("activeDeadlineSeconds");
    let before = &old["activeDeadlineSeconds"];
    if !(0..=i32::MAX.into()).contains(&deadline.int()) {
        return deadline.between(0, i32::MAX.into());
    } else if before.is_set() && deadline.is_null() {
        deadline.invalid_as(deadline.value, "must not update from a positive integer to nil value");
    } else if before.is_set() && deadline.int() > before.int() {
        return deadline.invalid("must be less than or equal to previous value");
    }
    if !tolerations(&old["tolerations"]).is_subset(&tolerations(&spec["tolerations"])) {
        spec.at("tolerations").forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
    let gates: BTreeSet<_> = plucked(&old["schedulingGates"], "name").collect();
    for gate in spec.at("schedulingGates").each().filter(|gate| !gates.contains(gate["name"].str())) {
        let name = gate["name"].str();
        gate.at("name").forbidden(&format!("only deletion is allowed, but found new scheduling gate '{name}'"));
    }
    if !gates.is_empty() {
        validate_narrowing(spec, old);
    }
    let rest = without_mutable_changes(&spec, old);
    let names: BTreeSet<_> = rest.entries().chain(old.entries()).map(|(name, _)| name).collect();
    let changed = names.into_iter().filter(|name| rest[name] != old[name]).map(|name| format!("spec.{name}"));
    match joined(changed, ", ").as_str() {
        "" => {}
        changed => {
            spec.forbidden(&format!("pod updates may not change fields other than {MUTABLE}\nchanged: {changed}"))
        }
    }
}

fn tolerations(list: &Value) -> BTreeSet<[&str; 4]> {
    list.items()
        .iter()
        .map(|toleration| ["key", "operator", "value", "effect"].map(|name| toleration[name].str()))
        .collect()
}

/// While a Pod is gated, its choice of nodes may get narrower.
fn validate_narrowing(spec: Field, old: &Value) {
    let selector = spec.at("nodeSelector");
    if old["nodeSelector"].entries().any(|(key, value)| selector[key] != *value) {
        selector
            .invalid_as(selector.value, "only additions to spec.nodeSelector are allowed (no mutations or deletions)");
    }
    let terms = spec.at(REQUIRED_NODE_TERMS);
    let before = dig(old, REQUIRED_NODE_TERMS).items();
    if !before.is_empty() && terms.len() != before.len() {
        return terms.invalid("no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, before) in terms.each().zip(before) {
        if !["matchExpressions", "matchFields"].iter().all(|name| term[name].items().starts_with(before[name].items()))
        {
            term.invalid("only additions are allowed (no mutations or deletions)");
        }
    }
}

/// The new spec with all that may change put back to what it was.
fn without_mutable_changes(spec: &Value, old: &Value) -> Value {
    let mut rest = spec.clone();
    for list in ["containers", "initContainers"] {
        let mut before = old[list].items().iter();
        visit(&mut rest, list, &mut |container| copy(container, "image", before.next().unwrap_or(&Value::Null)));
    }
    for name in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        copy(&mut rest, name, old);
    }
    if old["schedulingGates"].is_set() {
        copy(&mut rest, "nodeSelector", old);
        if ["podAffinity", "podAntiAffinity"].iter().all(|name| spec["affinity"][name] == old["affinity"][name]) {
            copy(&mut rest, "affinity", old);
        }
    }
    rest
}
