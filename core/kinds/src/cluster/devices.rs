//! The kinds of `resource.k8s.io`. Muster allocates no devices.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::Value;

use super::device_selectors;
use crate::{
    Column,
    check::Field,
    fill::{fill, nullify_empty, remove, visit},
    kind::{Kind, clear_status},
    metadata,
    pod::sources::validate_csi_driver,
    table::{AGE, NAME, age, is_deleting, joined, or, plucked, row},
};

const MAX_ITEMS: usize = 32;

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

pub static DEVICE_CLASS: Kind = Kind {
    defaults: |class| remove(class, "spec.extendedResourceName"),
    validate: |class, old| {
        validate_selectors(class.at("spec.selectors"));
        device_selectors::compile(class.at("spec"), old.map(|old| &old["spec"]));
        class.at("spec.config").each().for_each(validate_configuration);
    },
    generation: &["spec"],
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static CLAIM: Kind = Kind {
    defaults: |claim| visit(claim, "spec.devices", &mut default_devices),
    prepare_create: clear_status,
    validate: |claim, old| {
        validate_devices(claim.at("spec.devices"));
        device_selectors::compile(claim.at("spec"), old.map(|old| &old["spec"]));
        validate_immutable_spec(claim, old);
    },
    returns_deleted_object: true,
    validate_status: |status, _, _| validate_consumers(status.at("reservedFor"), status["allocation"].is_set()),
    columns: &[NAME, Column::text("State", "Whether it is allocated and in use."), AGE],
    cells: claim_cells,
    ..Kind::PLAIN
};

pub static CLAIM_TEMPLATE: Kind = Kind {
    defaults: |template| visit(template, "spec.spec.devices", &mut default_devices),
    validate: |template, old| {
        metadata::validate_embedded(template.at("spec.metadata"));
        validate_devices(template.at("spec.spec.devices"));
        device_selectors::compile(template.at("spec.spec"), old.map(|old| &old["spec"]["spec"]));
        validate_immutable_spec(template, old);
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static SLICE: Kind = Kind {
    defaults: |slice| {
        let spec = slice.field("spec");
        spec.unset("perDeviceNodeSelection");
        spec.unset("sharedCounters");
        visit(spec, "devices", &mut |device| {
            device.fields_mut().retain(|name, _| !GATED_DEVICE_FIELDS.contains(&name.as_str()))
        });
        nullify_empty(spec, "devices");
    },
    validate: validate_slice,
    selectable_fields: &["spec.nodeName", "spec.driver"],
    columns: &[
        NAME,
        Column::text("Node", "The node that has the devices."),
        Column::text("Driver", "The driver that offers them."),
        Column::text("Pool", "The pool that they belong to."),
        AGE,
    ],
    cells: |slice, now| {
        let spec = &slice["spec"];
        row![slice, spec["nodeName"].str(), spec["driver"].str(), spec["pool"]["name"].str(), age(slice, now)]
    },
    ..DEVICE_CLASS
};

fn default_devices(devices: &mut Value) {
    nullify_empty(devices, "requests");
    for path in ["requests.exactly", "requests.firstAvailable"] {
        visit(devices, path, &mut |wanted| {
            wanted.unset("capacity");
            fill(wanted, "tolerations.operator", "Equal");
            wanted.set_default("allocationMode", "ExactCount");
            if wanted["allocationMode"] == "ExactCount" {
                wanted.set_default("count", 1);
            }
        });
    }
}

fn validate_immutable_spec(object: Field, old: Option<&Value>) {
    if let Some(old) = old {
        object.at("spec").immutable(&old["spec"]);
    }
}

fn validate_selectors(selectors: Field) {
    selectors.max_items(MAX_ITEMS);
    for selector in selectors.each().filter(|selector| selector.at("cel").need()) {
        selector.at("cel.expression").max_bytes(10 << 10);
    }
}

fn validate_configuration(configuration: Field) {
    let opaque = configuration.at("opaque");
    if opaque.need() {
        validate_csi_driver(opaque.at("driver"));
        opaque.at("parameters").need();
    }
}

fn validate_devices(devices: Field) {
    validate_requests(devices.at("requests"));
    let mut known = BTreeSet::new();
    for request in devices["requests"].items() {
        let name = request["name"].str();
        known.insert(name.to_owned());
        known.extend(plucked(&request["firstAvailable"], "name").map(|choice| format!("{name}/{choice}")));
    }
    let validate_references = |references: Field| {
        let mut seen = BTreeSet::new();
        for reference in references.each() {
            reference.str().splitn(2, '/').for_each(|part| reference.syntax_of(part, names::dns_label));
            if !known.contains(reference.str()) {
                reference.invalid("must be the name of a request in the claim or the name of a request and a subrequest separated by '/'");
            }
            reference.unique(&mut seen);
        }
    };
    for constraint in devices.at("constraints").each() {
        validate_references(constraint.at("requests"));
        match constraint.some("matchAttribute").or(constraint.some("distinctAttribute")) {
            Some(name) if !name.str().contains('/') => name.invalid("must include a domain"),
            Some(_) => {}
            None => constraint.at("matchAttribute").required(""),
        }
    }
    for configuration in devices.at("config").each() {
        validate_references(configuration.at("requests"));
        validate_configuration(configuration);
    }
}

fn validate_requests(requests: Field) {
    requests.max_items(MAX_ITEMS);
    let mut seen = BTreeSet::new();
    for request in requests.each() {
        request.at("name").syntax(names::dns_label);
        match (request.some("exactly"), request.some("firstAvailable")) {
            (Some(wanted), None) => validate_wanted(wanted),
            (None, Some(choices)) => choices.each().for_each(|choice| {
                choice.at("name").syntax(names::dns_label);
                validate_wanted(choice);
            }),
            (None, None) => request.required("exactly one of `exactly` or `firstAvailable` is required"),
            _ => request.invalid_as(
                &Value::Null,
                "exactly one of `exactly` or `firstAvailable` is required, but multiple fields are set",
            ),
        }
        request.at("name").unique(&mut seen);
    }
}

fn validate_wanted(wanted: Field) {
    wanted.at("deviceClassName").need_syntax(names::dns_subdomain);
    validate_selectors(wanted.at("selectors"));
    let count = wanted.at("count");
    match wanted["allocationMode"].str() {
        "All" if count.is_set() => count.invalid("must not be specified when allocationMode is 'All'"),
        "ExactCount" => count.at_least(1, "must be greater than zero"),
        _ => wanted.at("allocationMode").one_of(&["All", "ExactCount"]),
    }
}

fn validate_consumers(consumers: Field, is_allocated: bool) {
    let mut seen = BTreeSet::new();
    for consumer in consumers.each() {
        consumer.need_all(&["resource", "name", "uid"]);
        consumer.at("uid").unique(&mut seen);
    }
    if !is_allocated {
        consumers.forbid("may not be specified when `allocated` is not set");
    }
}

fn validate_slice(slice: Field, old: Option<&Value>) {
    let spec = slice.at("spec");
    validate_csi_driver(spec.at("driver"));
    spec.at("pool.name").need();
    spec.at("pool.resourceSliceCount").at_least(1, "must be greater than zero");
    spec.at("pool.generation").at_least(0, "must be greater than or equal to zero");
    if let Some(old) = old {
        spec.immutable_fields(&["pool.name", "driver", "nodeName"], &old["spec"]);
    }
    spec.at("nodeName").allow_syntax(names::dns_subdomain);
    let choice = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    if let Some(selector) = spec.some("nodeSelector") {
        crate::pod::placement::validate_node_selector(selector);
    }
    if spec["allNodes"] == false {
        spec.at("allNodes").invalid("must be either unset or set to true");
    }
    let given =
        ["nodeName", "nodeSelector", "allNodes"].into_iter().filter(|name| spec[name].is_set() && spec[name] != false);
    match given.collect::<Vec<_>>()[..] {
        [] => spec.required(choice),
        [_] => {}
        ref several => spec
            .invalid_as(format!("{{`{}`}}", several.join("`, `")), &format!("{choice}, but multiple fields are set")),
    }
    let devices = spec.at("devices");
    let mut seen = BTreeSet::new();
    devices.max_items(128);
    for device in devices.each() {
        device.at("name").syntax(names::dns_label);
        device.at("name").unique(&mut seen);
    }
}

fn claim_cells(claim: &Value, now: Time) -> Vec<Value> {
    let is_allocated = claim["status"]["allocation"].is_set();
    let is_reserved = is_allocated && claim["status"]["reservedFor"].is_set();
    let states = [(is_deleting(claim), "deleted"), (is_allocated, "allocated"), (is_reserved, "reserved")];
    let states = joined(states.iter().filter(|(holds, _)| *holds).map(|(_, state)| state), ",");
    row![claim, or(&states, "pending"), age(claim, now)]
}
