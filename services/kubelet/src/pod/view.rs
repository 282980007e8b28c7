//! A Pod as its node sees it.

use std::time::Duration;

use muster_controller::{Interner, Shared, parse_field};
use muster_model::{IntOrString, Labels, Meta, Name, schema::fields, time::seconds};
use muster_placement::{
    Affinity, ContainerNeeds, Demand, Footprint, NodeSelector, Port, Requirements, ResourceList, Toleration,
};
use serde::Deserialize;

use super::{
    needs::{self, Entry, Need},
    status::Status,
};

#[derive(Debug)]
pub struct Pod {
    pub metadata: Meta,
    pub node: Name,
    pub spec: Shared<Spec>,
    pub status: Status,
}
muster_controller::view!(Pod);

/// All but the node, so that replicas have it in common.
#[derive(Debug, Deserialize)]
#[serde(from = "StoredSpec")]
pub struct Spec {
    pub restart_policy: RestartPolicy,
    pub has_host_network: bool,
    pub active_deadline: Option<Duration>,
    pub readiness_gates: Box<[Name]>,
    /// In the order in which they start.
    pub containers: Box<[Container]>,
    pub volumes: Box<[Need]>,
    pub demand: Demand,
    pub wishes: Wishes,
}

impl Pod {
    pub fn read(text: &str, specs: &mut Interner<Spec>) -> serde_json::Result<Self> {
        let [metadata, spec, status] = fields(text, ["metadata", "spec", "status"]);
        let [node] = fields(spec, ["nodeName"]);
        let (before, after) = spec.split_once(node).unwrap_or((spec, ""));
        Ok(Self {
            metadata: serde_json::from_str(metadata)?,
            node: parse_field(node)?,
            spec: specs.get(&[before, after], || serde_json::from_str(spec))?,
            status: parse_field(status)?,
        })
    }

    pub fn images(&self) -> impl Iterator<Item = &str> + Clone {
        self.spec.containers.iter().map(|container| container.image.as_str())
    }

    pub fn is_of_a_job(&self) -> bool {
        self.metadata.owner_references.iter().any(|owner| owner.kind == "Job")
    }
}

/// What a Pod asks of a node, beside room.
#[derive(Debug)]
pub struct Wishes {
    pub node_selector: Labels,
    pub required_nodes: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum RestartPolicy {
    #[default]
    Always,
    OnFailure,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Init,
    Sidecar,
    App,
}

#[derive(Debug)]
pub struct Container {
    pub role: Role,
    pub name: Name,
    pub image: Name,
    pub always_pulls: bool,
    pub startup_delay_seconds: i32,
    pub readiness_probe: Option<Box<Probe>>,
    pub environment: Box<[Need]>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    pub initial_delay_seconds: i32,
    pub http_get: Option<serde::de::IgnoredAny>,
    #[serde(alias = "grpc")]
    pub tcp_socket: Option<Socket>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Socket {
    pub port: IntOrString,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSpec {
    restart_policy: RestartPolicy,
    host_network: bool,
    active_deadline_seconds: Option<i64>,
    readiness_gates: Vec<Gate>,
    init_containers: Vec<StoredContainer>,
    containers: Vec<StoredContainer>,
    volumes: Vec<Entry>,
    resources: Requirements,
    overhead: ResourceList,
    node_selector: Labels,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gate {
    condition_type: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredContainer {
    name: Name,
    image: Name,
    image_pull_policy: Name,
    restart_policy: Name,
    resources: Requirements,
    ports: Vec<Port>,
    env: Vec<Entry>,
    env_from: Vec<Entry>,
    startup_probe: Option<Probe>,
    readiness_probe: Option<Box<Probe>>,
}

impl StoredContainer {
    fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    fn needs(&self, keeps_running: bool) -> ContainerNeeds<'_> {
        ContainerNeeds { resources: &self.resources, ports: &self.ports, keeps_running }
    }

    fn in_role(self, role: Role) -> Container {
        Container {
            role: if role == Role::Init && self.is_sidecar() { Role::Sidecar } else { role },
            name: self.name,
            image: self.image,
            always_pulls: self.image_pull_policy == "Always",
            startup_delay_seconds: self.startup_probe.map_or(0, |probe| probe.initial_delay_seconds),
            readiness_probe: self.readiness_probe,
            environment: needs::of_environment(self.env_from.into_iter().chain(self.env)),
        }
    }
}

impl From<StoredSpec> for Spec {
    fn from(spec: StoredSpec) -> Self {
        let init = spec.init_containers.iter().map(|container| container.needs(container.is_sidecar()));
        let containers = init.chain(spec.containers.iter().map(|container| container.needs(true)));
        let demand = Footprint { containers, pod_level: &spec.resources, overhead: &spec.overhead }.demand();
        let lists = [(spec.init_containers, Role::Init), (spec.containers, Role::App)];
        let wishes = Wishes {
            node_selector: spec.node_selector,
            required_nodes: spec.affinity.node_affinity.required,
            tolerations: spec.tolerations,
        };
        Self {
            restart_policy: spec.restart_policy,
            has_host_network: spec.host_network,
            active_deadline: spec.active_deadline_seconds.map(seconds),
            readiness_gates: spec.readiness_gates.into_iter().map(|gate| gate.condition_type).collect(),
            containers: lists
                .into_iter()
                .flat_map(|(list, role)| list.into_iter().map(move |it| it.in_role(role)))
                .collect(),
            volumes: needs::of_volumes(spec.volumes),
            demand,
            wishes,
        }
    }
}
