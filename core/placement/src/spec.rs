//! The narrow view of a Pod's `spec`.

use muster_model::{Labels, Name};
use serde::Deserialize;

use crate::{Affinity, ContainerNeeds, Footprint, Port, Requirements, ResourceList, Toleration};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Name,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    pub init_containers: Vec<Container>,
    pub containers: Vec<Container>,
    pub resources: Requirements,
    pub overhead: ResourceList,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Name,
    pub resources: Requirements,
    pub ports: Vec<Port>,
    /// `Always` makes an init container a sidecar.
    pub restart_policy: Name,
}

impl Container {
    fn needs(&self, keeps_running: bool) -> ContainerNeeds<'_> {
        ContainerNeeds { resources: &self.resources, ports: &self.ports, keeps_running }
    }
}

impl PodSpec {
    pub fn footprint(&self) -> Footprint<'_, impl Iterator<Item = ContainerNeeds<'_>> + Clone> {
        let init = self.init_containers.iter().map(|container| container.needs(container.restart_policy == "Always"));
        Footprint {
            containers: init.chain(self.containers.iter().map(|container| container.needs(true))),
            pod_level: &self.resources,
            overhead: &self.overhead,
        }
    }

    /// Whether the node selector and the required node affinity both allow this node.
    pub fn selects(&self, node: &str, labels: &Labels) -> bool {
        labels.include(&self.node_selector) && self.affinity.node_affinity.allows(node, labels)
    }
}
