//! Nodes.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::{mirror_first, remove, round_quantities},
    json_annotation,
    kind::{Kind, flag_at},
    pod::resources,
    syntax,
    table::{AGE, NAME, age, condition, joined, or, or_none, row},
};

pub const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub static NODE: Kind = Kind {
    defaults,
    prepare_create: |node| remove(node, "spec.configSource"),
    prepare_update: |node, _| remove(node, "spec.configSource"),
    validate,
    validate_status: |status, _, _| {
        validate_status(status);
        validate_addresses(status.at("addresses"));
    },
    warnings: |node, _| {
        syntax::unless(
            node["spec"]["externalID"].is_null(),
            "spec.externalID: this field is deprecated, and is unused by Kubernetes",
        )
    },
    selectable_fields: &["spec.unschedulable"],
    selectable_value: flag_at,
    columns: &[
        NAME,
        Column::text("Status", "Whether the node is ready and takes Pods."),
        Column::text("Roles", "The roles that its labels give it."),
        AGE,
        Column::text("Version", "The version of its kubelet."),
        Column::text("Internal-IP", "Its address inside the cluster.").wide(),
        Column::text("External-IP", "Its address outside the cluster.").wide(),
        Column::text("OS-Image", "Its operating system.").wide(),
        Column::text("Kernel-Version", "The version of its kernel.").wide(),
        Column::text("Container-Runtime", "What runs its containers.").wide(),
    ],
    cells,
    ..Kind::PLAIN
};

fn defaults(node: &mut Value) {
    mirror_first(node.field("spec"), "podCIDR", "podCIDRs", "");
    let status = node.field("status");
    round_quantities(status, "capacity");
    round_quantities(status, "allocatable");
    if status["allocatable"].is_null() {
        status.set("allocatable", status["capacity"].clone());
    }
}

fn validate(node: Field, old: Option<&Value>) {
    validate_taints(node.at("spec.taints").renamed("metadata.taints"));
    validate_annotations(node.at("metadata.annotations"));
    validate_status(node.at("status"));
    let ranges = node.at("spec.podCIDRs");
    ranges.each().for_each(|range| range.syntax(syntax::cidr));
    let families: BTreeSet<_> =
        ranges.each().filter_map(|range| Some(syntax::parse_cidr(range.str())?.address.is_ipv4())).collect();
    if ranges.len() > families.len().max(1) {
        ranges.invalid("may specify no more than one CIDR for each IP family");
    }
    let Some(old) = old else { return };
    if node["spec"]["externalID"] != old["spec"]["externalID"] {
        node.at("spec.externalID").forbidden("may not be updated");
    }
    for (name, shown) in [("podCIDRs", "podCIDR"), ("providerID", "providerID")] {
        if old["spec"][name].is_set() && old["spec"][name] != node["spec"][name] {
            node.at("spec")
                .at(name)
                .forbidden(&format!("node updates may not change {shown} except from \"\" to valid"));
        }
    }
}

/// Two annotations hold JSON from before there were fields for it.
fn validate_annotations(annotations: Field) {
    const TAINTS: &str = "scheduler.alpha.kubernetes.io/taints";
    const AVOIDED: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";
    let taints = json_annotation::taints(annotations, TAINTS, annotations[TAINTS].str());
    validate_taints(annotations.at(TAINTS).holding(&taints));
    let avoided =
        json_annotation::avoided_controllers(annotations.at("AvoidPods"), AVOIDED, annotations[AVOIDED].str());
    for entry in annotations.at(AVOIDED).holding(&avoided).each() {
        if entry.at("PodSignature").holding(entry.value).need() && !entry["controller"].is_true() {
            entry.at("PodSignature.PodController.Controller").invalid_as(false, "must point to a controller");
        }
    }
}

fn validate_taints(taints: Field) {
    let mut seen = BTreeSet::new();
    for taint in taints.each() {
        taint.at("key").syntax(names::qualified_name);
        let problems = names::label_value(taint["value"].str());
        if !problems.is_empty() {
            taint.at("value").invalid(&problems.join(";"));
        }
        taint.at("effect").need_one_of(TAINT_EFFECTS);
        if !seen.insert((taint.value["key"].str(), taint.value["effect"].str())) {
            let shown = format!("{taint}: taints must be unique by key and effect pair", taint = taint.value);
            taint.duplicate_as(muster_model::field::Verbatim(shown));
        }
    }
}

fn validate_status(status: Field) {
    for list in [status.at("capacity"), status.at("allocatable")] {
        for (name, amount) in list.entries() {
            resources::validate_amount(name, list.at(name).holding(amount));
        }
    }
    let swap = status.at("nodeInfo.swap.capacity").renamed("metadata.nodeSwapStatus.capacity");
    swap.allow_at_least(1, "must be greater than zero");
}

/// Kubernetes checks these in an update, and not in a new Node.
fn validate_addresses(addresses: Field) {
    let mut seen = BTreeSet::new();
    for address in addresses.each() {
        if !seen.insert((address.value["type"].str(), address.value["address"].str())) {
            address.duplicate();
        }
    }
}

fn cells(node: &Value, now: Time) -> Vec<Value> {
    let readiness = match condition(node, "Ready")["status"].as_str() {
        None => "Unknown",
        Some("True") => "Ready",
        Some(_) => "NotReady",
    };
    let cordon = if node["spec"]["unschedulable"].is_true() { ",SchedulingDisabled" } else { "" };
    let roles: BTreeSet<_> = node["metadata"]["labels"]
        .entries()
        .filter_map(|(key, value)| match key.as_str() {
            "kubernetes.io/role" => value.as_str(),
            _ => key.strip_prefix("node-role.kubernetes.io/"),
        })
        .filter(|role| !role.is_empty())
        .collect();
    let address = |kind: &str| {
        let found = node["status"]["addresses"].items().iter().find(|address| address["type"] == kind);
        found.map_or("<none>", |address| address["address"].str())
    };
    let info = &node["status"]["nodeInfo"];
    row![
        node,
        format!("{readiness}{cordon}"),
        or_none(&joined(roles, ",")),
        age(node, now),
        info["kubeletVersion"].str(),
        address("InternalIP"),
        address("ExternalIP"),
        or(info["osImage"].str(), "<unknown>"),
        or(info["kernelVersion"].str(), "<unknown>"),
        or(info["containerRuntimeVersion"].str(), "<unknown>"),
    ]
}
