//! Pods, and the Pod templates inside other kinds.

mod annotations;
mod container;
pub mod defaults;
mod env;
pub mod ephemeral;
mod in_tree;
pub mod placement;
mod prepare;
mod probes;
pub mod resize;
pub mod resources;
mod security;
pub mod sources;
mod spec;
mod status;
mod table;
mod update;
pub mod warnings;
mod windows;

use muster_model::{Json, Name};
use serde_json::Value;

use crate::{
    check::Field,
    kind::{Kind, flag_at, text_at},
    metadata,
};

pub static POD: Kind = Kind {
    defaults: defaults::default_pod,
    prepare_create: prepare::create,
    prepare_status: prepare::status,
    validate,
    validate_status: status::validate,
    read_by_status_rules: Some(&[
        "spec.restartPolicy",
        "spec.resourceClaims",
        "spec.os",
        "spec.initContainers.name",
        "spec.initContainers.restartPolicy",
    ]),
    warnings: warnings::of_pod,
    generation: &["spec"],
    returns_deleted_object: true,
    selectable_fields: &[
        "spec.nodeName",
        "spec.restartPolicy",
        "spec.schedulerName",
        "spec.serviceAccountName",
        "spec.hostNetwork",
        "status.phase",
        "status.podIP",
        "status.nominatedNodeName",
    ],
    selectable_value,
    columns: table::COLUMNS,
    cells: table::cells,
    ..Kind::PLAIN
};

/// The fields of a Pod's spec that hold containers.
const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

fn selectable_value(pod: &Value, field: &str) -> Name {
    if field == "spec.hostNetwork" { flag_at(pod, field) } else { text_at(pod, field) }
}

fn validate(pod: Field, old: Option<&Value>) {
    let spec = pod.at("spec");
    validate_whole(pod, old);
    match old {
        Some(old) if old["spec"] == *spec => {}
        Some(old) => update::validate(spec, &old["spec"]),
        None => {
            spec.at("ephemeralContainers").forbid("cannot be set on create");
            if spec["schedulingGates"].is_set() {
                spec.at("nodeName").forbid("cannot be set until all schedulingGates have been cleared");
            }
            annotations::validate_profiles_agree(&pod["metadata"]["annotations"], spec);
        }
    }
}

/// What holds of a Pod after any write but one to its status. What an update leaves as it was is not checked again.
fn validate_whole(pod: Field, old: Option<&Value>) {
    let spec = pod.at("spec");
    annotations::validate_of_pod(pod.at("metadata.annotations"), &spec, old);
    if old.is_some_and(|old| old["spec"] == *spec) {
        return;
    }
    spec::validate(spec, pod["metadata"]["name"].str());
    if spec["serviceAccountName"].is_null() {
        for volume in spec.at("volumes").each() {
            for source in volume.at("projected.sources").each() {
                source.at("serviceAccountToken").forbid("must not be specified when serviceAccountName is not set");
            }
        }
    }
    for list in [spec.at("containers"), spec.at("initContainers")] {
        list.each().for_each(container::validate_trimmed_image);
    }
}

pub fn validate_template(template: Field) {
    let meta = template.holding(&template.value["metadata"]);
    let spec = template.at("spec");
    metadata::labels(meta.at("labels"));
    metadata::annotations(meta.at("annotations"));
    annotations::validate(meta.at("annotations"), &spec);
    spec::validate(spec, "");
    annotations::validate_profiles_agree(&meta["annotations"], spec);
    spec.at("ephemeralContainers").forbid("ephemeral containers not allowed in pod template");
}

/// Calls `check` on each container of every sort.
fn each_container(spec: Field, mut check: impl FnMut(Field)) {
    for list in CONTAINER_LISTS {
        spec.at(list).each().for_each(&mut check);
    }
}

fn is_sidecar(init_container: &Value) -> bool {
    init_container["restartPolicy"] == "Always"
}
