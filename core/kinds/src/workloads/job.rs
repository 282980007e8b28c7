//! Jobs: defaults, the generated selector, and the table.

use muster_model::{Json, Name, Time};
use serde_json::Value;

use super::{CONTAINERS, IMAGES, SELECTOR, containers, images, job_status, job_validation::validate};
use crate::{
    Column,
    fill::{fill_zero, visit},
    kind::{Kind, clear_status, count_at},
    selector,
    table::{AGE, NAME, age, condition_holds, human_duration, is_deleting, row, since, time},
};

pub const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
/// The labels that a Job's template is given, and the field of the Job's metadata that each repeats.
pub const GENERATED_LABELS: [(&str, &str); 4] =
    [("controller-uid", "uid"), ("job-name", "name"), (UID_LABEL, "uid"), ("batch.kubernetes.io/job-name", "name")];

pub static JOB: Kind = Kind {
    defaults,
    prepare_create,
    prepare_update: |job, _| super::default_labels(job),
    validate,
    validate_status: job_status::validate,
    warnings: super::warnings,
    generation: &["spec"],
    selectable_fields: &["status.successful"],
    selectable_value: succeeded,
    columns: &[
        NAME,
        Column::text("Status", "How far the Job has come."),
        Column::text("Completions", "How many Pods have succeeded, of how many must."),
        Column::text("Duration", "How long it has run."),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    cells,
    ..Kind::PLAIN
};

fn succeeded(job: &Value, _field: &str) -> Name {
    count_at(job, "status.succeeded")
}

fn defaults(job: &mut Value) {
    let spec = job.field("spec");
    if spec["parallelism"].is_null() {
        spec.set("parallelism", 1);
        spec.set_default("completions", 1);
    }
    spec.set_default("backoffLimit", if spec["backoffLimitPerIndex"].is_set() { i32::MAX } else { 6 });
    spec.set_default("completionMode", "NonIndexed");
    spec.set_default("suspend", false);
    spec.set_default("manualSelector", false);
    fill_zero(spec, "podFailurePolicy.rules.onPodConditions.status", "True");
    let replacement = if spec["podFailurePolicy"].is_set() { "Failed" } else { "TerminatingOrFailed" };
    spec.set_default("podReplacementPolicy", replacement);
    super::default_template(job);
}

fn prepare_create(job: &mut Value) {
    clear_status(job);
    if !job["spec"]["manualSelector"].is_true() {
        let generated = GENERATED_LABELS.map(|(label, source)| (label, job["metadata"][source].str().to_owned()));
        visit(job, "spec.template", &mut |template| {
            let labels = template.field("metadata").field("labels");
            generated.iter().for_each(|(label, value)| labels.set_default(label, value.as_str()));
        });
        let uid = job["metadata"]["uid"].str().to_owned();
        job.field("spec").field("selector").field("matchLabels").set_default(UID_LABEL, uid);
    }
    super::default_labels(job);
}

fn cells(job: &Value, now: Time) -> Vec<Value> {
    let spec = &job["spec"];
    let status = &job["status"];
    let first_that_holds = |kinds: &[&'static str]| kinds.iter().copied().find(|kind| condition_holds(job, kind));
    let state = first_that_holds(&["Complete", "Failed"])
        .or(is_deleting(job).then_some("Terminating"))
        .or_else(|| first_that_holds(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]));
    let succeeded = status["succeeded"].int();
    let completions = match (spec["completions"].as_i64(), spec["parallelism"].int()) {
        (Some(completions), _) => format!("{succeeded}/{completions}"),
        (None, ..=1) => format!("{succeeded}/1"),
        (None, parallelism) => format!("{succeeded}/1 of {parallelism}"),
    };
    let duration = match (time(&status["startTime"]), time(&status["completionTime"])) {
        (None, _) => String::new(),
        (Some(_), None) => since(&status["startTime"], now),
        (Some(start), Some(end)) => human_duration(end.seconds() - start.seconds()),
    };
    row![
        job,
        state.unwrap_or("Running"),
        completions,
        duration,
        age(job, now),
        containers(&spec["template"]),
        images(&spec["template"]),
        selector::cell(&spec["selector"]),
    ]
}
