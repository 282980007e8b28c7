//! A Pod as its node sees it.

use std::time::Duration;

use muster_controller::{Interner, Shared, parse_field};
use muster_model::{IntOrString, Labels, Meta, Name, schema::fields, time::seconds};
use muster_placement::{
    Affinity, ContainerNeeds, Demand, Footprint, NodeSelector, Port, Requirements, ResourceList, Toleration,
};
use serde::Deserialize;

use super::{
    defects::{self, Defects, Mount, Named, SecurityContext},
    needs::{self, Entry, Need},
    resize::{self, ResizePolicy, Resources, ResourcesText},
    status::Status,
};

const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

#[derive(Debug)]
pub struct Pod {
    pub metadata: Meta,
    pub node: Name,
    pub spec: Shared<Spec>,
    pub status: Status,
    /// Set while a resize has yet to be made.
    pub demand_before_resize: Option<Box<Demand>>,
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
    /// Of the volumes that some container mounts. A node ignores the others.
    pub volumes: Box<[Need]>,
    pub account: Name,
    pub sysctls: Box<[Name]>,
    /// The operating system that it asks for, if any.
    pub system: Name,
    /// The `hostname` and `subdomain` of a Pod whose hostname is to be its whole domain name.
    pub qualified_host: Option<Box<(Name, Name)>>,
    pub starves_sandbox: bool,
    pub ephemeral_containers: Box<[Container]>,
    pub overhead: ResourceList,
    pub demand: Demand,
    pub wishes: Wishes,
}

impl Pod {
    pub fn read(text: &str, specs: &mut Interner<Spec>) -> serde_json::Result<Self> {
        let [metadata, spec, status] = fields(text, ["metadata", "spec", "status"]);
        let [node] = fields(spec, ["nodeName"]);
        let (before, after) = spec.split_once(node).unwrap_or((spec, ""));
        let spec = specs.get_for_spec(&[before, after], || serde_json::from_str(spec))?;
        let status = parse_field(status)?;
        Ok(Self {
            metadata: serde_json::from_str(metadata)?,
            node: parse_field(node)?,
            demand_before_resize: resize::demand_before(&spec, &status),
            spec,
            status,
        })
    }

    /// What it takes of its node now.
    pub fn held(&self) -> &Demand {
        self.demand_before_resize.as_deref().unwrap_or(&self.spec.demand)
    }

    pub fn images(&self) -> impl Iterator<Item = &str> + Clone {
        self.spec.containers.iter().map(|container| container.image.as_str())
    }

    /// Whether it is there to do some work and exit, as a Job's Pod or a chart's hook is.
    pub fn runs_to_an_end(&self) -> bool {
        let is_hook = || HOOKS.iter().any(|key| self.metadata.annotations.get(key).is_some());
        self.metadata.owner_references.iter().any(|owner| owner.kind == "Job")
            || (self.spec.restart_policy != RestartPolicy::Always && is_hook())
    }

    pub fn needs_configuration(&self) -> bool {
        !self.spec.volumes.is_empty() || self.spec.containers.iter().any(|container| !container.environment.is_empty())
    }

