//! PersistentVolumeClaims.

use muster_model::{Json, Quantity, Time, names};
use serde_json::{Value, json};

use super::{ACCESS, ATTRIBUTES_CLASS, CAPACITY, CLASS, CLASS_ANNOTATION, STATUS, VOLUME_MODE, VOLUME_MODES};
use crate::{
    Column,
    check::Field,
    fill::{copy, fill, round_quantities, visit},
    kind::Kind,
    pod, selector, syntax,
    table::{AGE, NAME, age, joined, or, row},
};

pub static CLAIM: Kind = Kind {
    defaults,
    prepare_create: |claim| {
        claim.set("status", json!({"phase": "Pending"}));
        mirror_data_source(claim.field("spec"));
    },
    prepare_update: |claim, _| mirror_data_source(claim.field("spec")),
    validate,
    validate_status,
    warnings,
    returns_deleted_object: true,
    columns: &[
        NAME,
        STATUS,
        Column::text("Volume", "The volume that it is bound to."),
        CAPACITY,
        ACCESS,
        CLASS,
        ATTRIBUTES_CLASS,
        AGE,
        VOLUME_MODE,
    ],
    cells,
    ..Kind::PLAIN
};

pub fn defaults(claim: &mut Value) {
    fill(claim, "status.phase", "Pending");
    round_quantities(claim, "status.capacity");
    visit(claim, "spec", &mut pod::defaults::default_claim_spec);
}

/// `dataSource` is the older form of `dataSourceRef`, and on its own can name only a claim or a snapshot.
fn mirror_data_source(spec: &mut Value) {
    visit(spec, "dataSourceRef", &mut |source| drop(source.unset("namespace")));
    let source = spec["dataSource"].clone();
    let named = (source["apiGroup"].str(), source["kind"].str());
    if spec["dataSourceRef"].is_set() {
        spec.set_default("dataSource", spec["dataSourceRef"].clone());
    } else if matches!(named, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")) {
        spec.set("dataSourceRef", source);
    } else {
        spec.unset("dataSource");
    }
}

