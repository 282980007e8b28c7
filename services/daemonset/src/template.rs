//! The Pods that a DaemonSet makes, and the nodes that they suit.

use std::collections::BTreeMap;

use muster_model::{Json, Name};
use muster_placement::{Effect, PodSpec, untolerated};
use muster_workload::{Owner, REVISION_LABEL, Versioned};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::view::{DaemonSet, Node};

pub const GENERATION_LABEL: &str = "pod-template-generation";
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
/// A daemon is often what mends a node, so it stays on one in trouble.
const TOLERATED: [(&str, Effect); 6] = [
    ("not-ready", Effect::NoExecute),
    ("unreachable", Effect::NoExecute),
    ("disk-pressure", Effect::NoSchedule),
    ("memory-pressure", Effect::NoSchedule),
    ("pid-pressure", Effect::NoSchedule),
    ("unschedulable", Effect::NoSchedule),
];
const TOLERATED_ON_HOST_NETWORK: (&str, Effect) = ("network-unavailable", Effect::NoSchedule);

/// A Pod for no node in particular.
pub fn new_pod(set: &DaemonSet, hash: &str) -> Value {
    let mut pod = set.template().new_pod(&DaemonSet::KIND, &set.metadata);
    let labels = pod.field("metadata").field("labels");
    labels.set(REVISION_LABEL, hash);
    labels.set(GENERATION_LABEL, set.metadata.annotations.get(TEMPLATE_GENERATION));

    let on_host_network = pod["spec"]["hostNetwork"].is_true().then_some(TOLERATED_ON_HOST_NETWORK);
    let tolerations = pod.field("spec").list("tolerations");
    for (taint, effect) in TOLERATED.into_iter().chain(on_host_network) {
        let added = json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": effect});
        let is_same = |own: &&mut Value| ["key", "operator", "effect"].iter().all(|field| own[field] == added[field]);
        match tolerations.iter_mut().find(is_same) {
            Some(own) => *own = added,
            None => tolerations.push(added),
        }
    }
    pod
}

/// The scheduler still places it, and so checks that there is room.
pub fn pinned(mut pod: Value, node: &str) -> Value {
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    let affinity = pod.field("spec").field("affinity").field("nodeAffinity");
    affinity.set("requiredDuringSchedulingIgnoredDuringExecution", json!({"nodeSelectorTerms": [term]}));
    pod
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Wanted,
    /// A `NoSchedule` taint keeps a new Pod off, and lets one stay.
    Tolerated,
}

/// The nodes that suit one template. It is kept up to date, so that a plan need not judge every node again.
#[derive(Default)]
pub struct Reach {
    spec: PodSpec,
    pub nodes: BTreeMap<Name, Fit>,
}

impl Reach {
    pub fn of<'a>(set: &DaemonSet, nodes: impl Iterator<Item = &'a Node>) -> Self {
        let spec = PodSpec::deserialize(&new_pod(set, "")["spec"]).unwrap_or_default();
        let nodes = nodes.filter_map(|node| Some((node.metadata.name.clone(), fit(&spec, node)?))).collect();
        Self { spec, nodes }
    }

    /// Returns whether anything changed.
    pub fn judge(&mut self, name: &Name, node: Option<&Node>) -> bool {
        match node.and_then(|node| fit(&self.spec, node)) {
            Some(fit) => self.nodes.insert(name.clone(), fit) != Some(fit),
            None => self.nodes.remove(name).is_some(),
        }
    }
}

fn fit(spec: &PodSpec, node: &Node) -> Option<Fit> {
    let name = &node.metadata.name;
    let taints = &node.spec.taints;
    let is_selected =
        (spec.node_name.is_empty() || spec.node_name == *name) && spec.selects(name, &node.metadata.labels);
    let evicts =
        taints.iter().any(|taint| taint.effect == Effect::NoExecute && !taint.is_tolerated_by(&spec.tolerations));
    let fit = if untolerated(taints, &spec.tolerations).is_none() { Fit::Wanted } else { Fit::Tolerated };
    (is_selected && !evicts).then_some(fit)
}
