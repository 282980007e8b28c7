//! Starts and dismisses Pods until as many run as are wanted.

use std::{cmp::Reverse, collections::BTreeSet};

use muster_controller::{Clock, Plan};
use muster_model::Json;
use muster_workload::{Owner, burst, create_pod, delete_pod, hold_until, next_batch};
use serde_json::{Value, json};

use super::{tally::Tally, untrack};
use crate::{
    memory::{AFTER_FAILURE, Memory},
    pod::{INDEX, INDEX_FAILURES, INDEX_IGNORED_FAILURES, Pod, TRACKING},
    policy::{Action, judge},
    view::Job,
};

const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
/// What a generated name keeps of its prefix.
const MAX_PREFIX_BYTES: usize = 58;

pub fn scale(job: &Job, tally: &Tally, memory: &Memory, clock: Clock) -> Plan {
    let wanted = match job.spec.completions {
        _ if job.spec.suspend => 0,
        Some(completions) => completions.saturating_sub(tally.succeeded).min(job.spec.parallelism),
        // In a work queue one success says that the queue is empty, and the others only finish.
        None if tally.succeeded > 0 => tally.active.len(),
        None => job.spec.parallelism,
    };
    let surplus = surplus(job, tally, wanted);
    if !surplus.is_empty() {
        // Without its finalizer a dismissed Pod is not counted as a failure.
        let dismiss = |pod: &Pod| [pod.is_tracked().then(|| untrack(pod)), Some(delete_pod(job, &pod.metadata))];
        return surplus.into_iter().take(burst(tally.active.len())).flat_map(dismiss).collect();
    }
    let present = tally.active.len() + if job.waits_for_termination() { tally.terminating } else { 0 };
    let count = wanted.saturating_sub(present).min(next_batch(present + tally.succeeded));
    let retry_at = memory.retry_at(clock).filter(|_| job.spec.backoff_limit_per_index.is_none());
    match retry_at.and_then(|time| hold_until(time, clock)) {
        _ if count == 0 => Plan::default(),
        Some(wait) => wait,
        None if job.is_indexed() => start_indexes(job, tally, count, clock),
        None => vec![create_pod(job, &new_pod(job)); count].into(),
    }
}

/// Pods with no index of their own, and then those that have got least far.
fn surplus<'a>(job: &Job, tally: &Tally<'a>, wanted: usize) -> Vec<&'a Pod> {
    if !job.is_indexed() && tally.active.len() <= wanted {
        return Vec::new();
    }
    let mut pods = tally.active.clone();
    pods.sort_by_key(|pod| {
        let progress = (!pod.spec.node_name.is_empty(), pod.status.phase, pod.is_ready());
        (Reverse(progress), pod.restarts(), pod.metadata.creation_timestamp)
    });
    let mut indexes = BTreeSet::new();
    let (needed, mut surplus): (Vec<_>, Vec<_>) = pods
        .into_iter()
        .partition(|pod| !job.is_indexed() || pod.index(job).is_some_and(|index| indexes.insert(index)));
    surplus.extend(needed.into_iter().skip(wanted));
    surplus
}

/// Each index backs off on its own, so one that waits leaves its turn to the next.
fn start_indexes(job: &Job, tally: &Tally, count: usize, clock: Clock) -> Plan {
    let mut plan = Plan::default();
    let template = new_pod(job);
    for index in tally.taken_indexes().gaps(job.spec.completions.unwrap_or(0)) {
        let failed = tally.awaiting_retry.get(&index);
        let (counted, ignored) = failed.map_or((0, 0), |pod| failures_with(job, pod));
        let retry_at =
            failed.map(|pod| clock.deadline(pod.ended_at(), AFTER_FAILURE.after(counted.saturating_add(ignored))));
        if let Some(wait) = retry_at.and_then(|time| hold_until(time, clock)) {
            plan = plan.and(wait);
            continue;
        }
        let mut pod = numbered(template.clone(), &job.metadata.name, index);
        if job.spec.backoff_limit_per_index.is_some() {
            let annotations = pod.field("metadata").field("annotations");
            annotations.set(INDEX_FAILURES, counted.to_string());
            annotations.set(INDEX_IGNORED_FAILURES, (ignored > 0).then(|| ignored.to_string()));
        }
        plan.writes.push(create_pod(job, &pod));
        if plan.writes.len() == count {
            break;
        }
    }
    plan
}

/// The counted and the ignored failures of an index, with that of its last Pod.
fn failures_with(job: &Job, pod: &Pod) -> (u32, u32) {
    let (counted, ignored) = pod.earlier_failures();
    match judge(job, pod).0 {
        Action::Ignore => (counted, ignored.saturating_add(1)),
        _ => (counted.saturating_add(1), ignored),
    }
}

fn new_pod(job: &Job) -> Value {
    let mut pod = job.spec.template.new_pod(&Job::KIND, &job.metadata);
    let finalizers = pod.field("metadata").list("finalizers");
    finalizers.retain(|finalizer| finalizer != TRACKING);
    finalizers.push(TRACKING.into());
    pod
}

fn numbered(mut pod: Value, job: &str, index: usize) -> Value {
    // A long name gives way, so that the index is not cut off.
    let infix = format!("-{index}-");
    let kept = job.floor_char_boundary(MAX_PREFIX_BYTES.saturating_sub(infix.len()));
    let metadata = pod.field("metadata");
    metadata.set("generateName", format!("{}{infix}", &job[..kept]));
    metadata.field("labels").set(INDEX, index.to_string());
    metadata.field("annotations").set(INDEX, index.to_string());

    let spec = pod.field("spec");
    spec.set("hostname", format!("{job}-{index}"));
    let source = json!({"fieldRef": {"apiVersion": "v1", "fieldPath": format!("metadata.labels['{INDEX}']")}});
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).into_iter().flat_map(Json::items_mut) {
            let variables = container.list("env");
            if !variables.iter().any(|variable| variable["name"] == INDEX_VARIABLE) {
                variables.push(json!({"name": INDEX_VARIABLE, "valueFrom": source}));
            }
        }
    }
    pod
}
