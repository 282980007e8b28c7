//! Deployments.

use muster_model::{Json, Time};
use serde_json::Value;

use super::{CONTAINERS, IMAGES, READY_OF_DESIRED, SELECTOR, containers, images, ready_of_desired};
use crate::{
    Column,
    check::Field,
    fill::{copy, remove},
    kind::{Kind, clear_status},
    selector,
    syntax::{amount, at_most_100_percent, count_or_percent},
    table::{AGE, NAME, age, row},
};

pub static DEPLOYMENT: Kind = Kind {
    checks_prefix_on_update: false,
    defaults,
    prepare_create: clear_status,
    prepare_status,
    validate,
    validate_status,
    read_by_status_rules: Some(&[]),
    warnings: super::warnings,
    // Annotations count because they are copied to the ReplicaSets.
    generation: &["spec", "metadata.annotations"],
    columns: &[
        NAME,
        READY_OF_DESIRED,
        Column::text("Up-to-date", "How many Pods have the current template."),
        Column::text("Available", "How many Pods have been ready for long enough."),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    cells,
    ..Kind::PLAIN
};

fn defaults(deployment: &mut Value) {
    let spec = deployment.field("spec");
    spec.set_default("replicas", 1);
    spec.set_default("revisionHistoryLimit", 10);
    spec.set_default("progressDeadlineSeconds", 600);
    super::default_rolling_update(spec.field("strategy"), "25%".into(), "25%".into());
    super::default_template(deployment);
}

fn prepare_status(deployment: &mut Value, old: &Value) {
    copy(deployment.field("metadata"), "labels", &old["metadata"]);
    // Behind a feature gate that is off by default.
    remove(deployment, "status.terminatingReplicas");
}

fn validate(deployment: Field, old: Option<&Value>) {
    let spec = deployment.at("spec");
    spec.at("replicas").not_negative();
    super::validate_replicated(spec, old);
    validate_strategy(spec.at("strategy"));
    for name in ["minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"] {
        spec.at(name).not_negative();
    }
    let deadline = spec.at("progressDeadlineSeconds");
    deadline.at_least(spec["minReadySeconds"].int() + 1, "must be greater than minReadySeconds");
    if let Some(revision) = super::number_annotation(deployment, "deprecated.deployment.rollback.to") {
        spec.at("rollback.version").holding(&revision.into()).not_negative();
    }
    if let Some(old) = old {
        selector::immutable(spec.at("selector"), &old["spec"]["selector"]);
    }
}

fn validate_strategy(strategy: Field) {
    let rolling = strategy.at("rollingUpdate");
    match strategy["type"].str() {
        "Recreate" => rolling.forbid("may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            let unavailable = rolling.at("maxUnavailable");
            let surge = rolling.at("maxSurge");
            count_or_percent(unavailable);
            count_or_percent(surge);
            if amount(&unavailable) == 0 && amount(&surge) == 0 {
                unavailable.invalid("may not be 0 when `maxSurge` is 0");
            }
            at_most_100_percent(unavailable);
        }
        _ => strategy.unsupported(&["Recreate", "RollingUpdate"]),
    }
}

fn validate_status(status: Field, _deployment: &Value, old: &Value) {
    let counts = [
        "observedGeneration",
        "replicas",
        "updatedReplicas",
        "readyReplicas",
        "availableReplicas",
        "unavailableReplicas",
        "collisionCount",
    ];
    super::validate_counts(
        status,
        &counts,
        &["updatedReplicas", "readyReplicas", "availableReplicas"],
        "readyReplicas",
    );
    super::validate_collisions(status, old);
}

fn cells(deployment: &Value, now: Time) -> Vec<Value> {
    let spec = &deployment["spec"];
    let status = &deployment["status"];
    row![
        deployment,
        ready_of_desired(deployment),
        status["updatedReplicas"].int(),
        status["availableReplicas"].int(),
        age(deployment, now),
        containers(&spec["template"]),
        images(&spec["template"]),
        selector::cell(&spec["selector"]),
    ]
}
