//! Keeps the list of active Jobs, starts the Job that is due, and trims the history.
//!
//! Everything here is on the wall clock, whatever `--speed` is.

#[cfg(test)]
mod tests;

use muster_controller::{Event, Plan, Waiting, Write, earliest_job_removal};
use muster_model::{Json, Time, cron::Schedule};
use muster_proto::Propagation;
use serde_json::json;

use crate::{
    due,
    view::{Concurrency, CronJob, Job, JobRef, Status},
};

const SCHEDULED_FOR: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
/// Past this many missed times there is a warning. The last of them is still run.
const MANY_MISSED: usize = 100;

/// `jobs` are those that the CronJob controls.
pub fn plan(cron_job: &CronJob, jobs: &[&Job], now: Time) -> Plan {
    let (mut status, news) = observe(cron_job, jobs);
    let report = |status: &Status| {
        let write = Write::status(&CronJob::KIND, &cron_job.metadata, status);
        (*status != cron_job.status).then(|| Write { on_success: news.clone(), ..write })
    };
    // What was seen is stored first, because trimming removes the evidence.
    if let Some(write) = report(&status) {
        return write.into();
    }
    if cron_job.metadata.is_deleting() {
        return Plan::default();
    }
    let is_listed = |job: &Job| status.active.iter().any(|active| active.uid == job.metadata.uid);
    let strangers = jobs.iter().filter(|job| job.ending().is_none() && !job.metadata.is_deleting() && !is_listed(job));
    let warnings: Plan = strangers
        .map(|job| format!("Saw a job that the controller did not create or forgot: {}", job.metadata.name))
        .map(|message| Event::warning(&CronJob::KIND, &cron_job.metadata, "UnexpectedJob", message))
        .collect();
    let starting = start(cron_job, jobs, &mut status, now);
    let spec = &cron_job.spec;
    starting
        .and(report(&status).map(Write::after_previous))
        .and(warnings)
        .and(trim(cron_job, jobs, Job::COMPLETE, spec.successful_jobs_history_limit, now))
        .and(trim(cron_job, jobs, Job::FAILED, spec.failed_jobs_history_limit, now))
}

/// The status that the Jobs call for, and the events that go with it.
fn observe(cron_job: &CronJob, jobs: &[&Job]) -> (Status, Vec<Event>) {
    let mut status = cron_job.status.clone();
    let mut news = Vec::new();
    status.active.retain_mut(|active| {
        let is_it =
            |job: &&&Job| job.metadata.name == active.name && (active.uid.is_empty() || job.metadata.uid == active.uid);
        match jobs.iter().find(is_it).map(|job| (&job.metadata, job.ending())) {
            Some((job, None)) => {
                if active.uid.is_empty() {
                    (active.uid, active.resource_version) = (job.uid.clone(), job.revision.to_string());
                }
                return true;
            }
            Some((job, Some(ending))) => {
                news.push(normal(
                    cron_job,
                    "SawCompletedJob",
                    format!("Saw completed job: {}, condition: {ending}", job.name),
                ));
            }
            None => news.push(normal(cron_job, "MissingJob", format!("Active job went missing: {}", active.name))),
        }
        false
    });
    let successes = jobs.iter().filter(|job| job.ending() == Some(Job::COMPLETE));
    status.last_successful_time =
        successes.filter_map(|job| job.status.completion_time).chain(status.last_successful_time).max();
    (status, news)
}

