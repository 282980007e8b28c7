//! PersistentVolumes.

use muster_model::{Json, Quantity, Time, names};
use serde_json::{Value, json};

use super::{ACCESS, ATTRIBUTES_CLASS, CAPACITY, CLASS, STATUS, VOLUME_MODE, VOLUME_MODES};
use crate::{
    Column,
    check::Field,
    fill::{copy, fill, round_quantities},
    kind::Kind,
    pod::{self, placement, sources},
    syntax,
    table::{AGE, NAME, age, or, row},
};

pub static VOLUME: Kind = Kind {
    defaults,
    prepare_create: |volume| {
        let created = volume["metadata"]["creationTimestamp"].clone();
        volume.set("status", json!({"phase": "Pending"}));
        volume.field("status").set("lastPhaseTransitionTime", created);
    },
    prepare_status: |volume, old| {
        if volume["status"]["lastPhaseTransitionTime"].is_null() {
            copy(volume.field("status"), "lastPhaseTransitionTime", &old["status"]);
        }
    },
    validate,
    warnings,
    returns_deleted_object: true,
    columns: &[
        NAME,
        CAPACITY,
        ACCESS,
        Column::text("Reclaim Policy", "What happens to it when its claim is deleted."),
        STATUS,
        Column::text("Claim", "The claim that it is bound to."),
        CLASS,
        ATTRIBUTES_CLASS,
        Column::text("Reason", "Why it failed."),
        AGE,
        VOLUME_MODE,
    ],
    cells,
    ..Kind::PLAIN
};

fn defaults(volume: &mut Value) {
    fill(volume, "status.phase", "Pending");
    let spec = volume.field("spec");
    spec.set_default("persistentVolumeReclaimPolicy", "Retain");
    spec.set_default("volumeMode", "Filesystem");
    round_quantities(spec, "capacity");
    spec.fields_mut().iter_mut().for_each(|(name, source)| pod::defaults::default_source(name, source));
}

fn validate(volume: Field, old: Option<&Value>) {
    let spec = volume.at("spec");
    spec.at("accessModes").need();
    super::validate_access_modes(spec.at("accessModes"));
    let capacity = spec.at("capacity");
    capacity.need();
    if capacity["storage"].is_null() || capacity.entries().count() > 1 {
        capacity.holding(&if capacity.is_set() { capacity.value.clone() } else { json!({}) }).unsupported(&["storage"]);
    }
    for (name, _) in capacity.entries() {
        let amount = Quantity::of(&capacity[name]);
        if amount.is_negative() {
            capacity.key(name).invalid_as(amount.value(), "must be a valid resource quantity");
        }
        super::validate_size(capacity.key(name));
    }
    spec.at("persistentVolumeReclaimPolicy").allow_one_of(&["Delete", "Recycle", "Retain"]);
    if let Some(affinity) = spec.some("nodeAffinity")
        && affinity.at("required").need_because("must specify required node constraints")
    {
        placement::validate_node_selector(affinity.at("required"));
    }
    sources::validate_one(spec, sources::OF_PERSISTENT_VOLUMES);
    if spec["local"].is_set() {
        spec.at("nodeAffinity").need_because("Local volume requires node affinity");
    }
    if spec["hostPath"]["path"] == "/" && spec["persistentVolumeReclaimPolicy"] == "Recycle" {
        spec.at("persistentVolumeReclaimPolicy").forbidden("may not be 'recycle' for a hostPath mount of '/'");
    }
    spec.at("storageClassName").allow_syntax(names::dns_subdomain);
    spec.at("volumeMode").allow_one_of(VOLUME_MODES);
    if let Some(class) = spec.some("volumeAttributesClassName") {
        if class.need_because("an empty string is disallowed") {
            class.syntax(names::dns_subdomain);
        }
        spec.at("csi").need_because("has to be specified when using volumeAttributesClassName");
    }
    let Some(old) = old.map(|old| &old["spec"]) else { return };
    if sources::OF_PERSISTENT_VOLUMES.iter().any(|name| spec[name] != old[name]) {
        spec.at("persistentvolumesource").forbidden("spec.persistentvolumesource is immutable after creation");
    }
    spec.at("volumeMode").renamed("volumeMode").immutable(&old["volumeMode"]);
    if old["nodeAffinity"].is_set() && old["nodeAffinity"] != spec["nodeAffinity"] {
        let detail = "field is immutable, except for updating from beta label to GA";
        spec.renamed("nodeAffinity").invalid_as(&spec["nodeAffinity"], detail);
    }
}

fn warnings(volume: &Value, _old: Option<&Value>) -> Vec<String> {
    let advice =
        "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.";
    let recycles = volume["spec"]["persistentVolumeReclaimPolicy"] == "Recycle";
    syntax::unless(!recycles, &format!("spec.persistentVolumeReclaimPolicy: {advice}"))
}

fn cells(volume: &Value, now: Time) -> Vec<Value> {
    let (spec, claim) = (&volume["spec"], &volume["spec"]["claimRef"]);
    row![
        volume,
        or(spec["capacity"]["storage"].str(), "0"),
        super::access_modes(&spec["accessModes"]),
        spec["persistentVolumeReclaimPolicy"].str(),
        super::phase(volume),
        if claim.is_set() { format!("{}/{}", claim["namespace"].str(), claim["name"].str()) } else { String::new() },
        super::class_name(volume),
        spec["volumeAttributesClassName"].as_str().unwrap_or("<unset>"),
        volume["status"]["reason"].str(),
        age(volume, now),
        spec["volumeMode"].str(),
    ]
}
