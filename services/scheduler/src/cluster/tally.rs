//! A running count of some Pods in each domain of a topology.

use std::{collections::BTreeMap, sync::Arc};

use muster_model::{Name, selector::Selector};
use muster_placement::untolerated;
use rustc_hash::FxHashMap;

use super::{HostId, Hosts};
use crate::view::{Node, NodeRules, Shared};

/// How nodes are divided into domains, and which are left out.
#[derive(Default)]
pub struct Layout<'a> {
    pub key: &'a str,
    /// Other labels that a node must have.
    pub also: Vec<Name>,
    pub selected_by: Option<&'a Shared<NodeRules>>,
    pub tolerated_by: Option<&'a Shared<NodeRules>>,
}

pub(super) type LayoutKey = (Name, Vec<Name>, [Option<u64>; 2]);

impl<'a> Layout<'a> {
    pub fn by(key: &'a str) -> Self {
        Self { key, ..Self::default() }
    }

    pub(super) fn key(&self) -> LayoutKey {
        (self.key.into(), self.also.clone(), [self.selected_by, self.tolerated_by].map(|rules| rules.map(Shared::id)))
    }

    fn includes(&self, node: &Node) -> bool {
        self.also.iter().all(|key| node.metadata.labels.get(key).is_some())
            && self.selected_by.is_none_or(|rules| rules.selects(&node.metadata))
            && self.tolerated_by.is_none_or(|rules| untolerated(&node.spec.taints, &rules.tolerations).is_none())
    }
}

pub(super) struct Topology {
    /// By host.
    domains: Vec<Option<u32>>,
    size: u32,
}

impl Topology {
    pub fn new(layout: &Layout, hosts: &Hosts) -> Self {
        let mut numbers = FxHashMap::default();
        let values =
            hosts.slots().map(|node| node.filter(|node| layout.includes(node))?.metadata.labels.get(layout.key));
        let number = |value| {
            let next = numbers.len() as u32;
            Some(*numbers.entry(value?).or_insert(next))
        };
        Self { domains: values.map(number).collect(), size: numbers.len() as u32 }
    }

    fn domain(&self, host: HostId) -> Option<u32> {
        *self.domains.get(host)?
    }
}

pub struct Tally {
    pub pods: Selector,
    topology: Arc<Topology>,
    /// Only the domains that have any.
    counts: FxHashMap<u32, i32>,
    /// How many domains have each of those counts.
    histogram: BTreeMap<i32, u32>,
}

impl Tally {
    pub(super) fn new(pods: Selector, topology: Arc<Topology>) -> Self {
        Self { pods, topology, counts: FxHashMap::default(), histogram: BTreeMap::new() }
    }

    /// The count in this host's domain, if it is in one.
    pub fn around(&self, host: HostId) -> Option<i32> {
        Some(self.counts.get(&self.topology.domain(host)?).copied().unwrap_or(0))
    }

    pub fn domains(&self) -> u32 {
        self.topology.size
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The count in the emptiest domain.
    pub fn least(&self) -> i32 {
        let is_everywhere = self.counts.len() as u32 == self.topology.size;
        self.histogram.keys().next().copied().filter(|_| is_everywhere).unwrap_or(0)
    }

    pub(super) fn add(&mut self, host: HostId, pods: i32) {
        let Some(domain) = self.topology.domain(host) else { return };
        let before = self.counts.remove(&domain).unwrap_or(0);
        match self.histogram.get_mut(&before) {
            Some(1) => drop(self.histogram.remove(&before)),
            Some(domains) => *domains -= 1,
            None => {}
        }
        if before + pods > 0 {
            self.counts.insert(domain, before + pods);
            *self.histogram.entry(before + pods).or_default() += 1;
        }
    }
}
