//! Counts the Pods that have ended, decides whether the Job has, and runs as many Pods as are still wanted.

mod outcome;
mod scaling;
mod tally;
#[cfg(test)]
mod tests;

use muster_controller::{Clock, Condition, Event, Kind, Plan, Waiting, Write, earliest_job_removal};
use muster_model::time::seconds;
use muster_proto::Propagation;
use muster_workload::{BURST, Claims, Owner, burst, claim, delete_pod, in_turn, remove_finalizer};

use self::tally::Tally;
use crate::{
    memory::Memory,
    pod::{Pod, TRACKING},
    view::{COMPLETE, FAILED, FAILURE_TARGET, Job, Status},
};

const SUSPENDED: &str = "Suspended";

/// `candidates` may leave out the Job's Pods that have finished and been counted.
pub fn plan<'a>(job: &Job, candidates: impl Iterator<Item = &'a Pod>, memory: &Memory, clock: Clock) -> Plan {
    if job.is_foreign() {
        return expire(job, memory, clock);
    }
    if job.ending().is_some() {
        return stop_tracking(candidates).and(expire(job, memory, clock));
    }
    let candidates: Vec<_> = candidates.collect();
    // A deleted Job releases nothing, and its deletion may be waiting for the very Pods that it no longer selects.
    let is_stranded = |pod: &&Pod| job.metadata.is_deleting() && !job.selector().matches(&pod.metadata.labels);
    let stranded = stop_tracking(candidates.iter().copied().filter(is_stranded));
    let Claims { owned: pods, changes } = claim(job, &Kind::POD, candidates);
    let changes = changes.and(stranded);
    if !changes.writes.is_empty() {
        return changes;
    }
    let tally = Tally::of(job, &pods);
    let deadline = outcome::deadline(job, memory, clock);
    let outcome = outcome::decide(job, &pods, &tally, deadline, clock);
    let (mut status, counted) = tally.record(job, &pods, outcome.as_ref());
    // The store refuses a finished Job without a start, unless it never had anything to do.
    if !job.spec.suspend || (outcome.is_some() && job.spec.completions != Some(0)) {
        status.start_time.get_or_insert(clock.now.whole_seconds());
    }

    let is_quiet = counted.is_empty() && pods.iter().all(|pod| pod.is_finished());
    let (events, work) = match outcome {
        Some(outcome) => (conclude(job, &mut status, outcome, is_quiet, clock), stop_pods(job, &tally)),
        None if job.metadata.is_deleting() => (Vec::new(), Plan::default()),
        None => {
            let events = note_suspension(job, &mut status, clock).into_iter().collect();
            (events, scaling::scale(job, &tally, memory, clock).wake_at(deadline))
        }
    };
    // A Pod loses its finalizer only once the status holds it, so no crash can lose its count.
    let report = (status != job.status)
        .then(|| Write { on_success: events, ..Write::status(&Job::KIND, &job.metadata, &status) })
        .map(|write| write.if_unchanged(&job.metadata));
    let releases = counted.iter().map(|pod| remove_finalizer(&Kind::POD, &pod.metadata, TRACKING));
    let work = Plan { writes: in_turn(report.into_iter().chain(releases).chain(work.writes)), ..work };
    work.and((tally.terminating > 0).then_some(Waiting::PodsTerminating { count: tally.terminating as i64 }))
}

/// Lets go of Pods that no Job will count.
pub fn stop_tracking<'a>(pods: impl Iterator<Item = &'a Pod>) -> Plan {
    pods.filter(|pod| pod.is_tracked()).take(BURST).map(untrack).collect()
}

/// The condition spares a Pod that has just ended, or been adopted, and so must be counted after all.
fn untrack(pod: &Pod) -> Write {
    remove_finalizer(&Kind::POD, &pod.metadata, TRACKING).if_unchanged(&pod.metadata)
}

fn stop_pods(job: &Job, tally: &Tally) -> Plan {
    let pods = tally.active.iter().filter(|_| !job.metadata.is_deleting());
    pods.take(burst(tally.active.len())).map(|pod| delete_pod(job, &pod.metadata)).collect()
}

/// Records the outcome, and the ending too once every Pod has stopped and been counted.
fn conclude(job: &Job, status: &mut Status, outcome: Condition, is_quiet: bool, clock: Clock) -> Vec<Event> {
    let has_failed = outcome.kind == FAILURE_TARGET;
    let ending = Condition::new(if has_failed { FAILED } else { COMPLETE }, true, clock.now);
    let ending = probed(ending.because(&outcome.reason, &outcome.message));
    status.conditions.set(outcome);
    if !is_quiet {
        return Vec::new();
    }
    let mut events = Vec::new();
    if has_failed {
        events.push(Event::warning(&Job::KIND, &job.metadata, &ending.reason, ending.message.to_string()));
    } else {
        status.completion_time = ending.last_transition_time;
        if job.spec.completions.is_some_and(|wanted| status.succeeded > wanted) {
            let message = "Too many succeeded pods running after completion count reached";
            events.push(Event::warning(&Job::KIND, &job.metadata, "TooManySucceededPods", message));
        }
        events.push(Event::normal(&Job::KIND, &job.metadata, "Completed", "Job completed"));
    }
    status.conditions.set(ending);
    events
}

fn note_suspension(job: &Job, status: &mut Status, clock: Clock) -> Option<Event> {
    if job.spec.suspend == status.conditions.is_true(SUSPENDED) {
        return None;
    }
    let (reason, message) = if job.spec.suspend { (SUSPENDED, "Job suspended") } else { ("Resumed", "Job resumed") };
    let condition = Condition::new(SUSPENDED, job.spec.suspend, clock.now).because(&format!("Job{reason}"), message);
    status.conditions.set(probed(condition));
    if !job.spec.suspend {
        status.start_time = Some(clock.now.whole_seconds());
    }
    Some(Event::normal(&Job::KIND, &job.metadata, reason, message))
}

fn probed(condition: Condition) -> Condition {
    Condition { last_probe_time: condition.last_transition_time, ..condition }
}

/// Removes a finished Job, after its Pods, when `ttlSecondsAfterFinished` has passed.
fn expire(job: &Job, memory: &Memory, clock: Clock) -> Plan {
    let meta = &job.metadata;
    let expiry = memory.ended_at.zip(job.spec.ttl_seconds_after_finished).filter(|_| !meta.is_deleting());
    let expiry = expiry.map(|(ended_at, ttl)| clock.deadline(ended_at, seconds(ttl)));
    let earliest = job.status.start_time.filter(|_| !job.is_foreign()).map(earliest_job_removal);
    match expiry.map(|expiry| expiry.max(earliest.unwrap_or(expiry))) {
        Some(time) if clock.has_reached(time) => {
            Write::delete_with(&Job::KIND, meta, Propagation::Foreground).if_unchanged(meta).into()
        }
        time => Plan::default().wake_at(time),
    }
}
