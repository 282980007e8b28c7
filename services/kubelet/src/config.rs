//! What a kubelet is told at its start.

use crate::fleet::Fleet;

/// The nodes that one kubelet is to play. A setting that is `None` stays as it was in the kubelet's last run.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The number of its first node. The kubelet that starts at 0 also plays the Nodes that users make.
    pub first_node: u32,
    /// How many nodes it registers. If the last run had more, the rest are deleted.
    pub count: Option<u32>,
    /// How many Pods a node has room for. The kubelets of one cluster must agree, or their Pods' addresses may overlap.
    pub node_pods: Option<u32>,
    /// Whether it is meant to be the cluster's only kubelet, and so inherits the nodes of others that ran before it.
    pub is_alone: bool,
}

impl Config {
    /// What a new cluster gets for a setting that is not given.
    pub const DEFAULT_NODES: u32 = 3;
    pub const DEFAULT_NODE_PODS: u32 = 110;
    /// Far above Kubernetes' own 5,000, and low enough that a slip of the finger does not fill the memory.
    pub const MAX_NODES: u32 = 50_000;

    /// This many nodes from `node-0` on, whatever the cluster had before.
    pub const fn exactly(count: u32, node_pods: u32) -> Self {
        Self { first_node: 0, count: Some(count), node_pods: Some(node_pods), is_alone: false }
    }

    /// The fleet of a kubelet that had this one in its last run.
    pub(crate) fn fleet(&self, earlier: Option<&Fleet>) -> Fleet {
        let earlier_count = earlier.map(|fleet| fleet.nodes.end - fleet.nodes.start);
        let count = self.count.or(earlier_count).unwrap_or(Self::DEFAULT_NODES);
        let node_pods = self.node_pods.or(earlier.map(|fleet| fleet.node_pods)).unwrap_or(Self::DEFAULT_NODE_PODS);
        Fleet { nodes: self.first_node..self.first_node.saturating_add(count), node_pods }
    }

    /// The fleet as far as it is certain before the kubelet has read any record.
    pub(crate) fn certain_fleet(&self) -> Fleet {
        Self { count: self.count.or(Some(0)), ..self.clone() }.fleet(None)
    }
}
