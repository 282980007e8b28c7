//! Why a Pod fits nowhere, in the words of Kubernetes 1.34.

use std::{collections::BTreeMap, fmt};

use muster_model::Name;
use muster_placement::{Demand, Room};

use super::{
    eligibility::{Candidate, Eligibility},
    filter::{Filter, Misfit},
};
use crate::cluster::{HostId, SchedulerCache};

/// How many nodes were turned down for each reason. A shortage has its resource as the second part.
#[derive(Clone, Default)]
pub struct Reasons(BTreeMap<(&'static str, Name), usize>);

impl Reasons {
    pub fn add(&mut self, reason: &'static str, nodes: usize) {
        if nodes > 0 {
            *self.0.entry((reason, Name::default())).or_default() += nodes;
        }
    }

    /// Counts one node, and returns whether it could do with fewer Pods on it.
    pub fn note(&mut self, misfit: Misfit, room: &Room, demand: &Demand) -> bool {
        if let Misfit::Crowded(reason) | Misfit::Unsuitable(reason) = misfit {
            self.add(reason, 1);
            return matches!(misfit, Misfit::Crowded(_));
        }
        let mut is_large_enough = true;
        for shortage in room.shortages(demand) {
            if shortage.resource == "pods" {
                self.add("Too many pods", 1);
            } else {
                *self.0.entry(("Insufficient ", shortage.resource.clone())).or_default() += 1;
                is_large_enough &= shortage.requested <= shortage.capacity;
            }
        }
        is_large_enough
    }
}

impl fmt::Display for Reasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> =
            self.0.iter().map(|((reason, what), nodes)| format!("{nodes} {reason}{what}")).collect();
        parts.sort();
        f.write_str(&parts.join(", "))
    }
}

pub struct Diagnosis {
    pub nodes: usize,
    reasons: Reasons,
    /// The nodes on which preemption might help.
    pub resolvable: Vec<HostId>,
}

impl Diagnosis {
    pub fn new<'a>(filter: &Filter, eligibility: &Eligibility, tried: impl Iterator<Item = &'a Candidate>) -> Self {
        let hosts = &filter.cluster.hosts;
        let mut reasons = eligibility.reasons.clone();
        let is_resolvable = |&id: &HostId| {
            let trial = (!hosts[id].nominees.is_empty()).then(|| filter.trial(id));
            let room = trial.as_ref().map_or(&hosts[id].room, |trial| &trial.room);
            filter.check(id).is_err_and(|misfit| reasons.note(misfit, room, &filter.pod.demand))
        };
        let resolvable = tried.map(|candidate| candidate.host).filter(is_resolvable).collect();
        Self { nodes: hosts.in_order().len(), reasons, resolvable }
    }

    /// A preemption that is under way goes unmentioned.
    pub fn message(&self, about_preemption: &str) -> String {
        let start = none_of(self.nodes, &self.reasons);
        match about_preemption {
            "" => start,
            remark => format!("{start} no new claims to deallocate, preemption: {remark}"),
        }
    }
}

pub fn none_of(nodes: usize, reasons: impl fmt::Display) -> String {
    format!("0/{nodes} nodes are available: {reasons}.")
}

/// For a reason that holds on every node. The odd ending is Kubernetes'.
pub fn before_filtering(cluster: &SchedulerCache, reason: &str) -> String {
    none_of(cluster.hosts.in_order().len(), reason) + " not found"
}
