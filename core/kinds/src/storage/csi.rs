//! The kinds that CSI drivers keep.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Quantity, Time, names};
use serde_json::{Value, json};

use crate::{
    Column,
    check::{Field, NOT_NEGATIVE},
    fill::{nullify_empty, remove, visit},
    kind::Kind,
    metadata,
    pod::{
        defaults::default_source,
        sources::{validate_csi_driver, validate_token_lifetime},
    },
    selector,
    table::{AGE, NAME, NAME_AND_CREATED_AT, age, joined, name_and_created_at, or, plucked, row, texts},
};

pub static DRIVER: Kind = Kind {
    checks_prefix_on_update: false,
    defaults: default_driver,
    // The first generation comes with the first change.
    prepare_create: |driver| remove(driver, "metadata.generation"),
    validate: validate_driver,
    generation: &["spec"],
    returns_deleted_object: true,
    allows_unconditional_update: false,
    columns: &[
        NAME,
        Column::boolean("AttachRequired", "Whether its volumes must be attached before they are mounted."),
        Column::boolean("PodInfoOnMount", "Whether it is told about the Pod."),
        Column::boolean("StorageCapacity", "Whether it reports capacity to the scheduler."),
        Column::text("TokenRequests", "The audiences of the tokens that it needs."),
        Column::boolean("RequiresRepublish", "Whether its volumes are published again from time to time."),
        Column::text("Modes", "The life cycles of its volumes."),
        AGE,
    ],
    cells: driver_cells,
    ..Kind::PLAIN
};

pub static NODE: Kind = Kind {
    checks_prefix_on_update: true,
    defaults: |node| nullify_empty(node.field("spec"), "drivers"),
    generation: &[],
    validate: |node, old| validate_node(node.at("spec.drivers"), old),
    columns: &[NAME, Column::integer("Drivers", "How many drivers the node has."), AGE],
    cells: |node, now| row![node, node["spec"]["drivers"].items().len(), age(node, now)],
    ..DRIVER
};

pub static CAPACITY: Kind = Kind {
    validate: validate_capacity,
    allows_unconditional_update: false,
    columns: NAME_AND_CREATED_AT,
    cells: name_and_created_at,
    ..Kind::PLAIN
};

pub static ATTACHMENT: Kind = Kind {
    prepare_create: |attachment| attachment.set("status", json!({"attached": false})),
    defaults: default_attachment,
    prepare_status: metadata::keep,
    validate: validate_attachment,
    validate_status: validate_attachment_status,
    columns: &[
        NAME,
        Column { format: "name", ..Column::text("Attacher", "The driver that attaches the volume.") },
        Column::text("PV", "The volume."),
        Column::text("Node", "The node that it is attached to."),
        Column::boolean("Attached", "Whether it is attached yet."),
        AGE,
    ],
    cells: attachment_cells,
    ..NODE
};

fn default_driver(driver: &mut Value) {
    let spec = driver.field("spec");
    spec.set_default("attachRequired", true);
    for name in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
        spec.set_default(name, false);
    }
    spec.set_default("fsGroupPolicy", "ReadWriteOnceWithFSType");
    spec.set_default("volumeLifecycleModes", ["Persistent"]);
    // Behind a feature gate that is off by default.
    remove(spec, "nodeAllocatableUpdatePeriodSeconds");
}