    /// As a kubelet names it in messages.
    pub fn full_name(&self) -> String {
        format!("{}_{}({})", self.metadata.name, self.metadata.namespace, self.metadata.uid)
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
    Ephemeral,
}

#[derive(Debug)]
pub struct Container {
    pub role: Role,
    pub name: Name,
    pub image: Name,
    pub always_pulls: bool,
    pub resources: ResourcesText,
    pub resize_policy: Box<[ResizePolicy]>,
    pub startup_delay_seconds: i32,
    pub readiness_probe: Option<Box<Probe>>,
    pub environment: Box<[Need]>,
    pub defects: Defects,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    pub initial_delay_seconds: i32,
    pub http_get: Option<Socket>,
    #[serde(alias = "grpc")]
    pub tcp_socket: Option<Socket>,
}

impl Probe {
    pub fn port(&self) -> Option<&IntOrString> {
        self.http_get.as_ref().or(self.tcp_socket.as_ref()).map(|socket| &socket.port)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Socket {
    pub port: IntOrString,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoredSpec {
    restart_policy: RestartPolicy,
    host_network: bool,
    active_deadline_seconds: Option<i64>,
    readiness_gates: Vec<Gate>,
    pub init_containers: Vec<StoredContainer>,
    pub containers: Vec<StoredContainer>,
    ephemeral_containers: Vec<StoredContainer>,
    volumes: Vec<Entry>,
    service_account_name: Name,
    security_context: SecurityContext,
    os: Named,
    hostname: Name,
    subdomain: Name,
    #[serde(rename = "setHostnameAsFQDN")]
    set_hostname_as_fqdn: bool,
    pub resources: Requirements,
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
pub struct StoredContainer {
    name: Name,
    pub image: Name,
    image_pull_policy: Name,
    restart_policy: Name,
    pub resources: Resources,
    resize_policy: Vec<ResizePolicy>,
    pub ports: Ports,
    pub env: Vec<Entry>,
    pub env_from: Vec<Entry>,
    pub volume_mounts: Vec<Mount>,
    pub startup_probe: Option<Box<Probe>>,
    pub readiness_probe: Option<Box<Probe>>,
    pub liveness_probe: Option<Box<Probe>>,
    pub security_context: SecurityContext,
}

/// A container's ports, with their names apart: probes go by those, and a node's room by the rest.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<NamedPort>")]
pub struct Ports {
    pub names: Vec<Name>,
    all: Vec<Port>,
}

#[derive(Deserialize)]
struct NamedPort {
    #[serde(default)]
    name: Name,
    #[serde(flatten)]
    port: Port,
}

impl From<Vec<NamedPort>> for Ports {
    fn from(ports: Vec<NamedPort>) -> Self {
        let (names, all) = ports.into_iter().map(|named| (named.name, named.port)).unzip();
        Self { names, all }
    }
}

impl StoredContainer {
    fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    fn needs(&self, keeps_running: bool) -> ContainerNeeds<'_> {
        ContainerNeeds { resources: &self.resources, ports: &self.ports.all, keeps_running }
    }

    fn in_role(self, role: Role, pod: &SecurityContext) -> Container {
        Container {
            defects: Defects::of(&self, pod),
            role: if role == Role::Init && self.is_sidecar() { Role::Sidecar } else { role },
            name: self.name,
            image: self.image,
            always_pulls: self.image_pull_policy == "Always",
            resources: self.resources.text,
            resize_policy: self.resize_policy.into(),
            startup_delay_seconds: self.startup_probe.map_or(0, |probe| probe.initial_delay_seconds),
            readiness_probe: self.readiness_probe,
            environment: needs::of_environment(self.env_from.into_iter().chain(self.env)),
        }
    }
}

impl From<StoredSpec> for Spec {
    fn from(mut spec: StoredSpec) -> Self {
        let starves_sandbox = defects::starves_sandbox(&spec);
        let mounts = spec.init_containers.iter().chain(&spec.containers).flat_map(|it| &it.volume_mounts);
        spec.volumes.retain(|volume| mounts.clone().any(|mount| mount.name == volume.name));
        let security = &spec.security_context;
        let is_qualified = spec.set_hostname_as_fqdn && !spec.subdomain.is_empty();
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
                .flat_map(|(list, role)| list.into_iter().map(move |it| it.in_role(role, security)))
                .collect(),
            volumes: needs::of_volumes(spec.volumes),
            ephemeral_containers: spec
                .ephemeral_containers
                .into_iter()
                .map(|it| it.in_role(Role::Ephemeral, security))
                .collect(),
            overhead: spec.overhead,
            account: if spec.service_account_name.is_empty() { "default".into() } else { spec.service_account_name },
            sysctls: security.sysctls.iter().map(|sysctl| sysctl.name.clone()).collect(),
            system: spec.os.name,
            qualified_host: is_qualified.then(|| Box::new((spec.hostname, spec.subdomain))),
            starves_sandbox,
            demand,
            wishes,
        }
    }
}
