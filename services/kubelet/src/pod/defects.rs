//! The mistakes in a Pod's spec that the API server lets through, and over which a real node stumbles.
//!
//! They are found as a spec is read, so the replicas of a template pay for the search once. Each is worded as a kubelet
//! words it, or where the container runtime is the one to stumble, as containerd does.

use muster_controller::Defect;
use muster_model::{IntOrString, Name, quote};
use muster_placement::Requirements;
use serde::Deserialize;

use super::{
    image,
    view::{Container, Pod, StoredContainer, StoredSpec},
};

/// The runtime's own first process in a container needs some megabytes. The exact need depends on the node, so this is set
/// low: it is meant for slips such as `512m` or `512` for `512Mi`.
const LEAST_MEMORY_BYTES: i64 = 4 << 20;
const OUT_OF_MEMORY: &str = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc \
    create failed: unable to start container process: container init was OOM-killed (memory limit too low?)";
/// The most that Linux takes.
const MAX_HOSTNAME_BYTES: usize = 64;
/// The most of a Pod's name that becomes its hostname.
const MAX_LABEL_BYTES: usize = 63;

/// Of a Pod or of a container. A container's own settings hold over the Pod's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityContext {
    run_as_non_root: Option<bool>,
    run_as_user: Option<i64>,
    pub sysctls: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: Name,
}

/// An entry of `volumeMounts`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mount {
    pub name: Name,
    sub_path_expr: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    Startup,
    Readiness,
    Liveness,
}

/// What is wrong with one container.
#[derive(Debug, Default)]
pub struct Defects {
    /// Why its image's name cannot be read.
    image: Option<String>,
    /// A variable that a `subPathExpr` uses and that has no value.
    unset_variable: Option<Name>,
    runs_as_root: bool,
    lacks_memory: bool,
    /// The probes that name a port which the container does not declare.
    unknown_ports: Vec<(ProbeKind, Name)>,
}

impl Defects {
    pub fn of(container: &StoredContainer, pod: &SecurityContext) -> Self {
        let own = &container.security_context;
        let is_non_root = own.run_as_non_root.or(pod.run_as_non_root) == Some(true);
        let probes = [
            (ProbeKind::Startup, container.startup_probe.as_deref()),
            (ProbeKind::Readiness, container.readiness_probe.as_deref()),
            (ProbeKind::Liveness, container.liveness_probe.as_deref()),
        ];
        let mut unknown_ports = Vec::new();
        for (kind, probe) in probes {
            if let Some(IntOrString::String(port)) = probe.and_then(|probe| probe.port())
                && !container.ports.names.contains(port)
            {
                unknown_ports.push((kind, port.clone()));
            }
        }
        Self {
            // A template may leave the image to a webhook. A Pod without one never gets this far.
            image: image::check(&container.image).err().filter(|_| !container.image.is_empty()),
            unset_variable: unset_variable(container),
            runs_as_root: is_non_root && own.run_as_user.or(pod.run_as_user) == Some(0),
            lacks_memory: memory_limit(&container.resources).is_some_and(|limit| limit < LEAST_MEMORY_BYTES),
            unknown_ports,
        }
    }

    /// Whether this probe can never pass.
    pub fn spoil(&self, probe: ProbeKind) -> bool {
        self.unknown_ports.iter().any(|(kind, _)| *kind == probe)
    }
}

/// A limit of zero is no limit.
fn memory_limit(resources: &Requirements) -> Option<i64> {
    resources.limits.get("memory").map(|limit| limit.value()).filter(|bytes| *bytes > 0)
}

/// Whether the Pod as a whole is limited to so little that not even its sandbox can start.
pub fn starves_sandbox(spec: &StoredSpec) -> bool {
    let limits = spec.init_containers.iter().chain(&spec.containers).map(|it| memory_limit(&it.resources));
    let of_containers = || limits.reduce(|sum, limit| Some(sum?.saturating_add(limit?)))?;
    memory_limit(&spec.resources).or_else(of_containers).is_some_and(|limit| limit < LEAST_MEMORY_BYTES)
}

