//! What one object takes of a quota.

use muster_model::{Json, Name, Quantity, quantity::Format};
use muster_placement::{PodSpec, ResizeStatus, ResourceList, may_be_resized};
use serde::Deserialize;
use serde_json::Value;

use super::scope::{OF_CLAIMS, OF_PODS, Traits};
use crate::object::Object;

const CLAIMS: &str = "persistentvolumeclaims";
/// The kinds that can be counted without `count/`.
const COUNTED_BY_NAME: [&str; 7] =
    ["pods", "services", CLAIMS, "configmaps", "secrets", "replicationcontrollers", "resourcequotas"];
const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const OF_CLASS: &str = ".storageclass.storage.k8s.io/";

/// The table whose objects take this resource, if any do.
pub fn table_of(resource: &str) -> Option<&str> {
    let is_compute = |name: &str| COMPUTE.contains(&name);
    let is_requested = |name: &str| is_compute(name) || name.starts_with("hugepages-");
    match resource {
        _ if COUNTED_BY_NAME.contains(&resource) => Some(resource),
        "services.nodeports" | "services.loadbalancers" => Some("services"),
        _ if resource == "requests.storage" || resource.contains(OF_CLASS) => Some(CLAIMS),
        _ if is_requested(resource) || resource.strip_prefix("limits.").is_some_and(is_compute) => Some("pods"),
        _ if resource.strip_prefix("requests.").is_some_and(|name| is_requested(name) || name.contains('/')) => {
            Some("pods")
        }
        _ => resource.strip_prefix("count/").filter(|table| *table != "events"),
    }
}

/// Whether an object of this table takes more than its place in a count.
pub fn reads_body(table: &str) -> bool {
    matches!(table, "pods" | "services" | CLAIMS)
}

/// Spares most writes to a Pod from being parsed again: its spec and its deletion both move its generation.
/// Only after a resize does more of its status count than its phase.
pub fn is_unchanged(table: &str, old: &Object, new: &Object) -> bool {
    let phase =
        || muster_kinds::rules("", "v1", "pods")?.selectable_fields().iter().position(|it| *it == "status.phase");
    let state = |pod: &Object| {
        let is_finished = phase().and_then(|at| pod.fields.get(at)).is_some_and(|phase| is_finished(phase));
        (pod.meta.generation, pod.meta.deletion_grace_period_seconds, is_finished)
    };
    let is_resized = may_be_resized(new.meta.generation, new.meta.is_deleting());
    !reads_body(table) || (table == "pods" && !is_resized && state(old) == state(new))
}

fn is_finished(phase: &str) -> bool {
    matches!(phase, "Succeeded" | "Failed")
}

#[derive(Default)]
pub struct Usage {
    pub amounts: ResourceList,
    pub traits: Traits,
    pod: PodSpec,
}

impl Usage {
    /// A Pod that is finished or overdue takes only its place in `count/pods`.
    pub fn of(table: &str, object: &Value, is_overdue: bool) -> Self {
        let mut usage = Self::default();
        usage.count(format!("count/{table}"), 1);
        if table == "pods" {
            usage.pod = PodSpec::deserialize(&object["spec"]).unwrap_or_default();
            let metadata = &object["metadata"];
            if may_be_resized(metadata["generation"].int(), metadata["deletionTimestamp"].is_set()) {
                usage.pod.count_resize(&ResizeStatus::deserialize(&object["status"]).unwrap_or_default());
            }
            usage.add_traits_of_pod(object);
            if is_overdue || is_finished(object["status"]["phase"].str()) {
                return usage;
            }
        }
        if COUNTED_BY_NAME.contains(&table) {
            usage.count(table, 1);
        }
        match table {
            "pods" => usage.add_pod(),
            "services" => usage.add_service(&object["spec"]),
            CLAIMS => usage.add_claim(object),
            _ => {}
        }
        usage
    }

