//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Cache, Change, Clock, Controller, Index, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable,
};
use muster_model::{Name, Uid};
use muster_workload::{Lineage, Owner, Pod, Versioned, hold_creations, refuse_unselected_pods};

use crate::{
    plan::{Scene, node_of, plan},
    roster::Roster,
    template::Reach,
    view::{DaemonSet, Node},
};

pub struct DaemonSets {
    lineage: Lineage<DaemonSet>,
    nodes: Cache<Node>,
    reaches: BTreeMap<Uid, Reach>,
    /// The Pods that have a controller.
    by_node: Index<Name, Pod>,
    /// Each is made by the first plan for its set's present spec.
    rosters: BTreeMap<Uid, Roster>,
}

impl Default for DaemonSets {
    fn default() -> Self {
        Self {
            lineage: Lineage::new(node_of),
            nodes: Cache::default(),
            reaches: BTreeMap::new(),
            by_node: Index::default(),
            rosters: BTreeMap::new(),
        }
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
                let update = self.lineage.observe_owner(change, queue);
                if update.changes(DaemonSet::template) {
                    self.reaches.remove(&change.uid);
                }
                if update.changes(|set| set.metadata.generation) {
                    self.rosters.remove(&change.uid);
                }
            }
            Input::Pods => {
                let update = self.lineage.observe_pod(change, clock, queue);
                self.by_node.update(&update, |pod| pod.metadata.controller().map(|_| node_of(pod).clone()));
                for pod in update.both() {
                    if let Some(roster) = pod.metadata.controller().and_then(|set| self.rosters.get_mut(&set.uid)) {
                        roster.reopen(node_of(pod));
                    }
                }
            }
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
                            self.rosters.entry(uid.clone()).and_modify(|roster| roster.reopen(&metadata.name));
                        }
                    }
                }
            }
        }
    }

    fn size(&self, uid: &Uid) -> usize {
        self.rosters.get(uid).map_or(0, |roster| roster.open.len())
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
        let roster = self.rosters.entry(uid.clone()).or_insert_with(|| {
            let occupied = self.lineage.pods.controlled_by(set).map(node_of);
            Roster::of(reach.nodes.keys().chain(occupied).cloned().collect())
        });
        let scene = Scene { set, lineage: &self.lineage, by_node: &self.by_node, reach, clock };
        let plan = refuse_unselected_pods(set, plan(&scene, roster));
        hold_creations(set, &Kind::POD, plan, paused_until, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, _: &mut Queue<Uid>) {
        self.lineage.churn.note_writes(uid, &Kind::POD, outcomes, clock);
    }
}
