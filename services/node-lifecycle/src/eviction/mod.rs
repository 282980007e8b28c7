//! Deals with the Pods of nodes that are not ready, or have a NoExecute taint. It follows no Pod while there are none.

mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Clock, Controller, Index, Kind, Plan, Queue, Source, Unreadable};
use muster_model::{Name, Uid};

use self::plan::{Trouble, plan};
use crate::view::{Node, Pod};

#[derive(Default)]
pub struct Evictions {
    nodes: Cache<Node>,
    troubles: BTreeMap<Name, Trouble>,
    pods: Cache<Pod>,
    by_node: Index<Name, Pod>,
}

impl Evictions {
    fn observe_node(&mut self, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        let update = self.nodes.apply(change);
        let Some(name) = update.latest().map(|node| &node.metadata.name) else { return };
        let before = self.troubles.remove(name);
        if let Some(trouble) = self.nodes.named("", name).and_then(|node| Trouble::of(node, before.as_ref(), clock.now))
        {
            if before.as_ref() != Some(&trouble) {
                queue.extend(self.by_node.get(name).map(|pod| pod.metadata.uid.clone()));
            }
            self.troubles.insert(name.clone(), trouble);
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Nodes,
    Pods,
}

impl Controller for Evictions {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "taint-eviction-controller";
    const ACCOUNT: &'static str = "node-controller";

    fn sources(&self) -> Vec<(Input, Source)> {
        let fields = match self.troubles.keys().next() {
            Some(node) if self.troubles.len() == 1 => format!("spec.nodeName={node}"),
            _ => "spec.nodeName!=".to_owned(),
        };
        vec![
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes)),
            (Input::Pods, Source::of(&Kind::POD).with_fields(&fields).only_if(!self.troubles.is_empty())),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Nodes => self.observe_node(change, clock, queue),
            Input::Pods => {
                let update = self.pods.apply(change);
                self.by_node.update(&update, |pod| [pod.spec.node_name.clone()]);
                if update.new.is_some_and(|pod| self.troubles.contains_key(&pod.spec.node_name)) {
                    queue.add(change.uid.clone());
                }
            }
        }
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        match input {
            Input::Nodes => self.pods.get(uid).is_some_and(|pod| pod.spec.node_name == object.metadata.name),
            Input::Pods => object.metadata.uid == *uid,
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        self.pods.get(uid).and_then(|pod| Some(plan(pod, self.troubles.get(&pod.spec.node_name)?, clock))).into()
    }
}
