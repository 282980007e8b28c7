use std::net::Ipv4Addr;

use muster_model::{Meta, Name};
use muster_placement::{ResourceList, Taint};
use muster_runtime::Conditions;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}
muster_runtime::view!(Node);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub taints: Vec<Taint>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub capacity: ResourceList,
    pub allocatable: ResourceList,
    pub conditions: Conditions,
    pub addresses: Vec<Address>,
    pub node_info: Info,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Address {
    pub r#type: Name,
    pub address: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Info {
    pub kubelet_version: Name,
}

pub const INTERNAL_IP: &str = "InternalIP";

impl Node {
    /// All that running its Pods depends on.
    pub const PATHS_FOR_PODS: &[&str] = &[
        "metadata",
        "spec.taints",
        "status.allocatable",
        "status.addresses",
        "status.conditions.type",
        "status.conditions.status",
    ];

    pub fn internal_ip(&self) -> Option<&Name> {
        self.status.addresses.iter().find(|address| address.r#type == INTERNAL_IP).map(|found| &found.address)
    }

    pub fn ipv4(&self) -> Option<Ipv4Addr> {
        self.internal_ip()?.parse().ok()
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.is_true("Ready")
    }

    /// Whether its status is a kubelet's, and has not been voided since.
    pub fn has_reported(&self) -> bool {
        self.status.conditions.get("Ready").is_some_and(|ready| ready.status != "Unknown")
            && self.internal_ip().is_some()
    }
}
