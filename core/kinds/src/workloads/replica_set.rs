//! ReplicaSets, the ReplicationControllers that came before them, and PodTemplates.

use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{CONTAINERS, CURRENT, DESIRED, IMAGES, READY, SELECTOR, containers, images};
use crate::{
    Column,
    check::Field,
    fill::{fill, remove},
    kind::{Kind, count_at},
    pod, selector,
    table::{AGE, NAME, age, labels, row},
};

pub static REPLICA_SET: Kind = Kind {
    checks_prefix_on_update: false,
    defaults,
    prepare_create: |set| set.set("status", json!({"replicas": 0})),
    // Behind a feature gate that is off by default.
    prepare_status: |set, _| remove(set, "status.terminatingReplicas"),
    validate,
    validate_status,
    read_by_status_rules: Some(&[]),
    warnings: super::warnings,
    generation: &["spec"],
    selectable_fields: &["status.replicas"],
    selectable_value: count_at,
    columns: &[NAME, DESIRED, CURRENT, READY, AGE, CONTAINERS, IMAGES, SELECTOR],
    cells: |set, now| cells(set, now, selector::cell(&set["spec"]["selector"])),
    ..Kind::PLAIN
};

pub static REPLICATION_CONTROLLER: Kind = Kind {
    checks_prefix_on_update: true,
    defaults: default_controller,
    validate: |controller, _| validate_controller(controller.at("spec")),
    warnings: |controller, old| if old.is_none() { super::warnings(controller, old) } else { Vec::new() },
    cells: |controller, now| cells(controller, now, labels(&controller["spec"]["selector"])),
    ..REPLICA_SET
};

pub static POD_TEMPLATE: Kind = Kind {
    checks_prefix_on_update: false,
    defaults: |holder| crate::fill::visit(holder, "template.spec", &mut pod::defaults::default_spec),
    validate: |holder, _| pod::validate_template(holder.at("template")),
    warnings: |holder, _| pod::warnings::of_template(&holder["template"], "template."),
    generation: &["template"],
    returns_deleted_object: true,
    columns: &[
        NAME,
        Column { wide: false, ..CONTAINERS },
        Column { wide: false, ..IMAGES },
        Column::text("Pod Labels", "The labels of the template."),
    ],
    cells: |holder, _| {
        let template = &holder["template"];
        row![holder, containers(template), images(template), labels(&template["metadata"]["labels"])]
    },
    ..Kind::PLAIN
};

fn default_controller(controller: &mut Value) {
    defaults(controller);
    super::default_labels(controller);
    let spec = controller.field("spec");
    spec.set_default("selector", spec["template"]["metadata"]["labels"].clone());
}

fn validate_controller(spec: Field) {
    spec.at("minReadySeconds").not_negative();
    spec.at("selector").need();
    spec.at("replicas").not_negative();
    if !spec.at("template").need() {
        return;
    }
    let labels = spec.at("template.metadata.labels");
    if spec["selector"].entries().any(|(key, value)| labels[key] != *value) {
        labels.invalid_as(labels.value, super::MISMATCH);
    }
    pod::validate_template(spec.at("template"));
    super::validate_runs_forever(spec.at("template.spec"), "ReplicationController");
}

fn defaults(set: &mut Value) {
    fill(set, "spec.replicas", 1);
    super::default_template(set);
}

fn validate(set: Field, old: Option<&Value>) {
    let spec = set.at("spec");
    spec.at("replicas").not_negative();
    spec.at("minReadySeconds").not_negative();
    super::validate_replicated(spec, old);
    if let Some(old) = old {
        selector::immutable(spec.at("selector"), &old["spec"]["selector"]);
    }
}

fn validate_status(status: Field, _set: &Value, _old: &Value) {
    let counts = ["replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas", "observedGeneration"];
    super::validate_counts(
        status,
        &counts,
        &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"],
        "readyReplicas",
    );
}

fn cells(set: &Value, now: Time, selector: String) -> Vec<Value> {
    let status = &set["status"];
    let template = &set["spec"]["template"];
    let desired = set["spec"]["replicas"].int();
    let current = status["replicas"].int();
    let ready = status["readyReplicas"].int();
    row![set, desired, current, ready, age(set, now), containers(template), images(template), selector]
}
