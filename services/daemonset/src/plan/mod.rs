//! Gives each node that suits the set one Pod, takes the others' away, and replaces old Pods at the set's pace.

mod nodes;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use muster_controller::{Clock, Index, Kind, Plan, Waiting, Write};
use muster_model::Name;
use muster_workload::{
    Claims, Lineage, Owner, Pod, REVISION_LABEL, burst, claim, create_pod, delete_pod, in_turn, next_available,
    next_batch,
};

use self::nodes::{Slot, Work};
use crate::{
    roster::Roster,
    template::{Fit, GENERATION_LABEL, Reach, new_pod, pinned},
    view::{DaemonSet, Pace, Status},
};

/// The node that a Pod is on, or is meant for.
pub fn node_of(pod: &Pod) -> &Name {
    if pod.node.is_empty() { &pod.pinned_to } else { &pod.node }
}

fn hash_of(pod: &Pod) -> Option<&str> {
    pod.metadata.labels.get(REVISION_LABEL)
}

/// All that one plan reads.
pub struct Scene<'a> {
    pub set: &'a DaemonSet,
    pub lineage: &'a Lineage<DaemonSet>,
    pub by_node: &'a Index<Name, Pod>,
    pub reach: &'a Reach,
    pub clock: Clock,
}

pub fn plan(scene: &Scene, roster: &mut Roster) -> Plan {
    let Scene { set, lineage, clock, .. } = *scene;
    let open = roster.open.iter().flat_map(|node| scene.pods_on(node));
    let Claims { changes, .. } = claim(set, &Kind::POD, open.chain(lineage.pods.adoptable_by(set)));
    let history = match lineage.history(set) {
        Ok(history) if changes.writes.is_empty() => history,
        history => return changes.and(history.err()),
    };
    scene.settle(roster);
    let open_and_wanted = roster.open.iter().filter(|node| scene.is_wanted(node)).count();
    let pace = set.spec.update_strategy.pace(roster.steady_count() + open_and_wanted);
    if let Pace::DeleteFirst(most) | Pace::CreateFirst(most) = pace {
        roster.reopen_outdated(&history.hash, most);
    }

    let owned: Vec<_> = roster.open.iter().flat_map(|node| scene.owned_on(node)).collect();
    let pod_count = owned.len() + roster.steady_count();
    let slots: Vec<_> = roster.open.iter().filter(|node| !node.is_empty()).map(|node| scene.slot(node)).collect();
    let collision_count = Some(history.collision_count).filter(|count| *count > 0);
    let status = Status { collision_count, ..status_of(set, roster, &slots, &history.hash, clock) };
    let ready = status.number_ready as i64;
    let wanted = status.desired_number_scheduled as i64;

    let work = (!set.metadata.is_deleting()).then(|| {
        let Work { create_on, delete, plan, .. } =
            Work::on(set, &slots, &history.hash, pace, lineage.streaks(set), clock);
        let template = LazyCell::new(|| new_pod(set, &history.hash));
        let creates = create_on.iter().map(|node| create_pod(set, &pinned(template.clone(), node)));
        // Deletions come first, as they free the surge that the creations use.
        plan.and(delete.iter().take(burst(pod_count)).map(|pod| delete_pod(set, &pod.metadata)).collect::<Plan>())
            .and(in_turn(creates.take(next_batch(pod_count))))
    });
    let pruning = history.prune(set, |revision| {
        let hash = revision.labels.get(REVISION_LABEL);
        roster.steady_at(hash) > 0 || owned.iter().any(|pod| hash_of(pod) == hash)
    });
    (history.changes)
        .and(work)
        .and((status != set.status).then(|| Write::status(&DaemonSet::KIND, &set.metadata, &status)))
        .and(pruning)
        .and((ready < wanted).then_some(Waiting::PodsNotReady { ready, wanted }))
        .wake_at(next_available(&owned, set.spec.min_ready_seconds, clock))
}

impl<'a> Scene<'a> {
    fn is_wanted(&self, node: &Name) -> bool {
        self.reach.nodes.get(node) == Some(&Fit::Wanted)
    }

    /// The Pods that the set controls there. Those that are meant for no node are on the one with the empty name.
    fn pods_on(&self, node: &Name) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let set = &self.set.metadata;
        self.by_node.get(node).filter(move |Pod { metadata, .. }| {
            metadata.namespace == set.namespace && metadata.controller().is_some_and(|owner| owner.uid == set.uid)
        })
    }

    /// Those of them that it still selects. A set that is being deleted does not release the others.
    fn owned_on(&self, node: &Name) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let selector = self.set.selector();
        self.pods_on(node).filter(move |pod| selector.matches(&pod.metadata.labels))
    }

    /// Leaves open only the nodes that may need something.
    fn settle(&self, roster: &mut Roster) {
        let is_available = |pod: &Pod| pod.is_active() && pod.is_available(self.set.spec.min_ready_seconds, self.clock);
        for node in roster.open.clone() {
            let mut pods = self.owned_on(&node);
            match (pods.next(), pods.next()) {
                (None, _) if !self.reach.nodes.contains_key(&node) => drop(roster.open.remove(&node)),
                (Some(pod), None) if is_available(pod) && self.is_wanted(&node) => roster.settle(&node, hash_of(pod)),
                _ => {}
            }
        }
    }

    fn slot(&self, node: &'a Name) -> Slot<'a> {
        let is_present = |pod: &&Pod| !(pod.is_finished() && pod.metadata.is_deleting());
        let mut pods: Vec<_> = self.owned_on(node).filter(is_present).collect();
        // Timestamps have whole seconds, and a rollout can start within one.
        let generation =
            |pod: &Pod| pod.metadata.labels.get(GENERATION_LABEL).and_then(|text| text.parse::<i64>().ok());
        pods.sort_by_key(|pod| (pod.node.is_empty(), pod.metadata.creation_timestamp, generation(pod)));
        Slot { node, fit: self.reach.nodes.get(node).copied(), pods }
    }
}

/// Counts the steady nodes, and adds the open ones. A node with several Pods is judged by its oldest.
fn status_of(set: &DaemonSet, roster: &Roster, slots: &[Slot], hash: &str, clock: Clock) -> Status {
    let steady = roster.steady_count();
    let mut status = Status {
        observed_generation: set.metadata.generation,
        desired_number_scheduled: steady,
        current_number_scheduled: steady,
        updated_number_scheduled: roster.steady_at(Some(hash)),
        number_ready: steady,
        number_available: steady,
        conditions: set.status.conditions.clone(),
        ..Status::default()
    };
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
