//! A Deployment's counts and conditions.

use muster_controller::{Clock, Condition, Conditions};
use muster_model::{Time, time::seconds};

use crate::{
    sets::Sets,
    view::{Deployment, ReplicaSet, Status},
};

const AVAILABLE: &str = "Available";
const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";

const PAUSED: &str = "DeploymentPaused";
const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
pub const CREATE_ERROR: &str = "ReplicaSetCreateError";

/// What became of the attempt to make the new set.
#[derive(Clone, Copy)]
pub enum Creation<'a> {
    NotTried,
    Made { name: &'a str },
    Failed { message: &'a str },
}

pub fn status_of(deployment: &Deployment, sets: &Sets, creation: Creation, clock: Clock) -> Status {
    let available_replicas = sets.total(ReplicaSet::available);
    let mut status = Status {
        observed_generation: deployment.metadata.generation,
        replicas: sets.total(|set| set.status.replicas),
        updated_replicas: sets.new.map_or(0, |new| new.status.replicas),
        ready_replicas: sets.total(|set| set.status.ready_replicas),
        available_replicas,
        unavailable_replicas: (sets.total(|set| set.spec.replicas) - available_replicas).clamp(0, i32::MAX.into()),
        ..deployment.status.clone()
    };
    let has_deadline = deployment.spec.progress_deadline_seconds != i32::MAX;
    if !has_deadline {
        status.conditions.remove(PROGRESSING);
    } else if let Some(condition) = milestone(deployment, sets, creation, clock.now) {
        put(&mut status.conditions, condition);
    }
    let availability = match available_replicas >= deployment.min_available() {
        true => stamped(AVAILABLE, true, clock.now)
            .because("MinimumReplicasAvailable", "Deployment has minimum availability."),
        false => stamped(AVAILABLE, false, clock.now)
            .because("MinimumReplicasUnavailable", "Deployment does not have minimum availability."),
    };
    put_if_news(&mut status.conditions, availability);
    if has_deadline
        && is_rolling_out(deployment)
        && matches!(creation, Creation::NotTried)
        && let Some(condition) = progress(deployment, sets, &status, clock)
    {
        put(&mut status.conditions, condition);
    }
    match sets.new.iter().chain(&sets.old).find_map(|set| set.status.conditions.get(REPLICA_FAILURE)) {
        Some(failure) => {
            let condition = Condition { last_update_time: failure.last_transition_time, ..failure.clone() };
            put_if_news(&mut status.conditions, condition);
        }
        None => status.conditions.remove(REPLICA_FAILURE),
    }
    status
}

pub fn is_complete(deployment: &Deployment, status: &Status) -> bool {
    [status.replicas, status.updated_replicas, status.available_replicas] == [deployment.spec.replicas; 3]
}

pub fn has_timed_out(status: &Status) -> bool {
    status.conditions.get(PROGRESSING).is_some_and(|condition| condition.reason == TIMED_OUT)
}

/// When the rollout times out, unless it progresses before then.
pub fn deadline(deployment: &Deployment, status: &Status, clock: Clock) -> Option<Time> {
    let condition = status.conditions.get(PROGRESSING).filter(|_| is_rolling_out(deployment))?;
    let since = condition.last_update_time.filter(|_| ![COMPLETE, TIMED_OUT].contains(&&*condition.reason))?;
    // The time was rounded down, and at speed the whole deadline may be shorter than what that took off.
    Some(clock.deadline(since.plus_seconds(1), seconds(deployment.spec.progress_deadline_seconds)))
}

fn is_rolling_out(deployment: &Deployment) -> bool {
    !deployment.spec.paused && !deployment.metadata.is_deleting()
}

/// The `Progressing` condition for a step that does not depend on Pods.
fn milestone(deployment: &Deployment, sets: &Sets, creation: Creation, now: Time) -> Option<Condition> {
    let reason = deployment.status.conditions.get(PROGRESSING).map(|condition| condition.reason.as_str());
    let holds = stamped(PROGRESSING, true, now);
    let unknown = Condition { status: "Unknown".into(), ..stamped(PROGRESSING, true, now) };
    Some(match (creation, reason) {
        (Creation::Made { name }, _) => {
            holds.because("NewReplicaSetCreated", format!("Created new replica set \"{name}\""))
        }
        (Creation::Failed { .. }, Some(CREATE_ERROR)) => return None,
        (Creation::Failed { message }, _) => stamped(PROGRESSING, false, now).because(CREATE_ERROR, message),
        (_, Some(TIMED_OUT)) => return None,
        _ if deployment.metadata.is_deleting() => return None,
        (_, Some(PAUSED)) if deployment.spec.paused => return None,
        (_, Some(PAUSED)) => unknown.because("DeploymentResumed", "Deployment is resumed"),
        _ if deployment.spec.paused => unknown.because(PAUSED, "Deployment is paused"),
        (_, None | Some(CREATE_ERROR)) => {
            holds.because("FoundNewReplicaSet", format!("Found new replica set \"{}\"", sets.new?.metadata.name))
        }
        _ => return None,
    })
}

/// The `Progressing` condition, if the Pods or the time give it a new state.
fn progress(deployment: &Deployment, sets: &Sets, status: &Status, clock: Clock) -> Option<Condition> {
    let says = |holds, reason, what: &str| {
        let message = match sets.new {
            Some(new) => format!("ReplicaSet \"{}\" {what}.", new.metadata.name),
            None => format!("Deployment \"{}\" {what}.", deployment.metadata.name),
        };
        stamped(PROGRESSING, holds, clock.now).because(reason, message)
    };
    let current = status.conditions.get(PROGRESSING);
    let before = &deployment.status;
    let reason_is = |reason: &str| current.is_some_and(|current| current.reason == reason);
    let is_told = |condition: &Condition| current.is_some_and(|current| current.message == condition.message);

    if is_complete(deployment, status) {
        return Some(says(true, COMPLETE, "has successfully progressed")).filter(|complete| !is_told(complete));
    }
    // Scaling, or losing Pods, does not reopen a rollout that has finished.
    if reason_is(COMPLETE) && status.replicas == status.updated_replicas {
        return None;
    }
    let timed_out = says(false, TIMED_OUT, "has timed out progressing");
    let is_another_rollout = reason_is(TIMED_OUT) && !is_told(&timed_out);
    let has_progressed = status.updated_replicas > before.updated_replicas
        || status.replicas - status.updated_replicas < before.replicas - before.updated_replicas
        || status.ready_replicas > before.ready_replicas
        || status.available_replicas > before.available_replicas;
    if has_progressed || is_another_rollout {
        return Some(says(true, "ReplicaSetUpdated", "is progressing"));
    }
    deadline(deployment, status, clock).filter(|deadline| clock.has_reached(*deadline)).map(|_| timed_out)
}

fn stamped(kind: &str, holds: bool, now: Time) -> Condition {
    Condition { last_update_time: Some(now.whole_seconds()), ..Condition::new(kind, holds, now) }
}

/// A Deployment lists its conditions in the order in which they were last set.
fn put(conditions: &mut Conditions, condition: Condition) {
    let kind = condition.kind.clone();
    conditions.set(condition);
    conditions.0.sort_by_key(|condition| condition.kind == kind);
}

fn put_if_news(conditions: &mut Conditions, condition: Condition) {
    let is_same = |old: &Condition| old.status == condition.status && old.reason == condition.reason;
    if !conditions.get(&condition.kind).is_some_and(is_same) {
        put(conditions, condition);
    }
}
