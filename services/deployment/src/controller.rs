//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Action, Cache, Change, Clock, Controller, Index, Kind, Outcome, Plan, Queue, Source, Unreadable,
};
use muster_model::{Name, Uid};
use muster_workload::{Churn, Family, claim, hold_creations};

use crate::{
    plan::{Surroundings, plan},
    sets::Sets,
    view::{Deployment, Pod, ReplicaSet},
};

#[derive(Default)]
pub struct Deployments {
    family: Family<Deployment, ReplicaSet>,
    /// The Recreate Deployments that wait for old Pods, with their namespaces. Pods are followed only for them.
    waiting: BTreeMap<Uid, Name>,
    pods: Cache<Pod>,
    pods_by_set: Index<(Name, Uid), Pod>,
    /// Why the store last refused a Deployment's new set.
    refusals: BTreeMap<Uid, String>,
    churn: Churn,
}

impl Deployments {
    fn note_whether_waiting(&mut self, uid: &Uid) {
        let is_waiting = |deployment: &&Deployment| {
            let owned = || claim(*deployment, &Kind::REPLICA_SET, self.family.controlled_by(deployment)).owned;
            !deployment.is_rolling() && Sets::of(deployment, owned()).waits_for_old_pods(deployment)
        };
        match self.family.owners.get(uid).filter(is_waiting) {
            Some(deployment) => self.waiting.insert(uid.clone(), deployment.metadata.namespace.clone()),
            None => self.waiting.remove(uid),
        };
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Deployments,
    ReplicaSets,
    /// Unfinished Pods, while a Deployment waits for its old ones to stop.
    Pods,
}

impl Controller for Deployments {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "deployment-controller";
    const RETRIES_ON: &'static [&'static str] = &["resourcequotas"];

    fn sources(&self) -> Vec<(Input, Source)> {
        let first = self.waiting.values().next();
        let only_namespace = first.filter(|first| self.waiting.values().all(|namespace| namespace == *first));
        let pods = Source::of(&Kind::POD)
            .in_namespace(only_namespace.map_or("", Name::as_str))
            .with_fields("status.phase!=Succeeded,status.phase!=Failed");
        vec![
            (Input::Deployments, Source::of(&Kind::DEPLOYMENT)),
            (Input::ReplicaSets, Source::of(&Kind::REPLICA_SET)),
            (Input::Pods, pods.only_if(first.is_some())),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Deployments => {
                let update = self.family.observe_owner(change, queue);
                self.churn.note_owner(&update);
                if update.changes(|deployment| &deployment.pattern) {
                    self.refusals.remove(&change.uid);
                }
                self.note_whether_waiting(&change.uid);
            }
            Input::ReplicaSets => {
                let update = self.family.observe_dependent(change, queue);
                self.churn.note_dependent(&update);
                for owner in update.both().filter_map(|set| set.metadata.controller()) {
                    self.note_whether_waiting(&owner.uid);
                }
            }
            Input::Pods => {
                let update = self.pods.apply(change);
                let set_of = |pod: &Pod| Some((pod.metadata.namespace.clone(), pod.metadata.controller()?.uid.clone()));
                self.pods_by_set.update(&update, set_of);
                let emptied = update.old.as_deref().and_then(set_of).filter(|set| self.pods_by_set.count(set) == 0);
                let set = emptied.and_then(|(_, uid)| self.family.dependents.get(&uid));
                queue.extend(set.and_then(|set| Some(set.metadata.controller()?.uid.clone())));
            }
        }
    }

    fn paces_status(&self, _: &Uid) -> bool {
        true
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        match input {
            Input::Deployments | Input::ReplicaSets => object.is_or_belongs_to(uid),
            Input::Pods => self.waiting.get(uid) == Some(&object.metadata.namespace),
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some(deployment) = self.family.owners.get(uid) else { return Plan::default() };
        let namespace = &deployment.metadata.namespace;
        let around = Surroundings {
            is_taken: &|name| self.family.dependents.named(namespace, name).is_some(),
            unfinished_pods: &|set| self.pods_by_set.count(&(namespace.clone(), set.metadata.uid.clone())),
            refusal: self.refusals.get(uid).map(String::as_str),
        };
        let paused_until = self.churn.paused_until(uid, 1, clock);
        let plan = plan(deployment, self.family.candidates(deployment), &around, clock);
        hold_creations(deployment, &Kind::REPLICA_SET, plan, paused_until, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, queue: &mut Queue<Uid>) {
        self.churn.note_writes(uid, &Kind::REPLICA_SET, outcomes, clock);
        let create = outcomes.iter().find(|outcome| matches!(outcome.write.action, Action::Create(_)));
        match create.and_then(Outcome::refusal) {
            // The first refusal is reported at once; later tries wait for the runtime's back-off.
            Some(refusal) => {
                if self.refusals.insert(uid.clone(), refusal.message.clone()).is_none() {
                    queue.add(uid.clone());
                }
            }
            None => drop(self.refusals.remove(uid)),
        }
    }
}
