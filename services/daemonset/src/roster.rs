//! Which of a set's nodes a plan must read.
//!
//! A rollout replaces a few Pods at a time, so plans that read every node would cost the square of their number. A node is
//! steady once a plan has found that it is wanted and has one Pod, which is available. From then on it is only counted,
//! until its fit, one of its Pods or the set's spec changes, or its turn in a rollout comes.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::Name;

pub struct Roster {
    /// The nodes that suit the set or have one of its Pods, and are not steady.
    pub open: BTreeSet<Name>,
    /// By the hash of their Pod's revision. No entry is empty.
    steady: BTreeMap<Option<Name>, BTreeSet<Name>>,
}

impl Roster {
    /// All the nodes start open.
    pub fn of(open: BTreeSet<Name>) -> Self {
        Self { open, steady: BTreeMap::new() }
    }

    pub fn reopen(&mut self, node: &Name) {
        self.open.insert(node.clone());
        self.steady.retain(|_, nodes| {
            nodes.remove(node);
            !nodes.is_empty()
        });
    }

    /// Reopens the steady nodes that a rollout to this hash would take first.
    pub fn reopen_outdated(&mut self, hash: &str, count: usize) {
        let outdated = self.steady.iter().filter(|(own, _)| own.as_deref() != Some(hash));
        let first: BTreeSet<_> = outdated.flat_map(|(_, nodes)| nodes.iter().take(count).cloned()).collect();
        first.iter().take(count).for_each(|node| self.reopen(node));
    }

    pub fn settle(&mut self, node: &Name, hash: Option<&str>) {
        self.open.remove(node);
        self.steady.entry(hash.map(Name::from)).or_default().insert(node.clone());
    }

    pub fn steady_count(&self) -> usize {
        self.steady.values().map(BTreeSet::len).sum()
    }

    pub fn steady_at(&self, hash: Option<&str>) -> usize {
        self.steady.get(&hash.map(Name::from)).map_or(0, BTreeSet::len)
    }
}
