//! CronJobs.

use muster_model::{
    Json, Time,
    cron::{Schedule, Zone},
};
use serde_json::Value;

use super::{CONTAINERS, IMAGES, SELECTOR, containers, images, job_validation};
use crate::{
    Column,
    check::Field,
    fill::visit,
    kind::{Kind, clear_status},
    pod, selector,
    table::{AGE, NAME, age, or_none, row, since},
};

/// A Job's name adds eleven characters, and must fit in a label.
const MAX_NAME_LENGTH: usize = 52;

pub static CRON_JOB: Kind = Kind {
    strict_finalizers_in_status: false,
    checks_prefix_on_update: false,
    defaults,
    prepare_create: clear_status,
    validate,
    warnings: |cron, old| {
        let template = super::template_warnings(cron, old, "spec.jobTemplate.spec.template");
        [super::name_warning(cron, old, "Pod names and hostnames"), template].concat()
    },
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("Schedule", "When it makes a Job."),
        Column::text("Timezone", "The zone that the schedule is read in."),
        Column::boolean("Suspend", "Whether it is making no Jobs for now."),
        Column::integer("Active", "How many of its Jobs are running."),
        Column::text("Last Schedule", "How long ago it last made a Job."),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    cells,
    ..Kind::PLAIN
};

fn defaults(cron: &mut Value) {
    let spec = cron.field("spec");
    spec.set_default("concurrencyPolicy", "Allow");
    spec.set_default("suspend", false);
    spec.set_default("successfulJobsHistoryLimit", 3);
    spec.set_default("failedJobsHistoryLimit", 1);
    visit(spec, "jobTemplate.spec.template.spec", &mut pod::defaults::default_spec);
}

fn validate(cron: Field, old: Option<&Value>) {
    let spec = cron.at("spec");
    validate_schedule(spec.at("schedule"));
    spec.at("startingDeadlineSeconds").not_negative();
    if let Some(zone) = spec.some("timeZone") {
        validate_zone(zone);
    }
    spec.at("concurrencyPolicy").need_one_of(&["Allow", "Forbid", "Replace"]);
    let job = spec.at("jobTemplate.spec");
    job_validation::validate_spec(job);
    if let Some(written) = job.some("selector") {
        selector::invalid(written, "`selector` will be auto-generated");
    }
    if job["manualSelector"].is_true() {
        job.at("manualSelector").unsupported(&["nil", "false"]);
    }
    spec.at("successfulJobsHistoryLimit").not_negative();
    spec.at("failedJobsHistoryLimit").not_negative();
    if old.is_none() && cron["metadata"]["name"].str().len() > MAX_NAME_LENGTH {
        cron.at("metadata.name").invalid(&format!("must be no more than {MAX_NAME_LENGTH} characters"));
    }
}

fn validate_schedule(schedule: Field) {
    if !schedule.need() {
        return;
    }
    if let Err(why) = Schedule::parse(schedule.str(), None) {
        schedule.invalid(&why.to_string());
    }
    if schedule.str().contains("TZ") {
        schedule.invalid("cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    }
}

fn validate_zone(zone: Field) {
    let is_word = |part: &str| {
        (1..=14).contains(&part.len())
            && !matches!(part, "." | "..")
            && !part.starts_with('-')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_+".contains(&byte))
    };
    if zone.is_empty() {
        zone.invalid("timeZone must be nil or non-empty string");
    } else if !zone.str().split('/').all(is_word) {
        zone.invalid(&format!("unknown time zone {}", zone.str()));
    } else if zone.str().eq_ignore_ascii_case("Local") {
        zone.invalid("timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones");
    } else if let Err(why) = Zone::named(zone.str()) {
        zone.invalid(&why.to_string());
    }
}

fn cells(cron: &Value, now: Time) -> Vec<Value> {
    let spec = &cron["spec"];
    let last = &cron["status"]["lastScheduleTime"];
    let job = &spec["jobTemplate"]["spec"];
    row![
        cron,
        spec["schedule"].str(),
        or_none(spec["timeZone"].str()),
        if spec["suspend"].is_true() { "True" } else { "False" },
        cron["status"]["active"].items().len(),
        if last.is_set() { since(last, now) } else { "<none>".into() },
        age(cron, now),
        containers(&job["template"]),
        images(&job["template"]),
        selector::cell(&job["selector"]),
    ]
}
