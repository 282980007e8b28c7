//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Cache, Change, Clock, Controller, Index, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable,
};
use muster_model::{Name, Uid};
use muster_workload::{Lineage, Owner, Pod, hold_creations, refuse_unselected_pods};

use crate::{
    plan::plan,
    roster::Roster,
    view::{Claim, StatefulSet},
};

pub struct StatefulSets {
    lineage: Lineage<StatefulSet>,
    claims: Cache<Claim>,
    /// With the namespace.
    by_claim_prefix: Index<(Name, String), StatefulSet>,
    /// Each is made by the first plan for its set's present spec.
    rosters: BTreeMap<Uid, Roster>,
}

impl Default for StatefulSets {
    fn default() -> Self {
        let lineage = Lineage::new(|pod| &pod.metadata.name);
        Self { lineage, claims: Cache::default(), by_claim_prefix: Index::default(), rosters: BTreeMap::new() }
    }
}

impl StatefulSets {
    fn reopen(&mut self, pod: &Pod) {
        if let Some(controller) = pod.metadata.controller()
            && let Some(set) = self.lineage.pods.owners.get(&controller.uid)
            && let Some(ordinal) = set.ordinal_of(&pod.metadata.name)
            && let Some(roster) = self.rosters.get_mut(&controller.uid)
        {
            roster.reopen(ordinal);
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    StatefulSets,
    Pods,
    Revisions,
    Claims,
}

impl Controller for StatefulSets {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "statefulset-controller";
    const RETRIES_ON: &'static [&'static str] = POD_ADMISSION;

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![
            (Input::StatefulSets, Source::of(&StatefulSet::KIND)),
            (Input::Pods, self.lineage.pod_source()),
            (Input::Revisions, self.lineage.revision_source()),
            (Input::Claims, Source::of(&Claim::KIND).only_if(self.lineage.has_owners())),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::StatefulSets => {
                let update = self.lineage.observe_owner(change, queue);
                if update.changes(|set| set.metadata.generation) {
                    self.rosters.remove(&change.uid);
                }
                self.by_claim_prefix.update(&update, |set| {
                    let prefixes = set.spec.volume_claim_templates.iter().map(|template| set.claim_prefix(template));
                    prefixes.map(|prefix| (set.metadata.namespace.clone(), prefix)).collect::<Vec<_>>()
                });
            }
            Input::Pods => self.lineage.observe_pod(change, clock, queue).both().for_each(|pod| self.reopen(pod)),
            Input::Revisions => self.lineage.observe_revision(change, queue),
            Input::Claims => {
                let update = self.claims.apply(change);
                if let Some(Claim { metadata }) = update.latest()
                    && update.changes(|claim| (&claim.metadata.owner_references, claim.metadata.is_deleting()))
                    && let Some((prefix, ordinal)) = metadata.name.rsplit_once('-')
                {
                    for set in self.by_claim_prefix.get(&(metadata.namespace.clone(), prefix.into())) {
                        queue.add(set.metadata.uid.clone());
                        if let Some((roster, ordinal)) =
                            self.rosters.get_mut(&set.metadata.uid).zip(ordinal.parse().ok())
                        {
                            roster.reopen(ordinal);
                        }
                    }
                }
            }
        }
    }

    fn size(&self, uid: &Uid) -> usize {
        self.rosters.get(uid).map_or(0, |roster| roster.open.len())
    }

    fn paces_status(&self, uid: &Uid) -> bool {
        self.lineage.pods.owners.get(uid).is_some_and(|set| !set.plans_by_status())
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid)
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some(set) = self.lineage.pods.owners.get(uid) else { return Plan::default() };
        let paused_until = self.lineage.churn.paused_until(uid, set.spec.replicas as usize, clock);
        let roster = self.rosters.entry(uid.clone()).or_insert_with(|| {
            let pods = self.lineage.pods.controlled_by(set);
            Roster::of(pods.filter_map(|pod| set.ordinal_of(&pod.metadata.name)).collect())
        });
        let plan = refuse_unselected_pods(set, plan(set, &self.lineage, &self.claims, roster, clock));
        let plan = hold_creations(set, &Kind::POD, plan, paused_until, clock);
        hold_creations(set, &Claim::KIND, plan, paused_until, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, _: &mut Queue<Uid>) {
        self.lineage.churn.note_writes(uid, &Kind::POD, outcomes, clock);
        // A claim that is made without its Pod replaces one that was lost, as happens when its template names a deleted owner.
        if outcomes.iter().all(|outcome| outcome.write.resource != Kind::POD.resource) {
            self.lineage.churn.note_writes(uid, &Claim::KIND, outcomes, clock);
        }
    }
}
