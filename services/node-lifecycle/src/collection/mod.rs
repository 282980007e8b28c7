//! Removes the Pods of nodes that do not exist, and the oldest finished Pods when there are too many.

mod plan;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{Cache, Change, Clock, Controller, Index, Kind, Plan, Queue, Source, Unreadable};
use muster_model::{Meta, Name, Time, Uid};
use serde::Deserialize;

use crate::view::Pod;

const JOB: Kind = Kind::new("batch/v1", "Job", "jobs.batch");

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    MissingNode(Name),
    Unscheduled(Uid),
    Finished,
}

#[derive(Deserialize)]
struct Object {
    metadata: Meta,
}
muster_controller::view!(Object);

#[derive(Default)]
pub struct Collector {
    nodes: Cache<Object>,
    /// The names of nodes that do not exist and may have Pods, and since when that is known.
    missing: BTreeMap<Name, Time>,
    /// A node may have been deleted while this controller was not running, so it looks at all Pods once.
    has_looked: bool,
    bound: Cache<Pod>,
    by_node: Index<Name, Pod>,
    unscheduled: Cache<Pod>,
    finished: Cache<Object>,
    oldest_first: BTreeSet<(Time, Uid)>,
    finished_kept: usize,
}

impl Collector {
    pub fn keeping(finished_kept: usize) -> Self {
        Self { finished_kept, ..Self::default() }
    }

    fn check_node(&mut self, name: &Name, clock: Clock, queue: &mut Queue<Key>) {
        if self.nodes.named("", name).is_some() {
            self.missing.remove(name);
        } else {
            self.missing.entry(name.clone()).or_insert(clock.now);
            queue.add(Key::MissingNode(name.clone()));
        }
    }

    fn observe_finished(&mut self, change: &Change, queue: &mut Queue<Key>) {
        let update = self.finished.apply(change).only(|pod| !pod.metadata.is_deleting());
        let place = |pod: &Object| (pod.metadata.creation_timestamp, pod.metadata.uid.clone());
        if let Some(old) = &update.old {
            self.oldest_first.remove(&place(old));
        }
        self.oldest_first.extend(update.new.as_deref().map(place));
        queue.extend((self.oldest_first.len() > self.finished_kept).then_some(Key::Finished));
    }
}

/// All that is read of a Pod that is starting.
#[derive(Deserialize)]
struct StartingPod {
    spec: StartingSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartingSpec {
    node_name: Name,
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Nodes,
    /// Every Pod that has a node, while some node is missing.
    BoundPods,
    /// Pods that have just been bound, and so may name a node that does not exist.
    StartingPods,
    UnscheduledPods,
    FinishedPods,
}

impl Controller for Collector {
    type Key = Key;
    type Input = Input;
    const NAME: &'static str = "pod-garbage-collector";

    fn sources(&self) -> Vec<(Input, Source)> {
        let pods = |fields| Source::of(&Kind::POD).with_fields(fields);
        // A Pod that names a node which never existed gets no further than Pending.
        let newly_bound = if self.has_looked { "spec.nodeName!=,status.phase=Pending" } else { "spec.nodeName!=" };
        vec![
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes)),
            (Input::BoundPods, pods("spec.nodeName!=").only_if(!self.missing.is_empty())),
            (Input::StartingPods, pods(newly_bound).trimmed_to::<StartingPod>()),
            (Input::UnscheduledPods, pods("spec.nodeName=,status.phase=Pending").claimable_by(&JOB)),
            (Input::FinishedPods, pods("status.phase!=Pending,status.phase!=Running,status.phase!=Unknown")),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Key>) {
        let node = match input {
            Input::Nodes => self.nodes.apply(change).latest().map(|node| node.metadata.name.clone()),
            Input::BoundPods => {
                let update = self.bound.apply(change);
                self.by_node.update(&update, |pod| [pod.spec.node_name.clone()]);
                update.latest().map(|pod| pod.spec.node_name.clone())
            }
            Input::StartingPods => change.decode::<StartingPod>().ok().flatten().map(|pod| pod.spec.node_name),
            Input::UnscheduledPods => {
                let deleted = self.unscheduled.apply(change).new.filter(|pod| pod.metadata.is_deleting());
                return queue.extend(deleted.map(|_| Key::Unscheduled(change.uid.clone())));
            }
            Input::FinishedPods => return self.observe_finished(change, queue),
        };
        if let Some(name) = node {
            self.check_node(&name, clock, queue);
        }
    }

    fn connected(&mut self, _: Clock, _: &mut Queue<Key>) {
        self.has_looked = true;
    }

    fn depends_on(&self, key: &Key, input: &Input, object: &Unreadable) -> bool {
        match key {
            Key::MissingNode(name) => *input == Input::Nodes && object.metadata.name == *name,
            Key::Unscheduled(uid) => object.metadata.uid == *uid,
            Key::Finished => false,
        }
    }

    fn plan(&mut self, key: &Key, clock: Clock) -> Plan {
        match key {
            Key::MissingNode(name) => {
                if self.by_node.get(name).all(plan::is_dealt_with) {
                    self.missing.remove(name);
                }
                self.missing.get(name).map(|&since| plan::orphans(self.by_node.get(name), since, clock)).into()
            }
            // Only a finalizer keeps such a Pod, and a Job may be waiting for it to fail before removing that.
            Key::Unscheduled(uid) => self.unscheduled.get(uid).map(|pod| pod.remove_by_force(None)).into(),
            Key::Finished => {
                let pods = self.oldest_first.iter().filter_map(|(_, uid)| self.finished.get(uid));
                plan::surplus(pods.map(|pod| &pod.metadata), self.oldest_first.len(), self.finished_kept)
            }
        }
    }
}
