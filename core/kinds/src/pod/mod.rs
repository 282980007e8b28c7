//! Pods, and the Pod templates inside other kinds.

mod container;
pub mod defaults;
mod env;
pub mod placement;
mod prepare;
mod probes;
pub mod resources;
mod security;
pub mod sources;
mod spec;
mod table;
mod update;
pub mod warnings;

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
    validate_status: update::validate_status,
    read_by_status_rules: Some(&["spec.restartPolicy", "spec.resourceClaims"]),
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
    spec::validate_annotations(pod.at("metadata.annotations"), &spec);
    if old.is_some_and(|old| old["spec"] == *spec) {
        return;
    }
    spec::validate(spec);
    for list in [spec.at("containers"), spec.at("initContainers")] {
        for container in list.each() {
            let image = container.at("image");
            if image.str().trim() != image.str() {
                image.invalid("must not have leading or trailing whitespace");
            }
        }
    }
    match old {
        Some(old) => update::validate(spec, &old["spec"]),
        None => {
            spec.at("ephemeralContainers").forbid("cannot be set on create");
            if spec["schedulingGates"].is_set() {
                spec.at("nodeName").forbid("cannot be set until all schedulingGates have been cleared");
            }
        }
    }
}

pub fn validate_template(template: Field) {
    let meta = template.holding(&template.value["metadata"]);
    let spec = template.at("spec");
    metadata::labels(meta.at("labels"));
    metadata::annotations(meta.at("annotations"));
    spec::validate_annotations(meta.at("annotations"), &spec);
    spec::validate(spec);
    spec.at("ephemeralContainers").forbid("ephemeral containers not allowed in pod template");
}

fn is_sidecar(init_container: &Value) -> bool {
    init_container["restartPolicy"] == "Always"
}
