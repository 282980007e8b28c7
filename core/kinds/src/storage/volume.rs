//! PersistentVolumes.

use muster_model::{Json, Time, names};
use serde_json::{Value, json};

use super::{ACCESS, ATTRIBUTES_CLASS, CAPACITY, CLASS, STATUS, VOLUME_MODE, VOLUME_MODES};
use crate::{
    Column,
    check::Field,
    fill::{copy, fill, remove, round_quantities, visit},
    kind::Kind,
    pod::{
        self, placement,
        sources::{self, Holder},
    },
    syntax,
    table::{AGE, NAME, age, or, plucked, row},
};

/// Nodes' beta labels, each with the one that replaced it.
const RENAMED_LABELS: [(&str, &str); 5] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
];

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
    validate_access_modes(spec);
    validate_capacity(spec.at("capacity"));
    spec.at("persistentVolumeReclaimPolicy").allow_one_of(&["Delete", "Recycle", "Retain"]);
    if let Some(affinity) = spec.some("nodeAffinity")
        && affinity.at("required").need_because("must specify required node constraints")
    {
        placement::validate_node_selector(affinity.at("required"));
    }
    sources::validate_one(spec, Holder::PersistentVolume(volume["metadata"]["name"].str()));
    if spec["local"].is_set() {
        spec.at("nodeAffinity").need_because("Local volume requires node affinity");
    }
    if is_root(spec["hostPath"]["path"].str()) && spec["persistentVolumeReclaimPolicy"] == "Recycle" {
        spec.at("persistentVolumeReclaimPolicy").forbidden("may not be 'recycle' for a hostPath mount of '/'");
    }
    spec.at("storageClassName").allow_syntax(names::dns_subdomain);
    spec.at("volumeMode").allow_one_of(VOLUME_MODES);
    validate_attributes_class(spec);
    if let Some(old) = old {
        validate_update(spec, &old["spec"]);
    }
}

/// Checks the spec of a volume that a VolumeAttachment holds itself, for a Pod's inline volume.
pub fn validate_inline(spec: Field) {
    const NOT_INLINE: &str = "may not be specified in the context of inline volumes";
    spec.at("claimRef").forbid(NOT_INLINE);
    spec.at("capacity").forbid(NOT_INLINE);
    spec.at("csi").need_because("has to be specified in the context of inline volumes");
    validate_access_modes(spec);
    if let Some(policy) = spec.some("persistentVolumeReclaimPolicy").filter(|policy| policy.str() != "Retain") {
        policy.forbidden("may only be Retain in the context of inline volumes");
    }
    spec.at("nodeAffinity").forbid(NOT_INLINE);
    sources::validate_one(spec, Holder::PersistentVolume(""));
    spec.at("storageClassName").forbid(NOT_INLINE);
    if let Some(mode) = spec.some("volumeMode").filter(|mode| mode.str() != "Filesystem") {
        mode.forbidden("may not specify volumeMode other than Filesystem in the context of inline volumes");
    }
}

fn validate_access_modes(spec: Field) {
    spec.at("accessModes").need();
    super::validate_access_modes(spec.at("accessModes"));
}

fn validate_capacity(capacity: Field) {
    capacity.need();
    if capacity["storage"].is_null() || capacity.entries().count() > 1 {
        capacity.holding(&if capacity.is_set() { capacity.value.clone() } else { json!({}) }).unsupported(&["storage"]);
    }
    for (name, _) in capacity.entries() {
        super::validate_not_negative(capacity.key(name));
        super::validate_size(capacity.key(name));
    }
}

fn is_root(path: &str) -> bool {
    path.starts_with('/') && path.split('/').all(|part| matches!(part, "" | "."))
}

fn validate_attributes_class(spec: Field) {
    if let Some(class) = spec.some("volumeAttributesClassName") {
        if class.need_because("an empty string is disallowed") {
            class.syntax(names::dns_subdomain);
        }
        spec.at("csi").need_because("has to be specified when using volumeAttributesClassName");
    }
}

fn validate_update(spec: Field, old: &Value) {
    let mut fixed = spec.value.clone();
    // A volume that was made before its driver could expand it may be given the Secret for that.
    if old["csi"]["controllerExpandSecretRef"].is_null() {
        remove(&mut fixed, "csi.controllerExpandSecretRef");
    }
    if sources::OF_PERSISTENT_VOLUMES.iter().any(|name| fixed[name] != old[name]) {
        spec.at("persistentvolumesource").forbidden("spec.persistentvolumesource is immutable after creation");
    }
    spec.at("volumeMode").renamed("volumeMode").immutable(&old["volumeMode"]);
    if old["nodeAffinity"].is_set() && !is_same_affinity(&spec["nodeAffinity"], &old["nodeAffinity"]) {
        let detail = "field is immutable, except for updating from beta label to GA";
        spec.renamed("nodeAffinity").invalid_as(&spec["nodeAffinity"], detail);
    }
    if old["volumeAttributesClassName"].is_set() && spec["volumeAttributesClassName"].is_null() {
        spec.at("volumeAttributesClassName").forbidden("update from non-nil value to nil is forbidden");
    }
}

/// Whether a node affinity is as it was, but for beta labels that have been given their final names.
fn is_same_affinity(affinity: &Value, old: &Value) -> bool {
    let terms = affinity["required"]["nodeSelectorTerms"].items();
    let mut keys = terms.iter().flat_map(|term| plucked(&term["matchExpressions"], "key"));
    let mut renamed = old.clone();
    visit(&mut renamed, "required.nodeSelectorTerms.matchExpressions", &mut |requirement| {
        if let Some(key) = keys.next().filter(|key| RENAMED_LABELS.contains(&(requirement["key"].str(), key))) {
            requirement.set("key", key);
        }
    });
    renamed == *affinity
}

fn warnings(volume: &Value, _old: Option<&Value>) -> Vec<String> {
    let advice =
        "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.";
    let recycles = volume["spec"]["persistentVolumeReclaimPolicy"] == "Recycle";
    let mut warnings = syntax::unless(!recycles, &format!("spec.persistentVolumeReclaimPolicy: {advice}"));
    for (key, version, field) in [
        (super::CLASS_ANNOTATION, "1.8", "storageClassName"),
        ("volume.beta.kubernetes.io/mount-options", "1.31", "mountOptions"),
    ] {
        if volume["metadata"]["annotations"][key].is_set() {
            warnings.push(format!(
                "metadata.annotations[{key}]: deprecated since v{version}; use \"{field}\" attribute instead"
            ));
        }
    }
    let old_sources = pod::warnings::old_sources(&volume["spec"]);
    // Kubernetes warns of these two only in a Pod.
    let old_sources = old_sources.filter(|(source, _)| !matches!(*source, "flocker" | "quobyte"));
    warnings.extend(old_sources.map(|(source, advice)| format!("spec.{source}: {advice}")));
    warnings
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
