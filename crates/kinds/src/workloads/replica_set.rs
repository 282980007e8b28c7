//! ReplicaSets.

use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{CONTAINERS, CURRENT, DESIRED, IMAGES, READY, SELECTOR, containers, images};
use crate::{
    check::Field,
    fill::{fill, remove},
    kind::{Kind, count_at},
    selector,
    table::{AGE, NAME, age, row},
};

pub static REPLICA_SET: Kind = Kind {
    defaults,
    prepare_create: |set| set.set("status", json!({"replicas": 0})),
    // Behind a feature gate that is off by default.
    prepare_status: |set, _| remove(set, "status.terminatingReplicas"),
    validate,
    validate_status,
    warnings: super::warnings,
    generation: &["spec"],
    selectable_fields: &["status.replicas"],
    selectable_value: count_at,
    columns: &[NAME, DESIRED, CURRENT, READY, AGE, CONTAINERS, IMAGES, SELECTOR],
    cells: |set, now| cells(set, now, selector::cell(&set["spec"]["selector"])),
    ..Kind::PLAIN
};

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
    let bounds = [
        ("fullyLabeledReplicas", "replicas"),
        ("readyReplicas", "replicas"),
        ("availableReplicas", "replicas"),
        ("availableReplicas", "readyReplicas"),
    ];
    super::validate_counts(status, &counts, &bounds);
}

fn cells(set: &Value, now: Time, selector: String) -> Vec<Value> {
    let (status, template) = (&set["status"], &set["spec"]["template"]);
    let (desired, current, ready) =
        (set["spec"]["replicas"].int(), status["replicas"].int(), status["readyReplicas"].int());
    row![set, desired, current, ready, age(set, now), containers(template), images(template), selector]
}
