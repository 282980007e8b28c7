//! Whether a node takes a Pod that was bound to it.

use muster_placement::{Effect, Room};

use super::view::Pod;
use crate::node::Node;

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub reason: String,
    pub message: String,
}

pub fn refusal(pod: &Pod, node: &Node, room: &Room) -> Option<Refusal> {
    if let Some(short) = room.shortages(&pod.spec.demand).next() {
        return Some(Refusal {
            reason: format!("OutOf{}", short.resource),
            message: format!(
                "Node didn't have enough resource: {}, requested: {}, used: {}, capacity: {}",
                short.resource, short.requested, short.used, short.capacity
            ),
        });
    }
    let wishes = &pod.spec.wishes;
    let labels = &node.metadata.labels;
    let is_selected = labels.include(&wishes.node_selector)
        && wishes.required_nodes.as_ref().is_none_or(|nodes| nodes.matches(&node.metadata.name, labels));
    let mut evicting = node.spec.taints.iter().filter(|taint| taint.effect == Effect::NoExecute);
    let (reason, why) = if !is_selected {
        ("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
    } else if !room.has_ports_for(&pod.spec.demand) {
        ("NodePorts", "node(s) didn't have free ports for the requested pod ports")
    } else if !evicting.all(|taint| taint.is_tolerated_by(&wishes.tolerations)) {
        ("TaintToleration", "node(s) had taints that the pod didn't tolerate")
    } else {
        return None;
    };
    Some(Refusal { reason: reason.into(), message: format!("Predicate {reason} failed: {why}") })
}
