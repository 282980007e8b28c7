//! A ResourceClaim's status: the devices that it was given, who uses them, and what their drivers report.

use std::collections::BTreeSet;

use muster_model::{Json, names};
use serde_json::Value;

use super::{
    MAX_ITEMS,
    names::validate_pool,
    requests::{RequestNames, validate_configuration, validate_driver_data},
};
use crate::{
    check::Field,
    fill::{fill, remove},
    metadata,
    pod::{placement, sources::validate_csi_driver},
    syntax,
    table::{is_deleting, plucked},
};

/// These are behind feature gates that are off by default.
const GATED: [&str; 6] = [
    "allocation.allocationTimestamp",
    "allocation.devices.results.shareID",
    "allocation.devices.results.consumedCapacity",
    "allocation.devices.results.bindingConditions",
    "allocation.devices.results.bindingFailureConditions",
    "devices.shareID",
];

fn identity(device: &Value) -> [&str; 3] {
    ["driver", "pool", "device"].map(|name| device[name].str())
}

fn allocated(status: &Value) -> BTreeSet<[&str; 3]> {
    status["allocation"]["devices"]["results"].items().iter().map(identity).collect()
}

pub fn prepare(claim: &mut Value, old: &Value) {
    metadata::keep(claim, old);
    let status = claim.field("status");
    GATED.iter().for_each(|path| remove(status, path));
    fill(status, "allocation.devices.results.tolerations.operator", "Equal");

    // What a driver reported of a device goes when the device is given back.
    let before = allocated(&old["status"]);
    let now = allocated(status);
    let is_kept = |device: &&Value| now.contains(&identity(device)) || !before.contains(&identity(device));
    let kept: Vec<_> = status["devices"].items().iter().filter(is_kept).cloned().collect();
    status.set("devices", (!kept.is_empty()).then_some(kept));
}

pub fn validate(status: Field, claim: &Value, old: &Value) {
    let before = &old["status"];
    let consumers = status.at("reservedFor");
    validate_consumers(consumers);
    validate_reports(status.at("devices"), &allocated(&status));
    let Some(allocation) = status.some("allocation") else {
        return consumers.forbid("may not be specified when `allocated` is not set");
    };
    let known: BTreeSet<_> = plucked(&before["reservedFor"], "uid").collect();
    if is_deleting(claim) && plucked(&consumers, "uid").any(|uid| !known.contains(uid)) {
        consumers
            .forbidden("new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set");
    }
    if before["allocation"].is_set() {
        allocation.immutable(&before["allocation"]);
    } else {
        validate_allocation(allocation, &RequestNames::of(&claim["spec"]["devices"]));
    }
}

fn validate_consumers(consumers: Field) {
    consumers.max_items(256);
    consumers.each().for_each(|consumer| consumer.need_all(&["resource", "name", "uid"]));
    let mut seen = BTreeSet::new();
    consumers.each().for_each(|consumer| consumer.at("uid").unique(&mut seen));
}

fn validate_identity(device: Field) {
    validate_csi_driver(device.at("driver"));
    validate_pool(device.at("pool"));
    device.at("device").syntax(names::dns_label);
}

fn validate_allocation(allocation: Field, requests: &RequestNames) {
    let results = allocation.at("devices.results");
    results.max_items(MAX_ITEMS);
    for result in results.each() {
        requests.validate_reference(result.at("request"));
        validate_identity(result);
    }
    let configurations = allocation.at("devices.config");
    configurations.max_items(2 * MAX_ITEMS);
    for configuration in configurations.each() {
        configuration.at("source").need_one_of(&["FromClaim", "FromClass"]);
        requests.validate_references(configuration.at("requests"));
        validate_configuration(configuration);
    }
    if let Some(selector) = allocation.some("nodeSelector") {
        placement::validate_node_selector(selector);
    }
}

fn validate_reports(reports: Field, allocated: &BTreeSet<[&str; 3]>) {
    for report in reports.each() {
        validate_identity(report);
        if !allocated.contains(&identity(&report)) {
            report.invalid("must be an allocated device in the claim");
        }
        report.at("conditions").max_items(8);
        metadata::conditions(report.at("conditions"));
        if let Some(data) = report.some("data") {
            validate_driver_data(data);
        }
        report.at("networkData.interfaceName").max_bytes(256);
        report.at("networkData.hardwareAddress").max_bytes(128);
        let addresses = report.at("networkData.ips");
        addresses.max_items(16);
        addresses.each().for_each(|address| address.syntax(syntax::interface_address));
        let mut seen = BTreeSet::new();
        addresses.each().for_each(|address| address.unique(&mut seen));
    }
    let mut seen = BTreeSet::new();
    for report in reports.each().filter(|report| !seen.insert(identity(report.value))) {
        report.at("deviceID").duplicate_as(report.value);
    }
}