    /// A quota on CPU or memory needs every container to state its amount, unless the Pod states its own.
    pub fn containers_without(&self, resource: &str) -> Vec<&str> {
        let (side, name) = resource.split_once('.').unwrap_or(("requests", resource));
        if !matches!(name, "cpu" | "memory") || self.pod.resources != Default::default() {
            return Vec::new();
        }
        let silent = self.pod.containers.iter().chain(&self.pod.init_containers).filter(|container| {
            let given = &container.resources;
            !(if side == "limits" { &given.limits } else { &given.requests }).contains_key(name)
        });
        let mut names: Vec<_> = silent.map(|container| container.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    fn count(&mut self, resource: impl Into<Name>, count: usize) {
        self.amounts.insert(resource.into(), Quantity::new(count as i64, Format::Decimal));
    }

    fn add_pod(&mut self) {
        let footprint = self.pod.footprint();
        for (name, amount) in footprint.requests() {
            self.amounts.insert(format!("requests.{name}").into(), amount);
            if !name.contains('/') {
                self.amounts.insert(name, amount);
            }
        }
        let limits = footprint.limits().into_iter().filter(|(name, _)| COMPUTE.contains(&name.as_str()));
        self.amounts.extend(limits.map(|(name, amount)| (format!("limits.{name}").into(), amount)));
    }

    fn add_traits_of_pod(&mut self, pod: &Value) {
        let spec = &pod["spec"];
        let affinity = &self.pod.affinity;
        let mut terms = [&affinity.pod_affinity, &affinity.pod_anti_affinity]
            .into_iter()
            .flat_map(|side| side.required.iter().chain(side.preferred.iter().map(|preferred| &preferred.term)));
        let crosses_namespaces = terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some());
        let scopes = [
            Some(OF_PODS),
            Some(if spec["activeDeadlineSeconds"].is_set() { "Terminating" } else { "NotTerminating" }),
            Some(if pod["status"]["qosClass"] == "BestEffort" { "BestEffort" } else { "NotBestEffort" }),
            crosses_namespaces.then_some("CrossNamespacePodAffinity"),
        ];
        self.traits.extend(scopes.into_iter().flatten().map(|scope| (scope, Name::default())));
        self.traits.extend(spec["priorityClassName"].as_str().map(|class| ("PriorityClass", class.into())));
    }

    fn add_service(&mut self, spec: &Value) {
        let has_all = spec["allocateLoadBalancerNodePorts"] != false;
        let ports = spec["ports"].items().iter().filter(|port| has_all || port["nodePort"].is_set());
        if matches!(spec["type"].str(), "NodePort" | "LoadBalancer") {
            self.count("services.nodeports", ports.count());
        }
        self.count("services.loadbalancers", usize::from(spec["type"] == "LoadBalancer"));
    }

    fn add_claim(&mut self, claim: &Value) {
        let spec = &claim["spec"];
        let sizes = [&spec["resources"]["requests"], &claim["status"]["allocatedResources"]];
        let size = Quantity::of(&sizes[0]["storage"]).max(Quantity::of(&sizes[1]["storage"]));
        self.amounts.insert("requests.storage".into(), size);
        if let Some(class) = spec["storageClassName"].as_str().filter(|class| !class.is_empty()) {
            self.count(format!("{class}{OF_CLASS}{CLAIMS}"), 1);
            self.amounts.insert(format!("{class}{OF_CLASS}requests.storage").into(), size);
        }
        self.traits.push((OF_CLAIMS, Name::default()));
        // While a volume moves from one class to another, its claim counts in both.
        let status = &claim["status"];
        let classes = [
            &spec["volumeAttributesClassName"],
            &status["currentVolumeAttributesClassName"],
            &status["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
        ];
        let classes = classes.into_iter().map(Json::str).filter(|class| !class.is_empty());
        self.traits.extend(classes.map(|class| ("VolumeAttributesClass", class.into())));
    }
}
