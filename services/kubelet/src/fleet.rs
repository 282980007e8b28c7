//! The nodes that one kubelet plays, once its [`Config`](crate::Config) has been completed from the cluster's records.

use std::ops::Range;

use muster_model::{Meta, Name, keys::DOWN};

use crate::Config;

#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    /// It registers `node-N` for each of these numbers.
    pub nodes: Range<u32>,
    pub node_pods: u32,
}

impl Default for Fleet {
    fn default() -> Self {
        Self { nodes: 0..Config::DEFAULT_NODES, node_pods: Config::DEFAULT_NODE_PODS }
    }
}

pub const FAKE: &str = "muster.sim/fake";

pub fn node_name(number: u32) -> Name {
    format!("node-{number}").into()
}

/// The inverse of [`node_name`].
pub fn node_number(name: &str) -> Option<u32> {
    let number = name.strip_prefix("node-")?.parse().ok()?;
    (node_name(number) == name).then_some(number)
}

pub fn is_fake(node: &Meta) -> bool {
    node.annotations.get(FAKE) == Some("true")
}

impl Fleet {
    /// Exactly one kubelet must play the Nodes that users annotate with `muster.sim/fake`.
    pub fn plays_fake_nodes(&self) -> bool {
        self.nodes.start == 0
    }

    /// The number of a node that this kubelet registers.
    pub fn number_of(&self, name: &str) -> Option<u32> {
        node_number(name).filter(|number| self.nodes.contains(number))
    }

    pub fn plays(&self, node: &Meta) -> bool {
        self.number_of(&node.name).is_some() || (self.plays_fake_nodes() && is_fake(node))
    }

    /// Whether this kubelet plays the node, and the node has not been told to fall silent.
    pub fn speaks_for(&self, node: &Meta) -> bool {
        self.plays(node) && node.annotations.get(DOWN) != Some("true")
    }
}