pub fn validate_spec(spec: Field) {
    spec.at("accessModes").need_because("at least 1 access mode is required");
    selector::validate(spec.at("selector"));
    super::validate_access_modes(spec.at("accessModes"));
    let resources = spec.at("resources");
    let size = resources.key("storage").holding(&resources.value["requests"]["storage"]);
    if size.need() {
        super::validate_size(size);
    }
    if !spec.at("storageClassName").is_empty() {
        spec.at("storageClassName").syntax(names::dns_subdomain);
    }
    spec.at("volumeMode").allow_one_of(VOLUME_MODES);
    let sources = [spec.some("dataSource"), spec.some("dataSourceRef")];
    for source in sources.into_iter().flatten() {
        source.need_all(&["name", "kind"]);
        if !source.at("apiGroup").is_empty() {
            source.at("apiGroup").syntax(names::dns_subdomain);
        } else if source["kind"] != "PersistentVolumeClaim" {
            source.invalid_as(&source["kind"], "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        }
    }
    if let [Some(source), Some(reference)] = sources
        && *source != *reference
    {
        spec.invalid_as(&Value::Null, "must match dataSourceRef");
    }
    if !spec.at("volumeAttributesClassName").is_empty() {
        spec.at("volumeAttributesClassName").syntax(names::dns_subdomain);
    }
}

fn validate(claim: Field, old: Option<&Value>) {
    let spec = claim.at("spec");
    validate_spec(spec);
    let Some(old) = old else { return };
    let before = &old["spec"];
    let mut fixed = spec.value.clone();
    if before["volumeName"].is_null() {
        fixed.unset("volumeName");
    }
    // A claim without a class may be given one. If an annotation names its class, the field may take over from that.
    let annotation = &claim["metadata"]["annotations"][CLASS_ANNOTATION];
    let old_annotation = &old["metadata"]["annotations"][CLASS_ANNOTATION];
    let gains_class = before["storageClassName"].is_null() && spec["storageClassName"].is_set();
    let takes_over = gains_class && spec["storageClassName"] == *old_annotation;
    if takes_over || (gains_class && old_annotation.is_null()) {
        fixed.unset("storageClassName");
    }
    if annotation.str() != old_annotation.str() && !(takes_over && annotation.is_null()) {
        claim.at("metadata.annotations").at(CLASS_ANNOTATION).invalid_as(annotation.str(), crate::check::IMMUTABLE);
    }
    if old["status"]["phase"] == "Bound" {
        copy(fixed.field("resources").field("requests"), "storage", &before["resources"]["requests"]);
        copy(&mut fixed, "volumeAttributesClassName", before);
    }
    if fixed != *before {
        let names = fixed.entries().chain(before.entries()).map(|(name, _)| name);
        let changed: std::collections::BTreeSet<_> = names.filter(|name| fixed[name] != before[name]).collect();
        let rule =
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        spec.forbidden(&format!(
            "{rule}\nchanged: {}",
            joined(changed.iter().map(|name| format!("spec.{name}")), ", ")
        ));
    }
    let size = spec.at("resources.requests.storage");
    let new = Quantity::of(&size);
    let previous = Quantity::of(&before["resources"]["requests"]["storage"]);
    if new < previous && new <= Quantity::of(&old["status"]["capacity"]["storage"]) {
        size.forbidden("field can not be less than status.capacity");
    }
    spec.at("volumeMode").renamed("volumeMode").immutable(&before["volumeMode"]);
    let class = spec.at("volumeAttributesClassName");
    let is_applied = old["status"]["currentVolumeAttributesClassName"].is_set();
    if is_applied && class.is_empty() && *class != before["volumeAttributesClassName"] {
        let nothing = if class.is_null() { "nil" } else { "empty string" };
        class.forbidden(&format!(
            "update to {nothing} is forbidden when status.currentVolumeAttributesClassName is not nil"
        ));
    }
}

fn validate_status(status: Field, _claim: &Value, _old: &Value) {
    const RESIZE_STATES: &[&str] = &[
        "ControllerResizeInProgress",
        "ControllerResizeInfeasible",
        "NodeResizeInProgress",
        "NodeResizeInfeasible",
        "NodeResizePending",
    ];
    let capacity = status.at("capacity");
    capacity.entries().for_each(|(name, _)| super::validate_not_negative(capacity.key(name)));
    let allocated = status.at("allocatedResources");
    for (name, _) in allocated.entries().filter(|(name, _)| is_claim_resource(name, allocated)) {
        super::validate_not_negative(allocated.key(name));
    }
    let states = status.at("allocatedResourceStatuses");
    for (name, state) in states.entries() {
        is_claim_resource(name, states);
        if !RESIZE_STATES.contains(&state.str()) {
            states.holding(&name.as_str().into()).unsupported(RESIZE_STATES);
        }
    }
}

/// Whether a name is `storage` or one of a third party's. If not, that is reported at `place`.
fn is_claim_resource(name: &str, place: Field) -> bool {
    if !names::qualified_name(name).is_empty() {
        place.syntax_of(name, names::qualified_name);
        return false;
    }
    let is_known = name == "storage" || !pod::resources::is_native(name);
    if !is_known {
        place.holding(&name.into()).unsupported(&["storage"]);
    }
    is_known
}

fn warnings(claim: &Value, _old: Option<&Value>) -> Vec<String> {
    let advice = "deprecated since v1.8; use \"storageClassName\" attribute instead";
    let is_annotated = claim["metadata"]["annotations"][CLASS_ANNOTATION].is_set();
    let mut warnings = syntax::unless(!is_annotated, &format!("metadata.annotations[{CLASS_ANNOTATION}]: {advice}"));
    for list in ["requests", "limits"] {
        let size = &claim["spec"]["resources"][list]["storage"];
        warnings
            .extend(pod::warnings::fractional_bytes(size).map(|why| format!("spec.resources.{list}[storage]: {why}")));
    }
    warnings
}

fn cells(claim: &Value, now: Time) -> Vec<Value> {
    let spec = &claim["spec"];
    let status = &claim["status"];
    let (capacity, modes) = match spec["volumeName"] {
        Value::Null => ("", String::new()),
        _ => (or(status["capacity"]["storage"].str(), "0"), super::access_modes(&status["accessModes"])),
    };
    row![
        claim,
        super::phase(claim),
        spec["volumeName"].str(),
        capacity,
        modes,
        super::class_name(claim),
        spec["volumeAttributesClassName"].as_str().unwrap_or("<unset>"),
        age(claim, now),
        spec["volumeMode"].str(),
    ]
}
