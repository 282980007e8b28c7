//! Gives each node that suits the set one Pod, takes the others' away, and replaces old Pods at the set's pace.

mod nodes;
#[cfg(test)]
mod tests;

use std::{cell::LazyCell, collections::BTreeMap};

use muster_controller::{Clock, Kind, Plan, Waiting, Write};
use muster_model::Name;
use muster_workload::{
    Claims, Lineage, Owner, Pod, REVISION_LABEL, burst, claim, create_pod, delete_pod, in_turn, next_available,
    next_batch,
};

use self::nodes::{Slot, Work};
use crate::{
    template::{GENERATION_LABEL, Reach, new_pod, pinned},
    view::{DaemonSet, Status},
};

/// The node that a Pod is on, or is meant for.
pub fn node_of(pod: &Pod) -> &Name {
    if pod.node.is_empty() { &pod.pinned_to } else { &pod.node }
}

fn hash_of(pod: &Pod) -> Option<&str> {
    pod.metadata.labels.get(REVISION_LABEL)
}

pub fn plan(set: &DaemonSet, lineage: &Lineage<DaemonSet>, reach: &Reach, clock: Clock) -> Plan {
    let Claims { owned, changes } = claim(set, &Kind::POD, lineage.pods.candidates(set));
    let history = match lineage.history(set) {
        Ok(history) if changes.writes.is_empty() => history,
        history => return changes.and(history.err()),
    };
    let slots = slots(&owned, reach);
    let collision_count = Some(history.collision_count).filter(|count| *count > 0);
    let status = Status { collision_count, ..status_of(set, &slots, &history.hash, clock) };
    let ready = status.number_ready as i64;
    let wanted = status.desired_number_scheduled as i64;

    let work = (!set.metadata.is_deleting()).then(|| {
        let pace = set.spec.update_strategy.pace(status.desired_number_scheduled);
        let Work { create_on, delete, plan, .. } =
            Work::on(set, &slots, &history.hash, pace, lineage.streaks(set), clock);
        let template = LazyCell::new(|| new_pod(set, &history.hash));
        let creates = create_on.iter().map(|node| create_pod(set, &pinned(template.clone(), node)));
        // Deletions come first, as they free the surge that the creations use.
        plan.and(delete.iter().take(burst(owned.len())).map(|pod| delete_pod(set, &pod.metadata)).collect::<Plan>())
            .and(in_turn(creates.take(next_batch(owned.len()))))
    });
    let pruning =
        history.prune(set, |revision| owned.iter().any(|pod| hash_of(pod) == revision.labels.get(REVISION_LABEL)));
    (history.changes)
        .and(work)
        .and((status != set.status).then(|| Write::status(&DaemonSet::KIND, &set.metadata, &status)))
        .and(pruning)
        .and((ready < wanted).then_some(Waiting::PodsNotReady { ready, wanted }))
        .wake_at(next_available(&owned, set.spec.min_ready_seconds, clock))
}

/// Every node that suits the set or has one of its Pods.
fn slots<'a>(pods: &[&'a Pod], reach: &'a Reach) -> Vec<Slot<'a>> {
    let empty = |node, fit| (node, Slot { node, fit, pods: Vec::new() });
    let mut slots: BTreeMap<_, _> = reach.nodes.iter().map(|(node, fit)| empty(node, Some(*fit))).collect();
    let is_present = |pod: &&Pod| !(pod.is_finished() && pod.metadata.is_deleting() || node_of(pod).is_empty());
    for pod in pods.iter().copied().filter(is_present) {
        let (node, unsuited) = empty(node_of(pod), None);
        let pods = &mut slots.entry(node).or_insert(unsuited).pods;
        pods.push(pod);
        // Timestamps have whole seconds, and a rollout can start within one.
        let generation =
            |pod: &Pod| pod.metadata.labels.get(GENERATION_LABEL).and_then(|text| text.parse::<i64>().ok());
        pods.sort_by_key(|pod| (pod.node.is_empty(), pod.metadata.creation_timestamp, generation(pod)));
    }
    slots.into_values().collect()
}

/// A node with several Pods is judged by its oldest.
fn status_of(set: &DaemonSet, slots: &[Slot], hash: &str, clock: Clock) -> Status {
    let observed_generation = set.metadata.generation;
    let conditions = set.status.conditions.clone();
    let mut status = Status { observed_generation, conditions, ..Status::default() };
    for slot in slots {
        let is_wanted = slot.is_wanted();
        status.desired_number_scheduled += usize::from(is_wanted);
        match slot.pods.first() {
            Some(pod) if is_wanted => {
                status.current_number_scheduled += 1;
                status.updated_number_scheduled += usize::from(hash_of(pod) == Some(hash));
                status.number_ready += usize::from(pod.is_ready());
                status.number_available += usize::from(pod.is_available(set.spec.min_ready_seconds, clock));
            }
            Some(_) => status.number_misscheduled += 1,
            None => {}
        }
    }
    status.number_unavailable = status.desired_number_scheduled - status.number_available;
    status
}
