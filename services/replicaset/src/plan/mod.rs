//! Brings the number of active Pods to `spec.replicas`.

#[cfg(test)]
mod tests;

use std::cmp::Ordering::{Equal, Greater, Less};

use muster_controller::{Clock, Kind, Plan, Waiting, Write};
use muster_workload::{
    Claims, Phase, Pod, burst, claim, create_pod, delete_owned, delete_pod, in_turn, next_available, next_batch, pause,
};

use crate::{
    memory::Memory,
    ranking::least_useful,
    status::status_of,
    view::{Flavour, ReplicaSet, Status},
};

/// Failed Pods stay for inspection, up to this many or one for each replica.
const FAILED_PODS_KEPT: usize = 10;

/// `siblings` are the Pods of other sets with the same controller.
pub fn plan<'a, F: Flavour>(
    set: &ReplicaSet<F>,
    candidates: impl IntoIterator<Item = &'a Pod>,
    siblings: impl Iterator<Item = &'a Pod>,
    memory: &Memory,
    clock: Clock,
) -> Plan {
    let Claims { owned, changes } = claim(set, &Kind::POD, candidates.into_iter().filter(|pod| is_claimable(pod)));
    if !changes.writes.is_empty() && memory.refusal.is_none() {
        return changes;
    }
    let (active, inactive): (Vec<_>, Vec<_>) = owned.into_iter().partition(|pod| pod.is_active());
    let scaling = match active.len().cmp(&set.spec.replicas) {
        _ if set.metadata.is_deleting() => Plan::default(),
        Less => create_pods(set, active.len(), memory, clock),
        Greater => {
            let related = active.iter().copied().chain(siblings.filter(|pod| pod.is_active()));
            let surplus = (active.len() - set.spec.replicas).min(burst(active.len()));
            let pods = least_useful(&set.metadata, &active, related, surplus, clock.now);
            pods.into_iter().map(|pod| delete_pod(set, &pod.metadata)).collect()
        }
        Equal => Plan::default(),
    };
    let status = status_of(set, &active, memory, clock);
    // The Pods that this plan creates or deletes will bring another plan at once, with a status that lasts longer.
    let is_fleeting = !scaling.writes.is_empty()
        && memory.refusal.is_none()
        && status.available_replicas >= set.status.available_replicas;
    let ready = status.ready_replicas as i64;
    let wanted = set.spec.replicas as i64;
    let is_growing = active.len() < set.spec.replicas && memory.refusal.is_none();
    let created = if is_growing { scaling.writes.len() } else { 0 };
    let report = (status != set.status && !is_fleeting).then(|| report(set, status, created));
    changes
        .and(scaling)
        .and(report)
        .and(prune_failed(set, inactive))
        .and((ready < wanted).then_some(Waiting::PodsNotReady { ready, wanted }))
        .wake_at(next_available(&active, set.spec.min_ready_seconds, clock))
}

/// Counts the Pods that the writes just before it create, which spares the set and its owner a second status.
fn report<F: Flavour>(set: &ReplicaSet<F>, mut status: Status, created: usize) -> Write {
    status.replicas += created;
    status.fully_labeled_replicas += created;
    let write = Write::status(&F::KIND, &set.metadata, &status);
    if created > 0 { write.after_previous() } else { write }
}

fn is_claimable(pod: &Pod) -> bool {
    pod.is_active() || pod.metadata.controller().is_some()
}

fn create_pods<F: Flavour>(set: &ReplicaSet<F>, active: usize, memory: &Memory, clock: Clock) -> Plan {
    if let Some(wait) = memory.streak.as_ref().and_then(|streak| streak.hold(clock)) {
        return wait;
    }
    if let Some(until) = memory.paused_until {
        return pause(set, &Kind::POD, until, clock);
    }
    let create = create_pod(set, &set.spec.template.new_pod(&F::KIND, &set.metadata));
    match &memory.refusal {
        Some(refusal) => Plan::from(create).and(Waiting::Refused { message: refusal.message.clone() }),
        None => in_turn(vec![create; (set.spec.replicas - active).min(next_batch(active))]).into(),
    }
}

fn prune_failed<F: Flavour>(set: &ReplicaSet<F>, mut pods: Vec<&Pod>) -> Plan {
    pods.retain(|pod| pod.phase == Phase::Failed && !pod.metadata.is_deleting() && !set.metadata.is_deleting());
    let excess = pods.len().saturating_sub(set.spec.replicas.max(FAILED_PODS_KEPT)).min(burst(pods.len()));
    pods.sort_by_key(|pod| pod.metadata.revision);
    pods.into_iter().take(excess).map(|pod| delete_owned(set, &Kind::POD, &pod.metadata)).collect()
}
