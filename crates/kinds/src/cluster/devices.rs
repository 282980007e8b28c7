//! The kinds of `resource.k8s.io`. Muster allocates no devices.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::visit,
    kind::{Kind, clear_status},
    metadata,
    pod::sources::validate_csi_driver,
    table::{AGE, NAME, age, is_deleting, joined, or, row},
};

const MAX_ITEMS: usize = 32;

pub static DEVICE_CLASS: Kind = Kind {
    validate: |class, _| validate_selectors(class.at("spec.selectors")),
    generation: &["spec"],
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static CLAIM: Kind = Kind {
    defaults: |claim| visit(claim, "spec.devices.requests", &mut default_request),
    prepare_create: clear_status,
    validate: |claim, old| {
        validate_immutable_spec(claim, old);
        validate_requests(claim.at("spec.devices.requests"));
    },
    returns_deleted_object: true,
    columns: &[NAME, Column::text("State", "Whether it is allocated and in use."), AGE],
    cells: claim_cells,
    ..Kind::PLAIN
};

pub static CLAIM_TEMPLATE: Kind = Kind {
    defaults: |template| visit(template, "spec.spec.devices.requests", &mut default_request),
    validate: |template, old| {
        validate_immutable_spec(template, old);
        metadata::labels(template.at("spec.metadata.labels"));
        metadata::annotations(template.at("spec.metadata.annotations"));
        validate_requests(template.at("spec.spec.devices.requests"));
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static SLICE: Kind = Kind {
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

fn default_request(request: &mut Value) {
    for path in ["exactly", "firstAvailable"] {
        visit(request, path, &mut |wanted| {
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

fn validate_requests(requests: Field) {
    requests.max_items(MAX_ITEMS);
    let mut seen = BTreeSet::new();
    for request in requests.each() {
        request.at("name").syntax(names::dns_label);
        match (request.some("exactly"), request.some("firstAvailable")) {
            (Some(wanted), None) => validate_wanted(wanted),
            (None, Some(choices)) => choices.each().for_each(validate_wanted),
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
    match ["nodeName", "nodeSelector", "allNodes"].iter().filter(|name| spec[name].is_set()).count() {
        0 => spec.required(choice),
        1 => {}
        _ => spec.invalid_as(&Value::Null, &format!("{choice}, but multiple fields are set")),
    }
    let (devices, mut seen) = (spec.at("devices"), BTreeSet::new());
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