fn validate_driver(driver: Field, old: Option<&Value>) {
    let spec = driver.at("spec");
    spec.at("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let mut seen = BTreeSet::new();
    for request in spec.at("tokenRequests").each() {
        request.at("audience").unique(&mut seen);
        validate_token_lifetime(request.at("expirationSeconds"));
    }
    let modes = spec.at("volumeLifecycleModes");
    modes.value.items().iter().for_each(|mode| modes.holding(mode).one_of(&["Persistent", "Ephemeral"]));
    if let Some(old) = old {
        spec.at("attachedRequired").holding(&spec["attachRequired"]).immutable(&old["spec"]["attachRequired"]);
        modes.immutable(&old["spec"]["volumeLifecycleModes"]);
    }
}

fn driver_cells(driver: &Value, now: Time) -> Vec<Value> {
    let spec = &driver["spec"];
    row![
        driver,
        spec["attachRequired"].is_true(),
        spec["podInfoOnMount"].is_true(),
        spec["storageCapacity"].is_true(),
        or(&joined(plucked(&spec["tokenRequests"], "audience"), ","), "<unset>"),
        spec["requiresRepublish"].is_true(),
        joined(texts(&spec["volumeLifecycleModes"]), ","),
        age(driver, now),
    ]
}

fn validate_node(drivers: Field, old: Option<&Value>) {
    let mut seen = BTreeSet::new();
    for driver in drivers.each() {
        validate_csi_driver(driver.at("name"));
        let id = driver.at("nodeID");
        if id.need() && id.str().len() > 256 {
            id.invalid("must be 256 characters or less");
        }
        driver.at("allocatable.count").not_negative();
        driver.at("name").unique(&mut seen);
        let mut keys = BTreeSet::new();
        for key in driver.value["topologyKeys"].items().iter().map(|key| driver.holding(key)) {
            key.need();
            key.unique(&mut keys);
            key.syntax(names::qualified_name);
        }
    }
    let before = old.map_or(&[][..], |old| old["spec"]["drivers"].items());
    let before: BTreeMap<_, _> = before.iter().map(|driver| (driver["name"].str(), driver)).collect();
    for driver in drivers.items() {
        if let Some(before) = before.get(driver["name"].str()) {
            drivers.holding(driver).immutable(before);
        }
    }
}

fn validate_capacity(capacity: Field, old: Option<&Value>) {
    selector::validate(capacity.at("nodeTopology"));
    capacity.at("storageClassName").syntax(names::dns_subdomain);
    if Quantity::of(&capacity["capacity"]).is_negative() {
        capacity.at("capacity").invalid(NOT_NEGATIVE);
    }
    if let Some(old) = old {
        selector::immutable(capacity.at("nodeTopology"), &old["nodeTopology"]);
        capacity.at("storageClassName").immutable(&old["storageClassName"]);
    }
}

fn default_attachment(attachment: &mut Value) {
    visit(attachment, "spec.source.inlineVolumeSpec", &mut |spec| {
        spec.fields_mut().iter_mut().for_each(|(name, source)| default_source(name, source));
    });
}

fn validate_attachment_status(status: Field, attachment: &Value, _old: &Value) {
    const MAX_BYTES: usize = 256 << 10;
    if let Some(prefix) = status.renamed("metadata").holding(&attachment["metadata"]).some("generateName") {
        metadata::validate_prefix(prefix, names::dns_subdomain);
    }
    let details = status.at("attachmentMetadata");
    if details.entries().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > MAX_BYTES {
        details.too_long(MAX_BYTES);
    }
    for message in [status.at("attachError.message"), status.at("detachError.message")] {
        // Kubernetes names the larger limit here too.
        if message.str().len() > 1024 {
            message.too_long(MAX_BYTES);
        }
    }
}

fn validate_attachment(attachment: Field, old: Option<&Value>) {
    let (spec, source) = (attachment.at("spec"), attachment.at("spec.source"));
    spec.at("attacher").need();
    match source.entries().count() {
        0 => source.required("must specify exactly one of inlineVolumeSpec and persistentVolumeName"),
        1 if source["inlineVolumeSpec"].is_set() => super::volume::validate_inline(source.at("inlineVolumeSpec")),
        1 => drop(source.at("persistentVolumeName").need_because("must specify non empty persistentVolumeName")),
        _ => source.forbidden("must specify exactly one of inlineVolumeSpec and persistentVolumeName"),
    }
    spec.at("nodeName").syntax(names::dns_subdomain);
    if let Some(old) = old {
        return spec.immutable(&old["spec"]);
    }
    validate_csi_driver(spec.at("attacher"));
    source.at("persistentVolumeName").allow_syntax(names::dns_subdomain);
}

fn attachment_cells(attachment: &Value, now: Time) -> Vec<Value> {
    let spec = &attachment["spec"];
    row![
        attachment,
        spec["attacher"].str(),
        spec["source"]["persistentVolumeName"].str(),
        spec["nodeName"].str(),
        attachment["status"]["attached"].is_true(),
        age(attachment, now),
    ]
}
