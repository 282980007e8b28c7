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
use muster_model::Name;
use muster_workload::{
    Claims, Lineage, Owner, Phase, Pod, REVISION_LABEL, Revision, Streaks, Versioned, burst, claim, next_available,
    next_batch,
};

use crate::{
    ordinals::Ordinals,
    roster::Roster,
    view::{Claim, StatefulSet, Status},
};

/// All that one plan reads.
struct Scene<'a> {
    set: &'a StatefulSet,
    roster: &'a Roster,
    /// The set's Pods that were not steady when the plan began.
    open: BTreeMap<u32, &'a Pod>,
    /// Where the steady ones are looked up.
    cache: &'a Cache<Pod>,
    claims: &'a Cache<Claim>,
    streaks: &'a Streaks,
    /// The revision that the set is leaving, unless that is the one it moves to.
    old_revision: Option<&'a Revision>,
    new_revision: &'a str,
    clock: Clock,
}

pub fn plan(
    set: &StatefulSet,
    lineage: &Lineage<StatefulSet>,
    claims: &Cache<Claim>,
    roster: &mut Roster,
    clock: Clock,
) -> Plan {
    let cache = &lineage.pods.dependents;
    roster.drop_vacant(|ordinal| controlled_pod(set, cache, ordinal).is_some());
    let open = roster.open.iter().filter_map(|ordinal| controlled_pod(set, cache, *ordinal));
    let strays = lineage.pods.adoptable_by(set).filter(|pod| set.ordinal_of(&pod.metadata.name).is_some());
    let Claims { owned, changes } = claim(set, &Kind::POD, open.chain(strays));
    let history = match lineage.history(set) {
        Ok(history) if changes.writes.is_empty() => history,
        history => return changes.and(history.err()),
    };
    let scene = Scene {
        set,
        roster,
        cache,
        open: owned.iter().filter_map(|pod| Some((set.ordinal_of(&pod.metadata.name)?, *pod))).collect(),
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
        revision.name == status.current_revision
            || roster.steady_at(&revision.name).is_some()
            || owned.iter().any(|pod| revision_of(pod) == revision.name)
    });
    for (ordinal, revision) in scene.newly_steady() {
        roster.settle(ordinal, &revision);
    }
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

fn controlled_pod<'a>(set: &StatefulSet, cache: &'a Cache<Pod>, ordinal: u32) -> Option<&'a Pod> {
    let pod = cache.named(&set.metadata.namespace, &set.pod_name(ordinal))?;
    (pod.metadata.controller()?.uid == set.metadata.uid).then_some(pod)
}

impl Scene<'_> {
    fn pod(&self, ordinal: u32) -> Option<&Pod> {
        match self.roster.steady.contains(ordinal) {
            true => controlled_pod(self.set, self.cache, ordinal),
            false => self.open.get(&ordinal).copied(),
        }
    }

    fn pod_count(&self) -> usize {
        self.open.len() + self.roster.steady.count() as usize
    }

    /// The open ordinals that later plans need not read, each with its Pod's revision.
    fn newly_steady(&self) -> Vec<(u32, Name)> {
        let is_steady = |ordinal: u32, pod: &Pod| self.is_available(pod) && self.mend(ordinal, pod) == Plan::default();
        let steady = self.open.iter().filter(|(ordinal, pod)| is_steady(**ordinal, pod));
        steady.map(|(ordinal, pod)| (*ordinal, revision_of(pod).into())).collect()
    }

    fn converge(&self) -> Plan {
        let mut plan: Plan = self.open.iter().map(|(ordinal, pod)| self.mend(*ordinal, pod)).collect();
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
        let mut room = next_batch(self.pod_count());
        for ordinal in self.roster.steady.lacking_upwards(self.set.ordinals()) {
            let step = match self.pod(ordinal) {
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
        let wanted = self.set.ordinals();
        let condemned = self.roster.members.range(..wanted.start).chain(self.roster.members.range(wanted.end..));
        let mut pods = condemned.rev().filter_map(|ordinal| self.pod(*ordinal));
        if !self.set.is_ordered() {
            let live = pods.filter(|pod| !pod.metadata.is_deleting());
            plan.writes.extend(live.take(burst(self.pod_count())).map(|pod| self.delete(pod)));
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
        let none = Ordinals::default();
        let rolled = self.roster.steady_at(self.new_revision).unwrap_or(&none);
        let unrolled = rolled.lacking_downwards(self.set.ordinals());
        for ordinal in unrolled.take_while(|ordinal| !self.set.is_below_partition(*ordinal)) {
            let pod = self.pod(ordinal).filter(|pod| pod.is_active())?;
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
        let pods = deletes.filter_map(|write| self.pod(self.set.ordinal_of(&write.name)?));
        pods.filter(|pod| !pod.metadata.is_deleting() && revision_of(pod) == revision).count() as u32
    }

    fn is_available(&self, pod: &Pod) -> bool {
        pod.phase == Phase::Running && pod.is_active() && pod.is_available(self.set.spec.min_ready_seconds, self.clock)
    }

    fn status(&self) -> Status {
        let set = self.set;
        let min_ready_seconds = self.set.spec.min_ready_seconds;
        let steady = self.roster.steady.count();
        let count = |is_counted: &dyn Fn(&Pod) -> bool| self.open.values().filter(|pod| is_counted(pod)).count() as u32;
        let at = |revision: &str| {
            let steady = self.roster.steady_at(revision).map_or(0, Ordinals::count);
            steady + count(&|pod| !pod.metadata.is_deleting() && revision_of(pod) == revision)
        };
        let ready_replicas = steady + count(&|pod| pod.phase == Phase::Running && pod.is_ready());
        let updated_replicas = at(self.new_revision);
        let has_rolled = set.is_rolling() && updated_replicas.min(ready_replicas) >= set.spec.replicas;
        let current = self.old_revision.filter(|_| !has_rolled).map_or(self.new_revision, |old| &old.metadata.name);
        Status {
            observed_generation: set.metadata.generation,
            replicas: self.pod_count() as u32,
            ready_replicas,
            available_replicas: steady
                + count(&|pod| pod.phase == Phase::Running && pod.is_available(min_ready_seconds, self.clock)),
            current_replicas: at(current),
            updated_replicas,
            current_revision: current.into(),
            update_revision: self.new_revision.into(),
            collision_count: set.collision_count(),
            conditions: set.status.conditions.clone(),
        }
    }
}
