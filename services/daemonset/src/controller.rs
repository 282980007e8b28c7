//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Cache, Change, Clock, Controller, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable,
};
use muster_model::Uid;
use muster_workload::{Lineage, Owner, Versioned, hold_creations, refuse_unselected_pods};

use crate::{
    plan::{node_of, plan},
    template::Reach,
    view::{DaemonSet, Node},
};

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

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    DaemonSets,
    Pods,
    Revisions,
    Nodes,
}

impl Controller for DaemonSets {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "daemonset-controller";
    const ACCOUNT: &'static str = "daemon-set-controller";
    const RETRIES_ON: &'static [&'static str] = POD_ADMISSION;

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![
            (Input::DaemonSets, Source::of(&DaemonSet::KIND)),
            (Input::Pods, self.lineage.pod_source()),
            (Input::Revisions, self.lineage.revision_source()),
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes).only_if(self.lineage.has_owners())),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::DaemonSets => {
                if self.lineage.observe_owner(change, queue).changes(DaemonSet::template) {
                    self.reaches.remove(&change.uid);
                }
            }
            Input::Pods => self.lineage.observe_pod(change, clock, queue),
            Input::Revisions => self.lineage.observe_revision(change, queue),
            Input::Nodes => {
                let update = self.nodes.apply(change);
                if let Some(Node { metadata, .. }) = update.latest()
                    && update.changes(|node| (&node.metadata.labels, &node.spec.taints))
                {
                    let node = self.nodes.named("", &metadata.name);
                    for (uid, reach) in &mut self.reaches {
                        if reach.judge(&metadata.name, node) {
                            queue.add(uid.clone());
                        }
                    }
                }
            }
        }
    }

    fn size(&self, uid: &Uid) -> usize {
        self.lineage.pods.size(uid)
    }

    fn paces_status(&self, _: &Uid) -> bool {
        true
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid) || *input == Input::Nodes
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
