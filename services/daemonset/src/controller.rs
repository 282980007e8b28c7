//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Cache, Change, Clock, Controller, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable,
};
use muster_model::Uid;
use muster_workload::{Lineage, Versioned, hold_creations, refuse_unselected_pods};

use crate::{
    plan::{node_of, plan},
    template::Reach,
    view::{DaemonSet, Node},
};

const NODES: usize = Lineage::<DaemonSet>::SOURCES;

pub struct DaemonSets {
    lineage: Lineage<DaemonSet>,
    nodes: Cache<Node>,
    reaches: BTreeMap<Uid, Reach>,
}

impl Default for DaemonSets {
    fn default() -> Self {
        Self { lineage: Lineage::new(node_of), nodes: Cache::default(), reaches: BTreeMap::new() }
    }
}

impl Controller for DaemonSets {
    type Key = Uid;
    const NAME: &'static str = "daemonset-controller";
    const RETRIES_ON: &'static [&'static str] = POD_ADMISSION;

    fn sources(&self) -> Vec<Source> {
        self.lineage.sources(Source::of(&Kind::NODE).reading(&["metadata", "spec.taints"]))
    }

    fn observe(&mut self, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        if change.source == NODES {
            let update = self.nodes.apply(change);
            if let Some(Node { metadata, .. }) = update.latest()
                && update.changes(|node| (&node.metadata.labels, &node.spec.taints))
            {
                let node = self.nodes.named("", &metadata.name);
                let sets = self.reaches.iter_mut();
                queue.extend(sets.filter_map(|(uid, reach)| reach.judge(&metadata.name, node).then(|| uid.clone())));
            }
        } else if self.lineage.observe(change, clock, queue).is_some_and(|update| update.changes(DaemonSet::template)) {
            self.reaches.remove(&change.uid);
        }
    }

    fn size(&self, uid: &Uid) -> usize {
        self.lineage.pods.size(uid)
    }

    fn paces_status(&self, _: &Uid) -> bool {
        true
    }

    fn depends_on(&self, uid: &Uid, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid) || object.source == NODES
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some(set) = self.lineage.pods.owners.get(uid) else { return Plan::default() };
        let reach = self.reaches.entry(uid.clone()).or_insert_with(|| Reach::of(set, self.nodes.iter()));
        let paused_until = self.lineage.churn.paused_until(uid, reach.nodes.len(), clock);
        let plan = refuse_unselected_pods(set, plan(set, &self.lineage, reach, clock));
        hold_creations(set, &Kind::POD, plan, paused_until, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, _: &mut Queue<Uid>) {
        self.lineage.churn.note_writes(uid, &Kind::POD, outcomes, clock);
    }
}