/// The Job is named for its time, so one time cannot have two Jobs even if the status is never stored.
fn start(cron_job: &CronJob, jobs: &[&Job], status: &mut Status, now: Time) -> Plan {
    let meta = &cron_job.metadata;
    let spec = &cron_job.spec;
    let schedule = match Schedule::parse(&spec.schedule, spec.time_zone.as_deref()) {
        _ if spec.suspend => return Waiting::Paused.into(),
        Ok(schedule) => schedule,
        Err(error) => {
            let message = format!("unparseable schedule: {} : {error}", muster_model::quote(&spec.schedule));
            return Event::warning(&CronJob::KIND, meta, "UnparseableSchedule", message).into();
        }
    };
    let last = status.last_schedule_time.unwrap_or(meta.creation_timestamp);
    let since =
        spec.starting_deadline_seconds.map_or(last, |allowed| last.max(now.plus_seconds(allowed.saturating_neg())));
    let time = due::latest(&schedule, since, now);
    let mut plan = Plan::default().wake_at(schedule.next(time.unwrap_or(since)));
    let Some(time) = time else { return plan };

    if due::times(&schedule, since, now).nth(MANY_MISSED).is_some() {
        let message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
        plan.events.push(Event::warning(&CronJob::KIND, meta, "TooManyMissedTimes", message));
    }
    let name = format!("{}-{}", meta.name, time.seconds() / 60);
    if !jobs.iter().any(|job| job.metadata.name == name) {
        match spec.concurrency_policy {
            Concurrency::Forbid if !status.active.is_empty() => {
                let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
                return plan.and(normal(cron_job, "JobAlreadyActive", message.into()));
            }
            Concurrency::Replace => {
                let active = std::mem::take(&mut status.active);
                let running = jobs.iter().filter(|job| active.iter().any(|active| active.uid == job.metadata.uid));
                plan.writes.extend(running.map(|job| delete(cron_job, job).after_previous()));
            }
            _ => {}
        }
        plan.writes.push(create(cron_job, &name, schedule.local_text(time)).after_previous());
    }
    if !status.active.iter().any(|active| active.name == name) {
        let api_version = Job::KIND.api_version;
        let kind = Job::KIND.name;
        let namespace = meta.namespace.clone();
        status.active.push(JobRef { api_version, kind, namespace, name: name.into(), ..JobRef::default() });
    }
    status.last_schedule_time = Some(time);
    plan
}

fn create(cron_job: &CronJob, name: &str, scheduled_for: String) -> Write {
    let meta = &cron_job.metadata;
    let template = &cron_job.spec.job_template;
    let mut metadata = json!({"name": name, "ownerReferences": [CronJob::KIND.controller_ref(meta)]});
    for inherited in ["labels", "annotations"] {
        metadata.set(inherited, template["metadata"][inherited].clone());
    }
    metadata.field("annotations").set(SCHEDULED_FOR, scheduled_for);
    Write::create(&Job::KIND, &meta.namespace, &json!({"metadata": metadata, "spec": template["spec"]}))
        .if_alive(&CronJob::KIND, meta)
        .reporting(normal(cron_job, "SuccessfulCreate", "Created job {name}".into()))
        .or_report(Event::warning(&CronJob::KIND, meta, "FailedCreate", "Error creating job: {error}"))
}

/// Deletes the Jobs with this ending that started first, down to the limit.
fn trim(cron_job: &CronJob, jobs: &[&Job], ending: &str, limit: Option<usize>, now: Time) -> Plan {
    let mut ended: Vec<_> =
        jobs.iter().filter(|job| job.ending() == Some(ending) && !job.metadata.is_deleting()).collect();
    ended.sort_by_key(|job| (job.status.start_time.is_none(), job.status.start_time));
    let excess = limit.map_or(0, |limit| ended.len().saturating_sub(limit));
    let remove = |job: &&Job| match job.status.start_time.map(earliest_job_removal) {
        Some(earliest) if now < earliest => Plan::default().wake_at(earliest),
        _ => delete(cron_job, job).into(),
    };
    ended.into_iter().take(excess).map(remove).collect()
}

/// Without the propagation, a Job's Pods would be orphaned.
fn delete(cron_job: &CronJob, job: &Job) -> Write {
    let meta = &cron_job.metadata;
    Write::delete_with(&Job::KIND, &job.metadata, Propagation::Background)
        .if_controlled_by(meta)
        .if_alive(&CronJob::KIND, meta)
        .reporting(normal(cron_job, "SuccessfulDelete", "Deleted job {name}".into()))
        .or_report(Event::warning(&CronJob::KIND, meta, "FailedDelete", "Deleted job: {error}"))
}

fn normal(cron_job: &CronJob, reason: &str, message: String) -> Event {
    Event::normal(&CronJob::KIND, &cron_job.metadata, reason, message)
}
