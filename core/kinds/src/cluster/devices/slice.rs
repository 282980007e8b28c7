//! ResourceSlices, in which a driver lists the devices that it offers.

use muster_model::{Json, names};
use serde_json::Value;

use super::{
    MAX_ITEMS,
    names::{validate_attribute, validate_pool},
    requests::validate_named,
};
use crate::{
    check::Field,
    fill::{nullify_empty, visit},
    pod::{placement, sources::validate_csi_driver},
    syntax,
};

const MAX_VALUE_BYTES: usize = 64;

/// The fields of a device that are behind feature gates that are off by default.
const GATED_DEVICE_FIELDS: [&str; 9] = [
    "allowMultipleAllocations",
    "consumesCounters",
    "nodeName",
    "nodeSelector",
    "allNodes",
    "taints",
    "bindsToNode",
    "bindingConditions",
    "bindingFailureConditions",
];

pub fn defaults(slice: &mut Value) {
    let spec = slice.field("spec");
    spec.unset("perDeviceNodeSelection");
    spec.unset("sharedCounters");
    visit(spec, "devices", &mut |device| {
        device.fields_mut().retain(|name, _| !GATED_DEVICE_FIELDS.contains(&name.as_str()));
        visit(device, "capacity", &mut |capacities| {
            capacities.fields_mut().values_mut().for_each(|capacity| drop(capacity.unset("requestPolicy")));
        });
    });
    nullify_empty(spec, "devices");
}

pub fn validate(slice: Field, old: Option<&Value>) {
    let spec = slice.at("spec");
    validate_csi_driver(spec.at("driver"));
    validate_pool(spec.at("pool.name"));
    spec.at("pool.resourceSliceCount").at_least(1, "must be greater than zero");
    spec.at("pool.generation").at_least(0, "must be greater than or equal to zero");
    if let Some(old) = old {
        spec.immutable_fields(&["pool.name", "driver"], &old["spec"]);
        spec.at("nodeName").immutable_pointer(&old["spec"]["nodeName"]);
    }
    validate_nodes(spec);
    validate_named(spec.at("devices"), 128, validate_device);
}

/// A slice says in just one way which nodes reach its devices.
fn validate_nodes(spec: Field) {
    const CHOICE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    match spec.some("nodeName") {
        Some(name) if name.is_empty() => name.invalid("must be either unset or set to a non-empty string"),
        Some(name) => name.syntax(names::dns_subdomain),
        None => {}
    }
    if let Some(selector) = spec.some("nodeSelector") {
        placement::validate_node_selector(selector);
        let terms = selector.at("nodeSelectorTerms");
        if terms.len() != 1 {
            terms.invalid_as(terms.value, "must have exactly one node selector term");
        }
    }
    if spec["allNodes"] == false {
        spec.at("allNodes").invalid("must be either unset or set to true");
    }
    let is_given = |name: &&str| !spec.at(name).is_empty() && spec[name] != false;
    match ["nodeName", "nodeSelector", "allNodes"].into_iter().filter(is_given).collect::<Vec<_>>()[..] {
        [] => spec.required(CHOICE),
        [_] => {}
        ref several => spec
            .invalid_as(format!("{{`{}`}}", several.join("`, `")), &format!("{CHOICE}, but multiple fields are set")),
    }
}

fn validate_device(device: Field) {
    let attributes = device.at("attributes");
    let capacities = device.at("capacity");
    let count = attributes.entries().count() + capacities.entries().count();
    if count > MAX_ITEMS {
        device.invalid_as(count, &format!("the total number of attributes and capacities must not exceed {MAX_ITEMS}"));
    }
    for (name, _) in attributes.entries() {
        validate_attribute(name, attributes.key(name));
        validate_value(attributes.key(name));
    }
    capacities.entries().for_each(|(name, _)| validate_attribute(name, capacities.key(name)));
}

fn validate_value(attribute: Field) {
    attribute.at("string").max_bytes(MAX_VALUE_BYTES);
    attribute.at("version").allow_syntax(syntax::semantic_version);
    attribute.at("version").max_bytes(MAX_VALUE_BYTES);
    match attribute.entries().count() {
        0 => attribute.required("exactly one value must be specified"),
        1 => {}
        _ => attribute.invalid("exactly one value must be specified"),
    }
}
