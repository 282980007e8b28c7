use std::net::Ipv4Addr;

use muster_controller::Conditions;
use muster_model::{Meta, Name};
use muster_placement::{ResourceList, Taint};
use serde::{Deserialize, Serialize};

use crate::fleet::{is_fake, node_number};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}
muster_controller::view!(Node);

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
    pub os_image: Name,
}

pub const INTERNAL_IP: &str = "InternalIP";
pub const OS_IMAGE: &str = "Muster simulated node";

impl Node {
    /// Its number, if it is a node that a kubelet registered and not one that a user made.
    pub fn registered_number(&self) -> Option<u32> {
        let is_registered = self.status.node_info.os_image == OS_IMAGE && !is_fake(&self.metadata);
        node_number(&self.metadata.name).filter(|_| is_registered)
    }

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
