//! Fills each ordinal in range, empties those outside it, and then replaces old Pods from the highest down.
//!
//! A Pod's name is its identity, and the store holds one object of a name. So as long as nothing here deletes by
//! force, a Pod on a silent node keeps its successor from being made.

mod claims;
mod member;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, ops::ControlFlow};

use muster_controller::{Action, Cache, Clock, Kind, Plan, Waiting, Write};
use muster_workload::{
    Claims, Lineage, Owner, Phase, Pod, REVISION_LABEL, Revision, Streaks, Versioned, burst, claim, next_available,
    next_batch,
};

use crate::view::{Claim, StatefulSet, Status};

/// All that one plan reads.
struct Scene<'a> {
    set: &'a StatefulSet,
    pods: BTreeMap<u32, &'a Pod>,
    claims: &'a Cache<Claim>,
    streaks: &'a Streaks,
    /// The revision that the set is leaving, unless that is the one it moves to.
    old_revision: Option<&'a Revision>,
    new_revision: &'a str,
    clock: Clock,
}

pub fn plan(set: &StatefulSet, lineage: &Lineage<StatefulSet>, claims: &Cache<Claim>, clock: Clock) -> Plan {
    let members = lineage.pods.candidates(set).filter(|pod| set.ordinal_of(&pod.metadata.name).is_some());
    let Claims { owned, changes } = claim(set, &Kind::POD, members);
    let history = match lineage.history(set) {
        Ok(history) if changes.writes.is_empty() => history,
        history => return changes.and(history.err()),
    };
    let scene = Scene {
        set,
        pods: owned.iter().filter_map(|pod| Some((set.ordinal_of(&pod.metadata.name)?, *pod))).collect(),
        claims,
        streaks: lineage.streaks(set),
        old_revision: history.named(&set.status.current_revision).filter(|old| old.metadata.name != history.name),
        new_revision: &history.name,
        clock,
    };
    let steps = if set.metadata.is_deleting() { Plan::default() } else { scene.converge() };
    let mut status = Status { collision_count: history.collision_count, ..scene.status() };
    // Here the count decides the revision of the next Pod, so it must fall together with the deletion, as it does in
    // Kubernetes. Otherwise a Pod that is gone before the next plan would come back with the old revision, for ever.
    if set.plans_by_status() {
        status.current_replicas -= scene.deleted_by(&steps, &status.current_revision);
    }
    let pruning = history.prune(set, |revision| {
        revision.name == status.current_revision || owned.iter().any(|pod| revision_of(pod) == revision.name)
    });
    let ready = status.ready_replicas.into();
    let wanted = set.spec.replicas.into();
    (history.changes.clone())
        .and(steps)
        .and((status != set.status).then(|| Write::status(&StatefulSet::KIND, &set.metadata, &status)))
        .and(pruning)
        .and((ready < wanted).then_some(Waiting::PodsNotReady { ready, wanted }))
        .wake_at(next_available(&owned, set.spec.min_ready_seconds, clock))
}

fn revision_of(pod: &Pod) -> &str {
    pod.metadata.labels.get(REVISION_LABEL).unwrap_or_default()
}

