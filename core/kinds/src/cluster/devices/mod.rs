//! The kinds of `resource.k8s.io`. Muster allocates no devices.

mod allocation;
mod names;
mod requests;
mod slice;

use muster_model::{Json, Time};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::{fill, nullify_empty, remove, visit},
    kind::{Kind, clear_status},
    metadata,
    table::{AGE, NAME, age, is_deleting, joined, or, row},
};

/// The length of most lists in these kinds.
const MAX_ITEMS: usize = 32;

pub static DEVICE_CLASS: Kind = Kind {
    defaults: |class| remove(class, "spec.extendedResourceName"),
    validate: |class, old| {
        if old.is_none_or(|old| old["spec"]["selectors"] != class["spec"]["selectors"]) {
            requests::validate_selectors(class.at("spec.selectors"));
        }
        let configurations = class.at("spec.config");
        configurations.max_items(MAX_ITEMS);
        configurations.each().for_each(requests::validate_configuration);
    },
    generation: &["spec"],
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static CLAIM: Kind = Kind {
    defaults: |claim| visit(claim, "spec.devices", &mut default_devices),
    prepare_create: clear_status,
    validate: |claim, old| {
        validate_spec(claim, "spec.devices", old);
    },
    returns_deleted_object: true,
    validate_status: allocation::validate,
    prepare_status: allocation::prepare,
    columns: &[NAME, Column::text("State", "Whether it is allocated and in use."), AGE],
    cells: claim_cells,
    ..Kind::PLAIN
};

pub static CLAIM_TEMPLATE: Kind = Kind {
    defaults: |template| visit(template, "spec.spec.devices", &mut default_devices),
    validate: |template, old| {
        metadata::validate_embedded(template.at("spec.metadata"));
        validate_spec(template, "spec.spec.devices", old);
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub static SLICE: Kind = Kind {
    checks_prefix_on_update: false,
    defaults: slice::defaults,
    validate: slice::validate,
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

/// The spec cannot change, so one that was stored is not checked again.
fn validate_spec(object: Field, devices: &str, old: Option<&Value>) {
    if old.is_some_and(|old| old["spec"] == object["spec"]) {
        return;
    }
    requests::validate(object.at(devices));
    if let Some(old) = old {
        object.at("spec").immutable(&old["spec"]);
    }
}

fn claim_cells(claim: &Value, now: Time) -> Vec<Value> {
    let is_allocated = claim["status"]["allocation"].is_set();
    let is_reserved = is_allocated && claim["status"]["reservedFor"].is_set();
    let states = [(is_deleting(claim), "deleted"), (is_allocated, "allocated"), (is_reserved, "reserved")];
    let states = joined(states.iter().filter(|(holds, _)| *holds).map(|(_, state)| state), ",");
    row![claim, or(&states, "pending"), age(claim, now)]
}
