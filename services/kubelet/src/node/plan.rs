//! What a kubelet writes about a node.

use std::{collections::BTreeMap, net::Ipv4Addr, time::Duration};

use muster_controller::{Clock, Condition, Event, Kind, Write};
use muster_model::{
    Json, Meta, Name, Quantity, Time,
    keys::{DOWN, NOT_READY_TAINT},
    quantity::Format,
    quote, schema,
};
use muster_placement::ResourceList;
use serde_json::{Value, json};

use super::view::{Address, INTERNAL_IP, Node, OS_IMAGE, Status};
use crate::{
    addresses,
    fleet::{FAKE, node_name},
};

const FIELD_MANAGER: &str = "kubelet";
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases.coordination.k8s.io");
const LEASES: Name = Name::new_inline("kube-node-lease");

const HEARTBEAT: Duration = Duration::from_secs(10);
const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(250);
/// At a high speed, a large fleet beats only as fast as 500 Leases a second allow.
const HEARTBEAT_FOR_EACH_NODE: Duration = Duration::from_millis(2);
/// Ten years.
pub const NO_HEARTBEAT: Duration = Duration::from_hours(10 * 365 * 24);
const BEATS_IN_A_LEASE: u32 = 4;

const HEALTH: [(&str, bool, &str, &str); 4] = [
    ("MemoryPressure", false, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", false, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("Ready", true, "KubeletReady", "kubelet is posting ready status"),
];

pub fn register(number: u32, node_pods: u32, now: Time) -> Write {
    let name = node_name(number);
    let mut labels = BTreeMap::from(standard_labels(&name));
    labels.insert("topology.kubernetes.io/zone", ["zone-a", "zone-b", "zone-c"][number as usize % 3]);
    let status = missing_status(&name, &Status::default(), node_pods, Some(addresses::of_node(number)), now);
    Write::create(
        &Kind::NODE,
        &Name::default(),
        &json!({"metadata": {"name": name, "labels": labels}, "status": status}),
    )
    .managed_by(FIELD_MANAGER)
}

/// Takes off the taint that admission gives a node as it registers. The node is ready from the start, so this can follow
/// in the same batch, and the first Pods need not wait for the node lifecycle controller.
///
/// If the taint is not where admission puts it, this fails and leaves the matter to that controller.
pub fn lift_first_taint(name: &Name) -> Write {
    let operations = json!([
        {"op": "test", "path": "/spec/taints/0/key", "value": NOT_READY_TAINT},
        {"op": "remove", "path": "/spec/taints/0"},
    ]);
    Write::json_patch(&Kind::NODE, &Meta { name: name.clone(), ..Meta::default() }, &operations).after_previous()
}

fn standard_labels(name: &str) -> [(&'static str, &str); 3] {
    // A node's name may be longer than a label's value.
    let hostname = name[..name.floor_char_boundary(63)].trim_end_matches(['-', '.']);
    [("kubernetes.io/hostname", hostname), ("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")]
}

/// Gives a Node that a user made the labels that every kubelet sets.
pub fn add_labels(node: &Meta) -> Option<Write> {
    let missing = standard_labels(&node.name).into_iter().filter(|(key, _)| node.labels.get(key).is_none());
    let labels: BTreeMap<_, _> = missing.collect();
    (!labels.is_empty())
        .then(|| Write::merge(&Kind::NODE, node, &json!({"metadata": {"labels": labels}})).managed_by(FIELD_MANAGER))
}

/// Fills in what the status lacks. What a user wrote there stays, so that a node can be given any size or pressure.
pub fn report(node: &Node, node_pods: u32, address: Option<Ipv4Addr>, now: Time) -> Option<Write> {
    let meta = &node.metadata;
    let status = missing_status(&meta.name, &node.status, node_pods, address, now);
    status.entries().next()?;
    let write = Write::merge(&Kind::NODE, meta, &json!({"status": status}))
        .on("status")
        .managed_by(FIELD_MANAGER)
        .if_unchanged(meta);
    let event = Event::normal(&Kind::NODE, meta, "NodeReady", format!("Node {} status is now: NodeReady", meta.name));
    Some(if node.has_reported() || node.is_ready() { write } else { write.reporting(event.on_host(&meta.name)) })
}

/// A merge patch of the status.
fn missing_status(name: &Name, status: &Status, node_pods: u32, address: Option<Ipv4Addr>, now: Time) -> Value {
    let mut patch = json!({});
    let mut capacity = usual_capacity(node_pods);
    capacity.extend(status.capacity.clone());
    for (field, present) in [("capacity", &status.capacity), ("allocatable", &status.allocatable)] {
        for (resource, amount) in capacity.iter().filter(|(resource, _)| !present.contains_key(*resource)) {
            patch.field(field).set(resource, *amount);
        }
    }
    let mut conditions = status.conditions.clone();
    for (kind, holds, reason, message) in HEALTH {
        if conditions.get(kind).is_none_or(|condition| condition.status == "Unknown") {
            let condition = Condition::new(kind, holds, now).because(reason, message);
            conditions.set(Condition { last_heartbeat_time: Some(now), ..condition });
        }
    }
    if conditions != status.conditions {
        patch.set("conditions", json!(conditions));
    }
    if let Some(address) = address {
        let own = [(INTERNAL_IP, address.to_string().into()), ("Hostname", name.clone())];
        let missing = own.into_iter().filter(|(kind, _)| status.addresses.iter().all(|given| given.r#type != *kind));
        let added = missing.map(|(kind, address)| Address { r#type: kind.into(), address });
        patch.set("addresses", json!(status.addresses.iter().cloned().chain(added).collect::<Vec<_>>()));
    }
    if status.node_info.kubelet_version.is_empty() {
        let info = json!({
            "kubeletVersion": schema::table().kubernetes, "operatingSystem": "linux", "architecture": "amd64",
            "osImage": OS_IMAGE, "containerRuntimeVersion": "muster://simulated",
        });
        patch.set("nodeInfo", info);
    }
    patch
}

fn usual_capacity(node_pods: u32) -> ResourceList {
    let amounts = [
        ("cpu", Quantity::new(32, Format::Decimal)),
        ("memory", Quantity::new(128 << 30, Format::Binary)),
        ("ephemeral-storage", Quantity::new(1 << 40, Format::Binary)),
        ("pods", Quantity::new(node_pods.into(), Format::Decimal)),
    ];
    amounts.into_iter().map(|(name, amount)| (name.into(), amount)).collect()
}

/// Follows a `--node-pods` that differs from the last run's.
pub fn resize(node: &Node, node_pods: u32) -> Option<Write> {
    let pods = json!({"pods": node_pods.to_string()});
    let patch = json!({"status": {"capacity": pods, "allocatable": pods}});
    let differs = node.status.capacity.get("pods").is_some_and(|pods| pods.value() != i64::from(node_pods));
    differs.then(|| Write::merge(&Kind::NODE, &node.metadata, &patch).on("status").managed_by(FIELD_MANAGER))
}

pub fn malformed_annotations(node: &Meta) -> Vec<Event> {
    let complaint = |key| {
        let value = node.annotations.get(key).filter(|value| !matches!(*value, "" | "true" | "false"))?;
        let message = format!("Annotation {key} is ignored: {} is not \"true\" or \"false\"", quote(value));
        Some(Event::warning(&Kind::NODE, node, "InvalidAnnotation", message).on_host(&node.name))
    };
    [DOWN, FAKE].into_iter().filter_map(complaint).collect()
}

pub fn heartbeat_interval(nodes: usize, clock: Clock) -> Duration {
    let affordable = HEARTBEAT_FOR_EACH_NODE.saturating_mul(nodes.try_into().unwrap_or(u32::MAX));
    clock.scaled(HEARTBEAT).max(affordable).clamp(SHORTEST_HEARTBEAT, HEARTBEAT)
}

/// The Lease's duration tells the node lifecycle controller how long a silence to bear.
pub fn renew_lease(node: &Meta, exists: bool, interval: Duration, now: Time) -> Write {
    let seconds = (interval * BEATS_IN_A_LEASE).as_secs_f64().ceil() as u64;
    let owner = json!({"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid});
    let lease = json!({
        "metadata": {"name": node.name, "ownerReferences": [owner]},
        "spec": {"holderIdentity": node.name, "leaseDurationSeconds": seconds, "renewTime": now.to_micro_string()},
    });
    match exists {
        true => Write::merge(&LEASE, &Meta { name: node.name.clone(), namespace: LEASES, ..Meta::default() }, &lease),
        false => Write::create(&LEASE, &LEASES, &lease),
    }
}
