//! Brings the number of active Pods to `spec.replicas`.

#[cfg(test)]
mod tests;

use std::cmp::Ordering::{Equal, Greater, Less};

use muster_runtime::{Clock, Event, Kind, Plan, Waiting, Write};
use muster_workload::{Claims, Phase, Pod, claim};

use crate::{
    memory::Memory,
    ranking::least_useful,
    status::{next_available, status_of},
    view::{Flavour, ReplicaSet},
};

/// The most Pods that one plan creates or deletes.
const BURST: usize = 500;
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
            let surplus = (active.len() - set.spec.replicas).min(BURST);
            delete_pods(set, least_useful(&set.metadata, &active, related, surplus, clock.now))
        }
        Equal => Plan::default(),
    };
    let status = status_of(set, &active, memory, clock);
    // The Pods that this plan creates or deletes will bring another plan at once, with a status that lasts longer.
    let is_fleeting = !scaling.writes.is_empty()
        && memory.refusal.is_none()
        && status.available_replicas >= set.status.available_replicas;
    let (ready, wanted) = (status.ready_replicas as i64, set.spec.replicas as i64);
    changes
        .and(scaling)
        .and(prune_failed(set, inactive))
        .and((status != set.status && !is_fleeting).then(|| Write::status(&F::KIND, &set.metadata, &status)))
        .and((ready < wanted).then_some(Waiting::PodsNotReady { ready, wanted }))
        .wake_at(next_available(set, &active, clock))
}

fn is_claimable(pod: &Pod) -> bool {
    pod.is_active() || pod.metadata.controller().is_some()
}

/// Each batch doubles the set, so that Pods that cannot be made are found out while they are few.
fn create_pods<F: Flavour>(set: &ReplicaSet<F>, active: usize, memory: &Memory, clock: Clock) -> Plan {
    if let Some(streak) = memory.lasting_streak().filter(|streak| !clock.has_reached(streak.retry_at)) {
        return Plan::from(Waiting::Backoff { until: streak.retry_at }).wake_at(streak.retry_at);
    }
    let meta = &set.metadata;
    let create = Write::create(&Kind::POD, &meta.namespace, &set.spec.template.new_pod(&F::KIND, meta))
        .if_alive(&F::KIND, meta)
        .after_previous()
        .reporting(Event::normal(&F::KIND, meta, "SuccessfulCreate", "Created pod: {name}"))
        .or_report(Event::warning(&F::KIND, meta, "FailedCreate", "Error creating: {error}"));
    match &memory.refusal {
        Some(refusal) => Plan::from(create).and(Waiting::Refused { message: refusal.message.clone() }),
        None => {
            let mut creates = vec![create; (set.spec.replicas - active).min(active + 1).min(BURST)];
            creates[0].after_previous = false;
            creates.into()
        }
    }
}

fn delete_pods<F: Flavour>(set: &ReplicaSet<F>, pods: Vec<&Pod>) -> Plan {
    let delete = |pod| {
        delete_own(set, pod)
            .reporting(Event::normal(&F::KIND, &set.metadata, "SuccessfulDelete", "Deleted pod: {name}"))
            .or_report(Event::warning(&F::KIND, &set.metadata, "FailedDelete", "Error deleting: {error}"))
    };
    pods.into_iter().map(delete).collect()
}

fn prune_failed<F: Flavour>(set: &ReplicaSet<F>, mut pods: Vec<&Pod>) -> Plan {
    pods.retain(|pod| pod.phase == Phase::Failed && !pod.metadata.is_deleting() && !set.metadata.is_deleting());
    let excess = pods.len().saturating_sub(set.spec.replicas.max(FAILED_PODS_KEPT)).min(BURST);
    pods.sort_by_key(|pod| pod.metadata.revision);
    pods.into_iter().take(excess).map(|pod| delete_own(set, pod)).collect()
}

/// The conditions spare a Pod that is being orphaned meanwhile.
fn delete_own<F: Flavour>(set: &ReplicaSet<F>, pod: &Pod) -> Write {
    Write::delete(&Kind::POD, &pod.metadata).if_controlled_by(&set.metadata).if_alive(&F::KIND, &set.metadata)
}
