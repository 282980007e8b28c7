//! Which nodes one kubelet plays.

use std::ops::Range;

use muster_model::{Meta, Name, keys::DOWN};

#[derive(Clone, Debug)]
pub struct Config {
    /// It registers `node-N` for each of these numbers.
    pub nodes: Range<u32>,
    /// How many Pods a node has room for. The kubelets of one cluster must agree, or their Pods' addresses may overlap.
    pub node_pods: u32,
    /// Whether it also plays the Nodes that users annotate with `muster.sim/fake`. One kubelet of a cluster should.
    pub plays_fake_nodes: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { nodes: 0..3, node_pods: 110, plays_fake_nodes: true }
    }
}

pub const FAKE: &str = "muster.sim/fake";

pub fn node_name(number: u32) -> Name {
    format!("node-{number}").into()
}

impl Config {
    /// The number of a node that this kubelet registers.
    pub(crate) fn number_of(&self, name: &str) -> Option<u32> {
        let number = name.strip_prefix("node-")?.parse().ok()?;
        (self.nodes.contains(&number) && node_name(number) == name).then_some(number)
    }

    pub(crate) fn plays(&self, node: &Meta) -> bool {
        self.number_of(&node.name).is_some() || (self.plays_fake_nodes && node.annotations.get(FAKE) == Some("true"))
    }

    /// Whether this kubelet plays the node, and the node has not been told to fall silent.
    pub(crate) fn speaks_for(&self, node: &Meta) -> bool {
        self.plays(node) && node.annotations.get(DOWN) != Some("true")
    }
}
