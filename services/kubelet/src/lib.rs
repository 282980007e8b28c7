//! The fake kubelet, which plays any number of nodes.
//!
//! It is two controllers with a stream each, so that no amount of Pod work delays a heartbeat.
//!
//! `node` registers the nodes and renews their Leases. `pod` admits the Pods that are bound to them and writes their status.
//! No container runs: what a Pod does comes from `muster-pod-behaviour`.

mod addresses;
mod config;
mod fleet;
mod node;
mod pod;
mod records;

pub use config::Config;
use muster_controller::{Adviser, Driver};

const COMPONENT: &str = "kubelet";

pub fn drivers(config: Config) -> Vec<Driver> {
    vec![Driver::new(node::Nodes::new(config.clone())), Driver::new(pod::Pods::new(config))]
}

/// Answers for the Pods on the nodes of every kubelet.
pub fn adviser() -> Adviser {
    Adviser::new(pod::Pods::new(Config::exactly(u32::MAX, Config::DEFAULT_NODE_PODS)))
}

/// Answers what any node would make of a Pod if it were new: why it could not run, and in events, what would be assumed.
pub fn previewer() -> Adviser {
    Adviser::asking(pod::Pods::new(Config::exactly(u32::MAX, Config::DEFAULT_NODE_PODS)), pod::Pods::preview)
}

/// For a virtual clock, where nothing fails unannounced and heartbeats would be all the work. A node takes a Lease
/// that does not run out, and exchanges it for an ordinary one as it falls silent.
pub fn drivers_without_heartbeats(config: Config) -> Vec<Driver> {
    vec![Driver::new(node::Nodes::new(config.clone()).without_heartbeats()), Driver::new(pod::Pods::new(config))]
}
