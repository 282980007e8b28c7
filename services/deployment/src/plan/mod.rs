//! Takes a Deployment one step towards its spec.

#[cfg(test)]
mod convergence;
mod create;
#[cfg(test)]
mod tests;

use muster_controller::{Clock, Event, Kind, Plan, Waiting, Write};
use muster_workload::{Claims, claim};
use serde_json::json;

use crate::{
    annotations::{self, REVISION},
    sets::Sets,
    sizing::{self, Resize},
    status::{Creation, deadline, has_timed_out, is_complete, status_of},
    view::{Deployment, ReplicaSet, Status},
};

/// What the planner needs to know beyond a Deployment and its sets.
pub struct Surroundings<'a> {
    /// Whether any set in the namespace has this name.
    pub is_taken: &'a dyn Fn(&str) -> bool,
    /// How many Pods of a set have not finished. Known only while [`Sets::waits_for_old_pods`].
    pub unfinished_pods: &'a dyn Fn(&ReplicaSet) -> usize,
    /// Why the store last refused to make the new set.
    pub refusal: Option<&'a str>,
}

pub fn plan<'a>(
    deployment: &Deployment,
    candidates: impl IntoIterator<Item = &'a ReplicaSet>,
    around: &Surroundings,
    clock: Clock,
) -> Plan {
    let Claims { owned, changes } = claim(deployment, &Kind::REPLICA_SET, candidates);
    if !changes.writes.is_empty() {
        return changes;
    }
    let sets = Sets::of(deployment, owned);
    let status = status_of(deployment, &sets, Creation::NotTried, clock);
    let revision = sets.new.map(|_| sets.revision());
    if deployment.metadata.is_deleting() {
        return write_status(deployment, &status, None).into();
    }

    let lingering = match sets.waits_for_old_pods(deployment) {
        true => sets.old.iter().map(|set| (around.unfinished_pods)(set).max(usize::from(!set.is_drained()))).sum(),
        false => 0,
    };
    let resizes = if deployment.spec.paused || sets.active().any(|set| sizing::is_stale(deployment, set)) {
        sizing::scale(deployment, &sets)
    } else if !deployment.is_rolling() && (lingering > 0 || sets.old.iter().any(|set| set.spec.replicas > 0)) {
        sizing::empty_old_sets(&sets)
    } else if sets.new.is_none() {
        return create::new_set(deployment, &sets, around, clock);
    } else {
        let growth = sizing::grow_new_set(deployment, &sets);
        growth.into_iter().chain(sizing::shrink_old_sets(deployment, &sets)).collect()
    };
    let upkeep = Plan::from(sets.new.and_then(|new| keep_current(deployment, new, sets.revision())));
    if !resizes.is_empty() {
        // These writes bring another plan at once, with a status that lasts longer.
        return resizes.iter().map(|resize| write_size(deployment, resize)).fold(upkeep, Plan::and);
    }

    let is_complete = is_complete(deployment, &status);
    let waiting = match lingering {
        _ if deployment.spec.paused => Some(Waiting::Paused),
        _ if is_complete => None,
        _ if has_timed_out(&status) => Some(Waiting::TimedOut),
        0 => Some(Waiting::PodsNotReady { ready: status.available_replicas, wanted: deployment.spec.replicas }),
        count => Some(Waiting::PodsTerminating { count: count as i64 }),
    };
    upkeep
        .and((is_complete || deployment.spec.paused).then(|| prune_history(deployment, &sets)))
        .and(write_status(deployment, &status, revision))
        .and(waiting)
        .wake_at(deadline(deployment, &status, clock))
}

/// Brings the Deployment's annotations, revision and `minReadySeconds` to the set with its template.
fn keep_current(deployment: &Deployment, new: &ReplicaSet, revision: i64) -> Option<Write> {
    let missing = annotations::missing(deployment, Some(new), revision);
    let wait = deployment.spec.min_ready_seconds;
    (!missing.is_empty() || new.spec.min_ready_seconds != wait).then(|| {
        let patch = json!({"metadata": {"annotations": missing}, "spec": {"minReadySeconds": wait}});
        while_owned(deployment, Write::merge(&Kind::REPLICA_SET, &new.metadata, &patch))
    })
}

fn write_size(deployment: &Deployment, &Resize { set, from, to }: &Resize) -> Write {
    let patch = json!({"metadata": {"annotations": annotations::of_size(deployment)}, "spec": {"replicas": to}});
    let write = while_owned(deployment, Write::merge(&Kind::REPLICA_SET, &set.metadata, &patch));
    reporting_size(write, deployment, &set.metadata.name, from, to)
}

fn reporting_size(write: Write, deployment: &Deployment, set: &str, from: i64, to: i64) -> Write {
    if from == to {
        return write;
    }
    let message = format!("Scaled {} replica set {set} from {from} to {to}", if to > from { "up" } else { "down" });
    write.reporting(Event::normal(&Kind::DEPLOYMENT, &deployment.metadata, "ScalingReplicaSet", message))
}

fn prune_history(deployment: &Deployment, sets: &Sets) -> Plan {
    let mut history: Vec<_> = sets.old.iter().filter(|set| !set.metadata.is_deleting()).collect();
    history.sort_by_key(|set| set.revision());
    history.truncate(history.len().saturating_sub(deployment.spec.revision_history_limit));
    let delete = |set: &&ReplicaSet| {
        while_owned(deployment, Write::delete(&Kind::REPLICA_SET, &set.metadata).if_unchanged(&set.metadata))
    };
    history.into_iter().filter(|set| set.is_drained()).map(delete).collect()
}

/// The revision goes with the status, because an annotation written in any other way starts a new generation.
fn write_status(deployment: &Deployment, status: &Status, revision: Option<i64>) -> Option<Write> {
    let recorded = deployment.metadata.annotations.get(REVISION);
    let patch = match revision.map(|revision| revision.to_string()).filter(|revision| Some(&**revision) != recorded) {
        Some(revision) => json!({"metadata": {"annotations": {REVISION: revision}}, "status": status}),
        None if *status != deployment.status => json!({"status": status}),
        None => return None,
    };
    Some(Write::merge(&Kind::DEPLOYMENT, &deployment.metadata, &patch).on("status"))
}

/// The conditions spare a set that is being orphaned meanwhile.
fn while_owned(deployment: &Deployment, write: Write) -> Write {
    write.if_controlled_by(&deployment.metadata).if_alive(&Kind::DEPLOYMENT, &deployment.metadata)
}
