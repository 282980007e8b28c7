//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Action, Change, Clock, Controller, Index, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable, Update,
};
use muster_model::Uid;
use muster_workload::{Churn, Family, Pod, Streak};

use crate::{
    memory::{Memory, Refusal},
    plan::plan,
    view::{Flavour, ReplicaSet},
};

pub struct Replicas<F> {
    family: Family<ReplicaSet<F>, Pod>,
    by_controller: Index<Uid, ReplicaSet<F>>,
    memories: BTreeMap<Uid, Memory>,
    churn: Churn,
}

impl<F: Flavour> Default for Replicas<F> {
    fn default() -> Self {
        Self {
            family: Family::default(),
            by_controller: Index::default(),
            memories: BTreeMap::new(),
            churn: Churn::default(),
        }
    }
}

impl<F: Flavour> Replicas<F> {
    fn note_pod(&mut self, update: &Update<Pod>, clock: Clock) {
        let Some(pod) = &update.new else { return };
        let Some(set) = pod.metadata.controller().and_then(|owner| self.family.owners.get(&owner.uid)) else { return };
        let memory = self.memories.entry(set.metadata.uid.clone()).or_default();
        memory.streak = Streak::after(memory.streak.take(), update, clock);
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// The ReplicaSets, or the ReplicationControllers.
    Sets,
    Pods,
}

impl<F: Flavour> Controller for Replicas<F> {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = F::CONTROLLER;
    const RETRIES_ON: &'static [&'static str] = POD_ADMISSION;

    fn sources(&self) -> Vec<(Input, Source)> {
        let pods = Source::of(&Kind::POD).claimable_by(&F::KIND).trimmed_for(&self.family.dependents);
        vec![(Input::Sets, Source::of(&F::KIND)), (Input::Pods, pods.only_if(!self.family.owners.is_empty()))]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Sets => {
                let update = self.family.observe_owner(change, queue);
                self.by_controller.update(&update, |set| Some(set.metadata.controller()?.uid.clone()));
                self.churn.note_owner(&update);
                if update.changes(|set| &set.spec.template) {
                    self.memories.remove(&change.uid);
                }
            }
            Input::Pods => {
                let update = self.family.observe_dependent(change, queue);
                self.churn.note_dependent(&update);
                self.note_pod(&update, clock);
            }
        }
    }

    fn size(&self, uid: &Uid) -> usize {
        self.family.size(uid)
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid)
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some(set) = self.family.owners.get(uid) else { return Plan::default() };
        let sibling_sets = set.metadata.controller().into_iter().flat_map(|owner| self.by_controller.get(&owner.uid));
        let siblings =
            sibling_sets.filter(|other| other.metadata.uid != *uid).flat_map(|other| self.family.controlled_by(other));
        let memory = self.memories.entry(uid.clone()).or_default();
        memory.paused_until = self.churn.paused_until(uid, set.spec.replicas, clock);
        plan(set, self.family.candidates(set), siblings, memory, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, queue: &mut Queue<Uid>) {
        self.churn.note_writes(uid, &Kind::POD, outcomes, clock);
        let refusal =
            outcomes.iter().filter(|outcome| outcome.write.resource == Kind::POD.resource).find_map(|outcome| {
                let reason =
                    if matches!(outcome.write.action, Action::Delete { .. }) { "FailedDelete" } else { "FailedCreate" };
                Some(Refusal { reason, message: outcome.refusal()?.message.clone() })
            });
        match (refusal, self.memories.get_mut(uid)) {
            (None, None) => {}
            (None, Some(memory)) => memory.refusal = None,
            (refusal, _) => {
                // The first refusal is reported at once; later tries wait for the runtime's back-off.
                if std::mem::replace(&mut self.memories.entry(uid.clone()).or_default().refusal, refusal).is_none() {
                    queue.add(uid.clone());
                }
            }
        }
    }
}