fn unset_variable(container: &StoredContainer) -> Option<Name> {
    // `envFrom` can bring any name, and each Service of the namespace brings names of these two forms.
    let may_come_unnamed =
        |name: &str| !container.env_from.is_empty() || name.contains("_SERVICE_") || name.contains("_PORT");
    let is_set = |name: &str| container.env.iter().any(|entry| entry.sets(name));
    for mount in container.volume_mounts.iter().filter(|mount| !mount.sub_path_expr.is_empty()) {
        // `$$` is an escaped dollar sign.
        let unescaped = mount.sub_path_expr.replace("$$", "");
        let mut names = unescaped.split("$(").skip(1).filter_map(|part| Some(part.split_once(')')?.0));
        if let Some(name) = names.find(|name| !is_set(name) && !may_come_unnamed(name)) {
            return Some(name.into());
        }
    }
    None
}

impl Container {
    fn defect(&self, field: &'static str, message: String) -> Defect {
        Defect { container: self.name.clone(), field, message }
    }

    pub fn image_defect(&self) -> Option<Defect> {
        let error = self.defects.image.as_ref()?;
        let image = quote(&self.image);
        let message = format!("Failed to apply default image tag {image}: couldn't parse image name {image}: {error}");
        Some(self.defect("image", message))
    }

    /// What keeps the kubelet from working out the container's configuration.
    pub fn configuration_defect(&self, pod: &Pod) -> Option<Defect> {
        if let Some(variable) = &self.defects.unset_variable {
            return Some(self.defect("volumeMounts.subPathExpr", format!("missing value for {variable}")));
        }
        self.defects.runs_as_root.then(|| {
            let whose = format!("pod: {}, container: {}", quote(&pod.full_name()), self.name);
            self.defect("securityContext.runAsUser", format!("container's runAsUser breaks non-root policy ({whose})"))
        })
    }

    pub fn memory_defect(&self) -> Option<Defect> {
        self.defects.lacks_memory.then(|| self.defect("resources.limits.memory", OUT_OF_MEMORY.into()))
    }

    /// A kubelet tries a port's unknown name as a number, which is why its error speaks of parsing.
    pub fn probe_defects(&self) -> impl Iterator<Item = (ProbeKind, Defect)> {
        self.defects.unknown_ports.iter().map(|(kind, port)| {
            let field = match kind {
                ProbeKind::Startup => "startupProbe",
                ProbeKind::Readiness => "readinessProbe",
                ProbeKind::Liveness => "livenessProbe",
            };
            let error = format!("strconv.Atoi: parsing {}: invalid syntax", quote(port));
            (*kind, self.defect(field, format!("{kind:?} probe errored and resulted in unknown state: {error}")))
        })
    }
}

impl Pod {
    /// What keeps any node from making the Pod's sandbox.
    pub fn sandbox_defect(&self) -> Option<Defect> {
        let defect = |field, message| Defect { container: Name::default(), field, message };
        if let Some(name) = self.qualified_hostname().filter(|name| name.len() > MAX_HOSTNAME_BYTES) {
            let message = format!(
                "failed to construct FQDN from pod hostname and cluster domain, FQDN {name} is too long \
                 ({MAX_HOSTNAME_BYTES} characters is the max, {} characters requested)",
                name.len()
            );
            return Some(defect("setHostnameAsFQDN", message));
        }
        self.spec.starves_sandbox.then(|| {
            let message = format!("rpc error: code = Unknown desc = failed to start sandbox: {OUT_OF_MEMORY}");
            defect("resources.limits.memory", message)
        })
    }

    /// The hostname of a Pod that asks for its whole domain name.
    fn qualified_hostname(&self) -> Option<String> {
        let (hostname, subdomain) = self.spec.qualified_host.as_deref()?;
        let name = if hostname.is_empty() { &self.metadata.name } else { hostname };
        let label = name.get(..MAX_LABEL_BYTES).unwrap_or(name).trim_end_matches(['-', '.']);
        Some(format!("{label}.{subdomain}.{}.svc.cluster.local", self.metadata.namespace))
    }
}
