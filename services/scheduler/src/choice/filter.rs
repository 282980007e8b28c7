//! Whether a Pod fits on an eligible node, as things are or with some Pods added and taken away.

use muster_placement::Room;

use super::{
    eligibility::objection,
    neighbours::{Neighbours, Rule, RuleKind},
};
use crate::{
    cluster::{HostId, SchedulerCache, Tally},
    view::Pod,
    volumes::Needs,
};

const CLAIM_IN_USE: &str =
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod";

/// The first check that a node fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misfit {
    /// [`Room::shortages`] says which.
    Resources,
    /// Removing Pods from the node may help.
    Crowded(&'static str),
    Unsuitable(&'static str),
}

pub struct Filter<'a> {
    pub cluster: &'a SchedulerCache,
    pub pod: &'a Pod,
    volumes: &'a Needs,
    /// Each with its tally, and the count in the emptiest domain.
    rules: Vec<(&'a Rule, &'a Tally, i32)>,
    /// The first Pod of a set that wants to be together has nobody to be near.
    is_first: bool,
}

/// One node, with Pods added or taken away.
pub struct Trial<'a> {
    filter: &'a Filter<'a>,
    host: HostId,
    pub room: Room,
    /// By rule.
    offsets: Vec<i32>,
    /// How many Pods, on any node, still use a claim that the Pod needs for itself.
    rivals: i32,
}

impl<'a> Filter<'a> {
    pub fn new(cluster: &'a SchedulerCache, pod: &'a Pod, volumes: &'a Needs, neighbours: &'a Neighbours) -> Self {
        let with_tally = |rule: &'a Rule| {
            let tally = &cluster.census[rule.tally];
            let has_domains =
                matches!(rule.kind, RuleKind::Spread { min_domains, .. } if tally.domains() >= min_domains);
            (rule, tally, if has_domains { tally.least() } else { 0 })
        };
        let rules: Vec<_> = neighbours.required.iter().map(with_tally).collect();
        let mut near = rules.iter().filter(|(rule, ..)| rule.kind == RuleKind::Near);
        let is_first = near.all(|(rule, tally, _)| rule.counts_itself && tally.is_empty());
        Self { cluster, pod, volumes, rules, is_first }
    }

    pub fn is_eligible(&self, host: HostId) -> bool {
        self.cluster.hosts[host].node.as_ref().is_some_and(|node| objection(&self.pod.node_rules, node).is_none())
    }

    pub fn check(&self, id: HostId) -> Result<(), Misfit> {
        let host = &self.cluster.hosts[id];
        if host.nominees.is_empty() {
            self.check_with(id, &host.room, &[], self.rivals())
        } else {
            self.trial(id).check()
        }
    }

    fn rivals(&self) -> i32 {
        self.volumes.rivals.len().try_into().unwrap_or(i32::MAX)
    }

    /// Room that was made for a Pod is kept from all but those of higher priority.
    pub fn trial(&self, id: HostId) -> Trial<'_> {
        let host = &self.cluster.hosts[id];
        let mut trial = Trial {
            filter: self,
            host: id,
            room: host.room.clone(),
            offsets: vec![0; self.rules.len()],
            rivals: self.rivals(),
        };
        let is_ahead = |nominee: &Pod| nominee.priority() >= self.pod.priority() && nominee.uid != self.pod.uid;
        host.nominees.iter().filter(|nominee| is_ahead(nominee)).for_each(|nominee| trial.add(nominee));
        trial
    }

    fn check_with(&self, host: HostId, room: &Room, offsets: &[i32], rivals: i32) -> Result<(), Misfit> {
        if !room.has_ports_for(&self.pod.demand) {
            return Err(Misfit::Crowded("node(s) didn't have free ports for the requested pod ports"));
        }
        if !room.has_resources_for(&self.pod.demand) {
            return Err(Misfit::Resources);
        }
        if rivals > 0 {
            return Err(Misfit::Crowded(CLAIM_IN_USE));
        }
        if !self.pod.claims.is_empty()
            && let Some(node) = &self.cluster.hosts[host].node
            && let Some(reason) = self.volumes.objection(&node.metadata)
        {
            return Err(Misfit::Unsuitable(reason));
        }
        for (at, &(rule, tally, least)) in self.rules.iter().enumerate() {
            let count = tally.around(host).map(|count| count + offsets.get(at).unwrap_or(&0));
            self.check_rule(rule, count, least)?;
        }
        Ok(())
    }

    fn check_rule(&self, rule: &Rule, count: Option<i32>, least: i32) -> Result<(), Misfit> {
        Err(match (rule.kind, count) {
            (RuleKind::Spread { .. }, None) => {
                Misfit::Unsuitable("node(s) didn't match pod topology spread constraints (missing required label)")
            }
            (RuleKind::Spread { max_skew, .. }, Some(count))
                if count + i32::from(rule.counts_itself) - least > max_skew =>
            {
                Misfit::Crowded("node(s) didn't match pod topology spread constraints")
            }
            (RuleKind::Near, None | Some(0)) if count.is_none() || !self.is_first => {
                Misfit::Unsuitable("node(s) didn't match pod affinity rules")
            }
            (RuleKind::Apart, Some(1..)) => Misfit::Crowded("node(s) didn't match pod anti-affinity rules"),
            (RuleKind::Shunned, Some(1..)) => {
                Misfit::Crowded("node(s) didn't satisfy existing pods anti-affinity rules")
            }
            _ => return Ok(()),
        })
    }
}

impl Trial<'_> {
    pub fn check(&self) -> Result<(), Misfit> {
        self.filter.check_with(self.host, &self.room, &self.offsets, self.rivals)
    }

    pub fn add(&mut self, pod: &Pod) {
        self.room.add(&pod.demand);
        self.count(pod, 1);
    }

    pub fn remove(&mut self, pod: &Pod) {
        self.room.remove(&pod.demand);
        self.count(pod, -1);
    }

    fn count(&mut self, pod: &Pod, sign: i32) {
        if self.filter.volumes.rivals.contains(&pod.uid) {
            self.rivals += sign;
        }
        for ((rule, tally, _), offset) in self.filter.rules.iter().zip(&mut self.offsets) {
            // A nominee may never come, so it satisfies no affinity.
            let is_counted = rule.kind != RuleKind::Near || !pod.node.is_empty();
            if is_counted && tally.pods.matches(&pod.labels) {
                *offset += sign;
            }
        }
    }
}
