//! Wires the caches to the planner.

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{
    Cache, Change, Clock, Controller, Kind, LabelIndex, Plan, Queue, SelectorIndex, Source, Unreadable,
};
use muster_model::{OwnerRef, Uid};
use muster_workload::Pod;

use crate::{
    plan::plan,
    view::{BUDGET, Budget, Definition, Owner},
};

/// The most kinds of owner that are followed, since each costs a source. Owners of further kinds count as missing.
const MAX_OWNER_KINDS: usize = 32;

pub struct Disruptions {
    budgets: Cache<Budget>,
    by_selector: SelectorIndex<Budget>,
    relative_budgets: BTreeSet<Uid>,
    pods: Cache<Pod>,
    by_label: LabelIndex<Pod>,
    owners: Cache<Owner>,
    definitions: Cache<Definition>,
    /// Grows with the kinds that are seen to control Pods.
    owner_kinds: Vec<Kind>,
    /// The owners that each budget's last plan asked for, and the same by owner.
    asked_for: BTreeMap<Uid, BTreeSet<Uid>>,
    askers: BTreeSet<(Uid, Uid)>,
}

impl Default for Disruptions {
    fn default() -> Self {
        Self {
            budgets: Cache::default(),
            by_selector: SelectorIndex::new(|budget| budget.spec.selector.as_ref()),
            relative_budgets: BTreeSet::new(),
            pods: Cache::default(),
            by_label: LabelIndex::default(),
            owners: Cache::default(),
            definitions: Cache::default(),
            owner_kinds: ["Deployment", "ReplicaSet", "StatefulSet"].map(|kind| Kind::named("apps/v1", kind)).into(),
            asked_for: BTreeMap::new(),
            askers: BTreeSet::new(),
        }
    }
}

impl Disruptions {
    fn observe_budget(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.budgets.apply(change);
        self.by_selector.update(&update);
        match update.new.is_some_and(|budget| budget.spec.is_relative()) {
            true => self.relative_budgets.insert(change.uid.clone()),
            false => self.relative_budgets.remove(&change.uid),
        };
        queue.add(change.uid.clone());
    }

    fn observe_owner(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        if self.owners.apply(change).changes(|owner| (&owner.spec, owner.metadata.controller())) {
            let from_first = self.askers.range((change.uid.clone(), Uid::default())..);
            let askers = from_first.take_while(|(owner, _)| *owner == change.uid);
            queue.extend(askers.map(|(_, budget)| budget.clone()));
        }
    }

    fn observe_pod(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.pods.apply(change);
        self.by_label.update(&update);
        if update.changes(|pod| {
            (&pod.metadata.labels, pod.metadata.controller(), pod.metadata.is_deleting(), pod.is_ready())
        }) {
            let budgets =
                update.both().flat_map(|pod| self.by_selector.selecting(&pod.metadata.namespace, &pod.metadata.labels));
            queue.extend(budgets.map(|budget| budget.metadata.uid.clone()));
        }
        if let Some(owner) = update.new.as_ref().and_then(|pod| pod.metadata.controller()) {
            let kind = Kind::named(&owner.api_version, &owner.kind);
            if self.owner_kinds.len() < MAX_OWNER_KINDS
                && self.owner_kinds.iter().all(|known| known.resource != kind.resource)
            {
                self.owner_kinds.push(kind);
            }
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Budgets,
    Pods,
    /// The objects of one kind that controls Pods.
    Owners(Kind),
    Definitions,
}

impl Controller for Disruptions {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "controllermanager";
    const ACCOUNT: &'static str = "disruption-controller";

    fn sources(&self) -> Vec<(Input, Source)> {
        let mut sources = vec![
            (Input::Budgets, Source::of(&BUDGET)),
            (Input::Pods, Source::of(&Kind::POD).only_if(!self.budgets.is_empty())),
        ];
        if !self.relative_budgets.is_empty() {
            sources.extend(self.owner_kinds.iter().map(|kind| (Input::Owners(kind.clone()), Source::of(kind))));
            let definitions = Source::resource("customresourcedefinitions.apiextensions.k8s.io");
            sources.push((Input::Definitions, definitions.trimmed_for(&self.definitions)));
        }
        sources
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Budgets => self.observe_budget(change, queue),
            Input::Pods => self.observe_pod(change, queue),
            Input::Owners(_) => self.observe_owner(change, queue),
            Input::Definitions => {
                if self.definitions.apply(change).changes(|definition| &definition.spec) {
                    queue.extend(self.relative_budgets.iter().cloned());
                }
            }
        }
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        match input {
            Input::Budgets => object.metadata.uid == *uid,
            Input::Definitions => self.relative_budgets.contains(uid),
            Input::Pods | Input::Owners(_) => {
                self.budgets.get(uid).is_some_and(|budget| budget.metadata.namespace == object.metadata.namespace)
            }
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        for owner in self.asked_for.remove(uid).unwrap_or_default() {
            self.askers.remove(&(owner, uid.clone()));
        }
        let Some(budget) = self.budgets.get(uid) else { return Plan::default() };
        let selected =
            budget.spec.selector.iter().flat_map(|selector| self.by_label.select(&budget.metadata.namespace, selector));
        let asked_for = self.asked_for.entry(uid.clone()).or_default();
        let find = |owner: &OwnerRef| {
            if asked_for.insert(owner.uid.clone()) {
                self.askers.insert((owner.uid.clone(), uid.clone()));
            }
            self.owners.get(&owner.uid)
        };
        let definitions: Vec<_> = self.definitions.iter().collect();
        plan(budget, &selected.collect::<Vec<_>>(), find, &definitions, clock)
    }
}
