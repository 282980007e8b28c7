//! The cluster's record of which kubelet plays which nodes.
//!
//! Each kubelet keeps one annotation on the `kube-system` Namespace, named for its first node, as in
//! `muster.sim/kubelet-0: {"nodes":6,"nodePods":110}`. That Namespace cannot be deleted, and it travels with the
//! cluster's data in a folder, in etcd and in a snapshot.

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Kind, Source, Write};
use muster_model::Meta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Config, fleet::Fleet};

const HOLDER: &str = "kube-system";
const PREFIX: &str = "muster.sim/kubelet-";

#[derive(Default)]
pub struct Records {
    namespaces: Cache<Namespace>,
    /// By the number of their first node.
    fleets: BTreeMap<u32, Fleet>,
}

#[derive(Deserialize)]
struct Namespace {
    metadata: Meta,
}
muster_controller::view!(Namespace);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    nodes: u32,
    node_pods: u32,
}

/// Users can write annotations too, so one that no kubelet would write is passed over.
fn parse(key: &str, value: &str) -> Option<Fleet> {
    let first: u32 = key.strip_prefix(PREFIX)?.parse().ok()?;
    let Record { nodes, node_pods } = serde_json::from_str(value).ok()?;
    let is_sound = first <= Config::MAX_NODES && nodes <= Config::MAX_NODES && node_pods > 0;
    is_sound.then(|| Fleet { nodes: first..first + nodes, node_pods })
}

impl Records {
    pub fn source() -> Source {
        Source::of(&Kind::NAMESPACE).with_fields(&format!("metadata.name={HOLDER}"))
    }

    pub fn observe(&mut self, change: &Change) {
        self.namespaces.apply(change);
        let annotations = self.namespaces.iter().flat_map(|namespace| namespace.metadata.annotations.iter());
        let fleets = annotations.filter_map(|(key, value)| parse(key, value));
        self.fleets = fleets.map(|fleet| (fleet.nodes.start, fleet)).collect();
    }

    pub fn starting_at(&self, first_node: u32) -> Option<&Fleet> {
        self.fleets.get(&first_node)
    }

    /// The fleet that starts at this node, joined with those that follow it without a gap.
    pub fn joined_from(&self, first_node: u32) -> Option<Fleet> {
        let mut joined = self.starting_at(first_node)?.clone();
        while let Some(next) = self.starting_at(joined.nodes.end).filter(|next| !next.nodes.is_empty()) {
            joined.nodes.end = next.nodes.end;
        }
        Some(joined)
    }

    /// Whether a kubelet other than this fleet's has a node on record.
    pub fn is_anothers(&self, number: u32, own: &Fleet) -> bool {
        self.fleets.values().any(|fleet| fleet.nodes.start != own.nodes.start && fleet.nodes.contains(&number))
    }

    /// The write that records a fleet, unless it is on record. It drops the records of fleets that this one has taken over.
    pub fn record(&self, fleet: &Fleet) -> Option<Write> {
        let holder = self.namespaces.named("", HOLDER)?;
        let first = fleet.nodes.start;
        if self.starting_at(first) == Some(fleet) {
            return None;
        }
        let mut annotations = Map::new();
        for (taken_over, _) in self.fleets.range(fleet.nodes.clone()) {
            annotations.insert(format!("{PREFIX}{taken_over}"), Value::Null);
        }
        let record = Record { nodes: fleet.nodes.end - first, node_pods: fleet.node_pods };
        annotations.insert(format!("{PREFIX}{first}"), json!(record).to_string().into());
        Some(Write::merge(&Kind::NAMESPACE, &holder.metadata, &json!({"metadata": {"annotations": annotations}})))
    }
}
