//! The nodes that a Pod's selector, affinity and tolerations allow. They change only when a node does.

use std::sync::Arc;

use muster_placement::{Effect, Taint, untolerated};
use rustc_hash::FxHashMap;

use super::diagnosis::Reasons;
use crate::{
    cluster::{HostId, Hosts},
    view::{Node, NodeRules, Shared},
};

const MAX_KEPT: usize = 256;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub host: HostId,
    /// The weights of the preferred terms that it matches.
    pub liking: f32,
    /// Its `PreferNoSchedule` taints that are not tolerated.
    pub taints: f32,
}

#[derive(Default)]
pub struct Eligibility {
    pub candidates: Vec<Candidate>,
    /// Why the rest are out.
    pub reasons: Reasons,
    /// Whether the affinity names nodes in a way that none can satisfy.
    pub is_contradictory: bool,
}

#[derive(Default)]
pub struct Eligibilities {
    by_rules: FxHashMap<u64, Arc<Eligibility>>,
    epoch: u64,
}

impl Eligibilities {
    pub fn of(&mut self, rules: &Shared<NodeRules>, hosts: &Hosts) -> Arc<Eligibility> {
        if let Some(names) = rules.affinity.required.as_ref().and_then(|required| required.named_nodes()) {
            let named: Vec<_> = names.iter().filter_map(|name| hosts.find(name)).collect();
            let mut eligibility = Eligibility { is_contradictory: names.is_empty(), ..among(&named, rules, hosts) };
            let others = hosts.in_order().len() - named.len();
            eligibility.reasons.add("node(s) didn't satisfy plugin(s) [NodeAffinity]", others);
            return Arc::new(eligibility);
        }
        if std::mem::replace(&mut self.epoch, hosts.epoch) != hosts.epoch || self.by_rules.len() > MAX_KEPT {
            self.by_rules.clear();
        }
        self.by_rules.entry(rules.id()).or_insert_with(|| Arc::new(among(hosts.in_order(), rules, hosts))).clone()
    }
}

fn among(ids: &[HostId], rules: &NodeRules, hosts: &Hosts) -> Eligibility {
    let mut eligibility = Eligibility::default();
    for (host, node) in ids.iter().filter_map(|&id| Some((id, hosts[id].node.as_deref()?))) {
        if let Some(reason) = objection(rules, node) {
            eligibility.reasons.add(reason, 1);
            continue;
        }
        let name = &node.metadata.name;
        let labels = &node.metadata.labels;
        let liked = rules.affinity.preferred.iter().filter(|term| term.preference.matches(name, labels));
        let taints = node.spec.taints.iter().filter(|taint| !taint.is_tolerated_by(&rules.tolerations)).count() as f32;
        eligibility.candidates.push(Candidate { host, liking: liked.map(|term| term.weight as f32).sum(), taints });
    }
    eligibility
}

pub fn objection(rules: &NodeRules, node: &Node) -> Option<&'static str> {
    let cordon = || Taint::new("node.kubernetes.io/unschedulable", Effect::NoSchedule);
    if node.spec.unschedulable && !cordon().is_tolerated_by(&rules.tolerations) {
        Some("node(s) were unschedulable")
    } else if untolerated(&node.spec.taints, &rules.tolerations).is_some() {
        Some("node(s) had untolerated taint(s)")
    } else if !rules.selects(&node.metadata) {
        Some("node(s) didn't match Pod's node affinity/selector")
    } else {
        None
    }
}
