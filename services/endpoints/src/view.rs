use muster_controller::Kind;
use muster_model::{IntOrString, Labels, Meta, Name, selector::Selector};
use serde::{Deserialize, Deserializer, Serialize};

pub const SERVICE: Kind = Kind::new("v1", "Service", "services");
pub const ENDPOINTS: Kind = Kind::new("v1", "Endpoints", "endpoints");
pub const SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice", "endpointslices.discovery.k8s.io");

pub const HEADLESS: &str = "service.kubernetes.io/headless";
pub const CHANGE_TIME: &str = "endpoints.kubernetes.io/last-change-trigger-time";

muster_controller::view!(Service, Pod, Node, Endpoints, Slice);

#[derive(Deserialize)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    r#type: Name,
    #[serde(deserialize_with = "as_selector")]
    pub selector: Option<Selector>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Name,
    pub ports: Vec<ServicePort>,
    pub publish_not_ready_addresses: bool,
    pub traffic_distribution: Name,
}

fn as_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Selector>, D::Error> {
    let labels = Labels::deserialize(deserializer)?;
    Ok((!labels.is_empty()).then(|| Selector::from(&labels)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePort {
    #[serde(flatten)]
    pub port: Port,
    pub target_port: IntOrString,
}

impl Service {
    /// `None` if its endpoints are not the controller's to keep.
    pub fn selector(&self) -> Option<&Selector> {
        self.spec.selector.as_ref().filter(|_| self.spec.r#type != "ExternalName")
    }

    /// The labels that its Endpoints and slices inherit, with some of their own.
    pub fn labels_with(&self, own: &[(&str, &str)]) -> Labels {
        let headless = (self.spec.cluster_ip == "None").then_some((HEADLESS, ""));
        pairs(&self.metadata.labels)
            .filter(|(key, _)| *key != HEADLESS)
            .chain(headless)
            .chain(own.iter().copied())
            .collect()
    }
}

pub fn pairs(labels: &Labels) -> impl Iterator<Item = (&str, &str)> {
    labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
}

/// A Pod that has an address and has not finished.
#[derive(Deserialize)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: PodSpec,
    pub status: PodStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Name,
    pub hostname: Name,
    pub subdomain: Name,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    restart_policy: Name,
    ports: Vec<ContainerPort>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerPort {
    name: Name,
    protocol: Name,
    container_port: i32,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    #[serde(rename = "podIP")]
    pub address: Name,
    #[serde(rename = "conditions", deserialize_with = "says_ready")]
    pub is_ready: bool,
}

fn says_ready<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Condition {
        r#type: Name,
        status: Name,
    }
    Ok(Vec::<Condition>::deserialize(deserializer)?
        .iter()
        .any(|found| found.r#type == "Ready" && found.status == "True"))
}

impl Pod {
    /// The Service's port with the number that it has on this Pod, if it has one.
    pub fn resolve(&self, ServicePort { port, target_port }: &ServicePort) -> Option<Port> {
        let number = match target_port {
            IntOrString::Int(number) => *number,
            IntOrString::String(name) => {
                let sidecars = self.spec.init_containers.iter().filter(|init| init.restart_policy == "Always");
                let mut ports = self.spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports);
                ports.find(|found| found.name == *name && found.protocol == port.protocol)?.container_port
            }
        };
        Some(Port { port: number, ..port.clone() })
    }
}

#[derive(Deserialize)]
pub struct Node {
    pub metadata: Meta,
}

impl Node {
    pub fn zone(&self) -> Option<&str> {
        self.metadata.labels.get("topology.kubernetes.io/zone")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: Name,
    pub protocol: Name,
    pub port: i32,
    pub app_protocol: Option<Name>,
}

/// The store drops the fields that are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Deserialize)]
pub struct Endpoints {
    pub metadata: Meta,
    #[serde(default)]
    pub subsets: Vec<Subset>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subset {
    pub addresses: Vec<Address>,
    pub not_ready_addresses: Vec<Address>,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Address {
    pub ip: Name,
    pub hostname: Option<Name>,
    pub node_name: Option<Name>,
    pub target_ref: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Slice {
    pub metadata: Meta,
    pub address_type: Name,
    pub endpoints: Option<Vec<Endpoint>>,
    pub ports: Option<Vec<Port>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    pub addresses: Vec<Name>,
    pub conditions: Readiness,
    pub hostname: Option<Name>,
    pub node_name: Option<Name>,
    pub target_ref: Option<Reference>,
    pub zone: Option<Name>,
    pub hints: Option<Hints>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readiness {
    pub ready: Option<bool>,
    pub serving: Option<bool>,
    pub terminating: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hints {
    pub for_zones: Vec<Hint>,
    pub for_nodes: Vec<Hint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub name: Name,
}

impl Endpoint {
    pub fn at(Address { ip, hostname, node_name, target_ref }: Address, conditions: Readiness) -> Self {
        Self { addresses: vec![ip], conditions, hostname, node_name, target_ref, ..Self::default() }
    }
}
