//! Whether a node takes a Pod that was bound to it.

use muster_controller::Defect;
use muster_model::{Name, quote};
use muster_placement::{Effect, Room};
use muster_pod_behaviour::Behaviour;

use super::view::Pod;
use crate::node::Node;

const OS_LABEL: &str = "kubernetes.io/os";
/// Those that every kubelet allows, because they cannot affect another Pod.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub reason: String,
    pub message: String,
}

pub fn sysctl_defect(pod: &Pod, behaviour: &Behaviour) -> Option<Defect> {
    // A name may have slashes in the place of its dots.
    let mut names = pod.spec.sysctls.iter().map(|name| name.replace('/', "."));
    let forbidden = names.find(|name| !SAFE_SYSCTLS.contains(&name.as_str()) && !behaviour.allows_sysctl(name))?;
    let message = format!("forbidden sysctl: {} not allowlisted", quote(&forbidden));
    Some(Defect { container: Name::default(), field: "securityContext.sysctls", message })
}

fn wrong_system(pod: &Pod, node: &Node) -> Option<Refusal> {
    let system = node.metadata.labels.get(OS_LABEL).unwrap_or("linux");
    let (reason, why) = if pod.metadata.labels.get(OS_LABEL).is_some_and(|wanted| wanted != system) {
        ("PodOSSelectorNodeLabelDoesNotMatch", "the `kubernetes.io/os` label doesn't match node label")
    } else if !pod.spec.system.is_empty() && pod.spec.system != system {
        ("PodOSNotSupported", "the OS field doesn't match node OS")
    } else {
        return None;
    };
    Some(Refusal { reason: reason.into(), message: format!("Failed to admit pod as {why}") })
}

pub fn refusal(pod: &Pod, behaviour: &Behaviour, node: &Node, room: &Room) -> Option<Refusal> {
    if let Some(Defect { message, .. }) = sysctl_defect(pod, behaviour) {
        return Some(Refusal { reason: "SysctlForbidden".into(), message });
    }
    if let Some(refusal) = wrong_system(pod, node) {
        return Some(refusal);
    }
    if let Some(short) = room.shortages(&pod.spec.demand).next() {
        return Some(Refusal {
            reason: format!("OutOf{}", short.resource),
            message: format!(
                "Node didn't have enough resource: {}, requested: {}, used: {}, capacity: {}",
                short.resource, short.requested, short.used, short.capacity
            ),
        });
    }
    let wishes = &pod.spec.wishes;
    let labels = &node.metadata.labels;
    let is_selected = labels.include(&wishes.node_selector)
        && wishes.required_nodes.as_ref().is_none_or(|nodes| nodes.matches(&node.metadata.name, labels));
    let mut evicting = node.spec.taints.iter().filter(|taint| taint.effect == Effect::NoExecute);
    let (reason, why) = if !is_selected {
        ("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
    } else if !room.has_ports_for(&pod.spec.demand) {
        ("NodePorts", "node(s) didn't have free ports for the requested pod ports")
    } else if !evicting.all(|taint| taint.is_tolerated_by(&wishes.tolerations)) {
        ("TaintToleration", "node(s) had taints that the pod didn't tolerate")
    } else {
        return None;
    };
    Some(Refusal { reason: reason.into(), message: format!("Predicate {reason} failed: {why}") })
}
