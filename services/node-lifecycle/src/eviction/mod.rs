//! Deals with the Pods of nodes that are not ready, or have a NoExecute taint. It follows no Pod while there are none.

mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Clock, Controller, Index, Kind, Plan, Queue, Source, Unreadable};
use muster_model::{Name, Uid};

use self::plan::{Trouble, plan};
use crate::view::{Node, Pod};

const NODES: usize = 0;
const NODE_PATHS: &[&str] = &["metadata", "spec.taints", "status.conditions.type", "status.conditions.status"];

#[derive(Default)]
pub struct Evictions {
    nodes: Cache<Node>,
    troubles: BTreeMap<Name, Trouble>,
    pods: Cache<Pod>,
    by_node: Index<Name, Pod>,
}

impl Controller for Evictions {
    type Key = Uid;
    const NAME: &'static str = "taint-eviction-controller";

    fn sources(&self) -> Vec<Source> {
        let fields = match self.troubles.keys().next() {
            Some(node) if self.troubles.len() == 1 => format!("spec.nodeName={node}"),
            _ => "spec.nodeName!=".to_owned(),
        };
        vec![
            Source::of(&Kind::NODE).reading(NODE_PATHS),
            Source::of(&Kind::POD).with_fields(&fields).only_if(!self.troubles.is_empty()),
        ]
    }

    fn observe(&mut self, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        if change.source != NODES {
            let update = self.pods.apply(change);
            self.by_node.update(&update, |pod| [pod.spec.node_name.clone()]);
            if update.new.is_some_and(|pod| self.troubles.contains_key(&pod.spec.node_name)) {
                queue.add(change.uid.clone());
            }
            return;
        }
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

    fn depends_on(&self, uid: &Uid, object: &Unreadable) -> bool {
        match object.source {
            NODES => self.pods.get(uid).is_some_and(|pod| pod.spec.node_name == object.metadata.name),
            _ => object.metadata.uid == *uid,
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        self.pods.get(uid).and_then(|pod| Some(plan(pod, self.troubles.get(&pod.spec.node_name)?, clock))).into()
    }
}
