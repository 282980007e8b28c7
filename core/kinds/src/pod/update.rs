//! What may change in a Pod that exists, and in its status.

use std::collections::BTreeSet;

use muster_model::{Json, names};
use serde_json::Value;

use crate::{
    check::{Field, dig},
    fill::{copy, visit},
    syntax,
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
    if before.is_set() && deadline.is_null() {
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

pub fn validate_status(status: Field, pod: &Value, old: &Value) {
    let spec = &pod["spec"];
    let before = &old["status"];
    if pod["metadata"]["annotations"] != old["metadata"]["annotations"] {
        let annotations = status.holding(&pod["metadata"]["annotations"]).renamed("metadata.annotations");
        super::spec::validate_annotations(annotations, spec);
    }
    for condition in status.at("conditions").each() {
        condition.at("Type").syntax_of(condition["type"].str(), names::qualified_name);
        condition.at("observedGeneration").allow_at_least(0, "must be a non-negative integer");
    }
    status.at("nominatedNodeName").allow_syntax(names::dns_subdomain);
    status.at("observedGeneration").allow_at_least(0, "must be a non-negative integer");
    status.at("qosClass").immutable(&before["qosClass"]);
    if spec["restartPolicy"] != "Always" {
        validate_stays_ended(status.at("containerStatuses"), &before["containerStatuses"], spec);
    }
    validate_claim_statuses(status.at("resourceClaimStatuses"), &spec["resourceClaims"]);
    validate_addresses(status.at("podIPs"));
    if let Some(first) = status.at("hostIPs").each().next().filter(|first| first["ip"] != status["hostIP"]) {
        first.at("ip").invalid("must be equal to `hostIP`");
    }
    validate_addresses(status.at("hostIPs"));
}

fn validate_addresses(list: Field) {
    list.each().for_each(|entry| entry.holding(&entry.value["ip"]).syntax(syntax::ip));
    let family = |index: usize| syntax::parse_ip(list[index]["ip"].str()).map(|address| address.is_ipv4());
    if list.len() > 2 || list.len() == 2 && family(0) == family(1) {
        list.invalid("may specify no more than one IP for each IP family");
    }
}

fn validate_claim_statuses(statuses: Field, claims: &Value) {
    let known = plucked(claims, "name").collect::<BTreeSet<_>>();
    let mut seen = BTreeSet::new();
    for status in statuses.each() {
        if !known.contains(status["name"].str()) {
            status.at("name").invalid("must match the name of an entry in `spec.resourceClaims`");
        }
        status.at("name").unique(&mut seen);
    }
}

fn validate_stays_ended(statuses: Field, before: &Value, spec: &Value) {
    let is_final = |ended: &Value| ended.is_set() && (spec["restartPolicy"] == "Never" || ended["exitCode"] == 0);
    let ended = before.items().iter().filter(|status| is_final(&status["state"]["terminated"]));
    let ended: BTreeSet<_> = ended.map(|status| status["name"].str()).collect();
    for status in statuses.each().filter(|status| ended.contains(status["name"].str())) {
        if status["state"]["terminated"].is_null() {
            status.at("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
}
