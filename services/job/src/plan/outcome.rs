//! Whether a Job has succeeded or failed.

use muster_controller::{Clock, Condition};
use muster_model::{Time, time::seconds};

use super::{SUSPENDED, probed, tally::Tally};
use crate::{
    memory::Memory,
    pod::Pod,
    policy::{Action, judge},
    view::{FAILURE_TARGET, Job, SUCCESS_CRITERIA_MET},
};

type Why = (&'static str, String);

/// When `activeDeadlineSeconds` runs out. Resuming a Job starts it afresh.
pub fn deadline(job: &Job, memory: &Memory, clock: Clock) -> Option<Time> {
    let allowed = job.spec.active_deadline_seconds.filter(|_| !job.spec.suspend)?;
    let start = memory.started_at.filter(|_| !job.status.conditions.is_true(SUSPENDED));
    Some(clock.deadline(start.unwrap_or(clock.now), seconds(allowed)))
}

/// An outcome that is recorded stands, and of two new ones failure wins.
pub fn decide(job: &Job, pods: &[&Pod], tally: &Tally, deadline: Option<Time>, clock: Clock) -> Option<Condition> {
    let condition =
        |kind, (reason, message): Why| probed(Condition::new(kind, true, clock.now).because(reason, message));
    let is_late = deadline.is_some_and(|time| clock.has_reached(time));
    (job.outcome().cloned())
        .or_else(|| Some(condition(FAILURE_TARGET, failure(job, pods, tally, is_late)?)))
        .or_else(|| Some(condition(SUCCESS_CRITERIA_MET, success(job, tally)?)))
}

fn failure(job: &Job, pods: &[&Pod], tally: &Tally, is_late: bool) -> Option<Why> {
    let mut rulings = pods.iter().filter(|pod| pod.has_failed(job)).map(|pod| judge(job, pod));
    if let Some((_, message)) = rulings.find(|(action, _)| *action == Action::FailJob) {
        return Some(("PodFailurePolicy", message));
    }
    let restarting = pods.iter().filter(|pod| pod.spec.restart_policy == "OnFailure" && !pod.is_finished());
    let restarts: usize = restarting.map(|pod| pod.restarts()).sum();
    let failed_indexes = tally.failed_indexes.count();
    let (reason, message) = if tally.failed > job.spec.backoff_limit || restarts >= job.spec.backoff_limit.max(1) {
        ("BackoffLimitExceeded", "Job has reached the specified backoff limit")
    } else if is_late {
        ("DeadlineExceeded", "Job was active longer than specified deadline")
    } else if job.spec.max_failed_indexes.is_some_and(|most| failed_indexes > most) {
        ("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes")
    } else if failed_indexes > 0 && failed_indexes + tally.succeeded >= job.spec.completions? {
        ("FailedIndexes", "Job has failed indexes")
    } else {
        return None;
    };
    Some((reason, message.into()))
}

fn success(job: &Job, tally: &Tally) -> Option<Why> {
    if let Some(rule) = job.spec.success_policy.met_by(&tally.completed_indexes) {
        return Some(("SuccessPolicy", format!("Matched rules at index {rule}")));
    }
    (tally.succeeded >= job.spec.completions.unwrap_or(1) && tally.active.is_empty())
        .then(|| ("CompletionsReached", "Reached expected number of succeeded pods".into()))
}