impl Scene<'_> {
    fn converge(&self) -> Plan {
        let mut plan: Plan = self.pods.iter().map(|(ordinal, pod)| self.mend(*ordinal, pod)).collect();
        // A Pod must own its claims before it is deleted, or they would outlive it.
        let is_mended = plan.writes.iter().all(|write| write.resource != Claim::KIND.resource);
        let is_scaled = self.fill(&mut plan).is_continue() && is_mended && self.empty(&mut plan).is_continue();
        if is_scaled && self.set.is_rolling() {
            return plan.and(self.roll());
        }
        plan
    }

    /// An ordered set goes no further than the first ordinal that lacks an available Pod.
    fn fill(&self, plan: &mut Plan) -> ControlFlow<()> {
        let mut room = next_batch(self.pods.len());
        for ordinal in self.set.ordinals() {
            let step = match self.pods.get(&ordinal) {
                Some(pod) if self.is_available(pod) => continue,
                Some(pod) if pod.metadata.is_deleting() => Waiting::PodsTerminating { count: 1 }.into(),
                Some(pod) if pod.is_finished() => {
                    let wait = self.streaks.get(&pod.metadata.name).and_then(|streak| streak.hold(self.clock));
                    wait.unwrap_or_else(|| self.delete(pod).into())
                }
                Some(pod) if pod.phase == Phase::Pending => self.missing_claims(ordinal).into(),
                Some(_) => Plan::default(),
                None => self.create(ordinal),
            };
            room -= usize::from(!step.writes.is_empty());
            *plan = std::mem::take(plan).and(step);
            if self.set.is_ordered() || room == 0 {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    /// An ordered set deletes the highest, and waits for it to be gone. One that is unavailable may go only if it
    /// is the lowest such: otherwise the set first waits for the others to recover.
    fn empty(&self, plan: &mut Plan) -> ControlFlow<()> {
        let condemned = || self.pods.iter().rev().filter(|(ordinal, _)| !self.set.ordinals().contains(ordinal));
        let mut pods = condemned().map(|(_, pod)| *pod);
        if !self.set.is_ordered() {
            let live = pods.filter(|pod| !pod.metadata.is_deleting());
            plan.writes.extend(live.take(burst(self.pods.len())).map(|pod| self.delete(pod)));
            return ControlFlow::Continue(());
        }
        let Some(highest) = pods.next() else { return ControlFlow::Continue(()) };
        if highest.metadata.is_deleting() {
            plan.waiting.get_or_insert(Waiting::PodsTerminating { count: 1 });
        } else if self.is_available(highest) || pods.all(|pod| self.is_available(pod)) {
            plan.writes.push(self.delete(highest));
        }
        ControlFlow::Break(())
    }

    /// Deletes the highest old Pod, if all above it are available.
    fn roll(&self) -> Option<Write> {
        for ordinal in self.set.ordinals().rev().take_while(|ordinal| !self.set.is_below_partition(*ordinal)) {
            let pod = self.pods.get(&ordinal).filter(|pod| pod.is_active())?;
            if revision_of(pod) != self.new_revision {
                return Some(self.delete(pod));
            }
            if !self.is_available(pod) {
                break;
            }
        }
        None
    }

    /// How many Pods of one revision the plan deletes.
    fn deleted_by(&self, plan: &Plan, revision: &str) -> u32 {
        let deletes = plan.writes.iter().filter(|write| matches!(write.action, Action::Delete { .. }));
        let pods = deletes.filter_map(|write| self.pods.get(&self.set.ordinal_of(&write.name)?));
        pods.filter(|pod| !pod.metadata.is_deleting() && revision_of(pod) == revision).count() as u32
    }

    fn is_available(&self, pod: &Pod) -> bool {
        pod.phase == Phase::Running && pod.is_active() && pod.is_available(self.set.spec.min_ready_seconds, self.clock)
    }

    fn status(&self) -> Status {
        let set = self.set;
        let min_ready_seconds = self.set.spec.min_ready_seconds;
        let count = |is_counted: &dyn Fn(&Pod) -> bool| self.pods.values().filter(|pod| is_counted(pod)).count() as u32;
        let at = |revision: &str| count(&|pod| !pod.metadata.is_deleting() && revision_of(pod) == revision);
        let ready_replicas = count(&|pod| pod.phase == Phase::Running && pod.is_ready());
        let updated_replicas = at(self.new_revision);
        let has_rolled = set.is_rolling() && updated_replicas.min(ready_replicas) >= set.spec.replicas;
        let current = self.old_revision.filter(|_| !has_rolled).map_or(self.new_revision, |old| &old.metadata.name);
        Status {
            observed_generation: set.metadata.generation,
            replicas: self.pods.len() as u32,
            ready_replicas,
            available_replicas: count(&|pod| {
                pod.phase == Phase::Running && pod.is_available(min_ready_seconds, self.clock)
            }),
            current_replicas: at(current),
            updated_replicas,
            current_revision: current.into(),
            update_revision: self.new_revision.into(),
            collision_count: set.collision_count(),
            conditions: set.status.conditions.clone(),
        }
    }
}
