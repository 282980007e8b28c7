//! DaemonSets.

use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{CONTAINERS, CURRENT, DESIRED, IMAGES, READY, SELECTOR, containers, images};
use crate::{
    Column,
    check::Field,
    kind::Kind,
    pod, selector,
    syntax::{amount, at_most_100_percent, count_or_percent},
    table::{AGE, NAME, age, labels, row},
};

/// Counts the changes of the template alone.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub static DAEMON_SET: Kind = Kind {
    checks_prefix_on_update: false,
    defaults,
    prepare_create,
    prepare_update,
    validate,
    validate_status,
    warnings: |set, old| super::template_warnings(set, old, "spec.template"),
    generation: &["spec"],
    columns: &[
        NAME,
        DESIRED,
        CURRENT,
        READY,
        Column::integer("Up-to-date", "How many nodes run a Pod with the current template."),
        Column::integer("Available", "How many nodes run a Pod that has been ready for long enough."),
        Column::text("Node Selector", "The labels of the nodes that it runs on."),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    cells,
    ..Kind::PLAIN
};

fn defaults(set: &mut Value) {
    set.field("spec").set_default("revisionHistoryLimit", 10);
    super::default_rolling_update(set.field("spec").field("updateStrategy"), 1.into(), 0.into());
    super::default_template(set);
}

fn template_generation(set: &Value) -> i64 {
    set["metadata"]["annotations"][TEMPLATE_GENERATION].str().parse().unwrap_or(0)
}

/// A text that is no number is left for validation to refuse.
fn set_template_generation(set: &mut Value, generation: i64) {
    let given = set["metadata"]["annotations"][TEMPLATE_GENERATION].str();
    if !given.is_empty() && given.parse::<i64>().is_err() {
        return;
    }
    set.field("metadata").field("annotations").set(TEMPLATE_GENERATION, generation.to_string());
}

fn prepare_create(set: &mut Value) {
    let status =
        json!({"currentNumberScheduled": 0, "numberMisscheduled": 0, "desiredNumberScheduled": 0, "numberReady": 0});
    set.set("status", status);
    set_template_generation(set, template_generation(set).max(1));
}

fn prepare_update(set: &mut Value, old: &Value) {
    let has_changed = set["spec"]["template"] != old["spec"]["template"];
    set_template_generation(set, template_generation(old).saturating_add(has_changed.into()));
}

fn validate(set: Field, old: Option<&Value>) {
    let spec = set.at("spec");
    super::number_annotation(set, TEMPLATE_GENERATION);
    if let Some(old) = old {
        selector::immutable(spec.at("selector"), &old["spec"]["selector"]);
    }
    selector::validate(spec.at("selector"));
    super::validate_template_labels(spec);
    if spec["selector"].is_set() && selector::is_empty(&spec["selector"]) {
        selector::invalid(spec.at("selector"), "empty selector is invalid for daemonset");
    }
    pod::validate_template(spec.at("template"));
    super::validate_runs_forever(spec.at("template.spec"), "DaemonSet");
    spec.at("minReadySeconds").not_negative();
    let strategy = spec.at("updateStrategy");
    match strategy["type"].str() {
        "OnDelete" => {}
        "RollingUpdate" => validate_rolling_update(strategy.at("rollingUpdate")),
        _ => strategy.unsupported(&["RollingUpdate", "OnDelete"]),
    }
    spec.at("revisionHistoryLimit").not_negative();
}

fn validate_rolling_update(rolling: Field) {
    let unavailable = rolling.at("maxUnavailable");
    let surge = rolling.at("maxSurge");
    [unavailable, surge].into_iter().for_each(count_or_percent);
    [unavailable, surge].into_iter().for_each(at_most_100_percent);
    match (amount(&unavailable), amount(&surge)) {
        (0, 0) => unavailable.required("cannot be 0 when maxSurge is 0"),
        (0, _) | (_, 0) => {}
        _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
    }
}

fn validate_status(status: Field, _set: &Value, old: &Value) {
    let counts = [
        "currentNumberScheduled",
        "numberMisscheduled",
        "desiredNumberScheduled",
        "numberReady",
        "observedGeneration",
        "updatedNumberScheduled",
        "numberAvailable",
        "numberUnavailable",
        "collisionCount",
    ];
    counts.iter().for_each(|name| status.at(name).not_negative());
    super::validate_collisions(status, old);
}

fn cells(set: &Value, now: Time) -> Vec<Value> {
    let status = &set["status"];
    let template = &set["spec"]["template"];
    row![
        set,
        status["desiredNumberScheduled"].int(),
        status["currentNumberScheduled"].int(),
        status["numberReady"].int(),
        status["updatedNumberScheduled"].int(),
        status["numberAvailable"].int(),
        labels(&template["spec"]["nodeSelector"]),
        age(set, now),
        containers(template),
        images(template),
        selector::cell(&set["spec"]["selector"]),
    ]
}
