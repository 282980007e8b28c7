use std::time::Duration;

use muster_controller::{Clock, Condition, Event, Kind, Plan, Write};
use muster_model::{Meta, Name, Time, time::seconds};
use muster_placement::{Effect, Taint};
use serde::Deserialize;
use serde_json::json;

use crate::view::{Node, READY};

pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases.coordination.k8s.io");

const GRACE: Duration = Duration::from_secs(50);
const GRACE_OF_A_NEW_NODE: Duration = Duration::from_secs(60);
const LEAST_GRACE: Duration = Duration::from_secs(1);
/// A kubelet registers all its nodes before it makes their Leases, which no `--speed` hastens.
const REGISTERING_A_NODE: Duration = Duration::from_millis(10);

const PREFIX: &str = "node.kubernetes.io/";
const UNSCHEDULABLE: &str = "unschedulable";
/// A condition, the status that taints a node, and the taint.
const TAINTS: [(&str, &str, &str); 6] = [
    (READY, "False", "not-ready"),
    (READY, "Unknown", "unreachable"),
    ("MemoryPressure", "True", "memory-pressure"),
    ("DiskPressure", "True", "disk-pressure"),
    ("PIDPressure", "True", "pid-pressure"),
    ("NetworkUnavailable", "True", "network-unavailable"),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Lease {
    pub metadata: Meta,
    pub spec: LeaseSpec,
}
muster_controller::view!(Lease);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    pub renew_time: Name,
    pub lease_duration_seconds: i32,
}

pub fn registration(node: &Node) -> Event {
    let name = &node.metadata.name;
    let message = format!("Node {name} event: Registered Node {name} in Controller");
    Event::normal(&Kind::NODE, &node.metadata, "RegisteredNode", message)
}

/// How long a node may be silent. At any speed, it has the whole duration of its Lease.
pub fn grace(node: &Node, lease: Option<&Lease>, fleet: usize, clock: Clock) -> Duration {
    let usual = if node.readiness().is_some() { GRACE } else { GRACE_OF_A_NEW_NODE };
    let needed = match lease {
        Some(lease) => seconds(lease.spec.lease_duration_seconds),
        None => REGISTERING_A_NODE.saturating_mul(fleet.try_into().unwrap_or(u32::MAX)).min(usual),
    };
    clock.scaled(usual).max(needed).max(LEAST_GRACE)
}

/// `None` if the node's status says so already.
pub fn declare_silent(node: &Node, lease: Option<&Lease>, now: Time) -> Option<Plan> {
    let meta = &node.metadata;
    let mut conditions = node.status.conditions.clone();
    for kind in [READY, "MemoryPressure", "DiskPressure", "PIDPressure"] {
        let unknown = Condition { status: "Unknown".into(), ..Condition::new(kind, false, now) };
        conditions.set(match node.status.conditions.get(kind) {
            Some(old) if old.status == unknown.status => continue,
            Some(old) => Condition { last_heartbeat_time: old.last_heartbeat_time, ..unknown }
                .because("NodeStatusUnknown", "Kubelet stopped posting node status."),
            None => Condition { last_heartbeat_time: Some(meta.creation_timestamp), ..unknown }
                .because("NodeStatusNeverUpdated", "Kubelet never posted node status."),
        });
    }
    if conditions == node.status.conditions {
        return None;
    }
    let mut verdict = Write::merge(&Kind::NODE, meta, &json!({"status": {"conditions": conditions}})).on("status");
    if node.is_ready() {
        let message = format!("Node {} status is now: NodeNotReady", meta.name);
        verdict = verdict.reporting(Event::normal(&Kind::NODE, meta, "NodeNotReady", message));
    }
    // An empty patch that fails if a heartbeat was only held up in a busy store.
    let last_look = lease.map(|lease| Write::merge(&LEASE, &lease.metadata, &json!({})).if_unchanged(&lease.metadata));
    Some(Plan::from(last_look).and(verdict.if_unchanged(meta).after_previous()))
}

/// When no node at all is ready, Pods have nowhere to go and the fault is likely elsewhere, so none is evicted.
pub fn taints(node: &Node, is_any_node_ready: bool, now: Time) -> Option<Write> {
    let mut wanted = Vec::new();
    for (kind, status, name) in TAINTS {
        if node.status.conditions.get(kind).is_some_and(|condition| condition.status == status) {
            wanted.push((name, Effect::NoSchedule));
            wanted.extend((kind == READY && is_any_node_ready).then_some((name, Effect::NoExecute)));
        }
    }
    wanted.extend(node.spec.unschedulable.then_some((UNSCHEDULABLE, Effect::NoSchedule)));

    let is = |taint: &Taint, (name, effect): (&str, Effect)| {
        taint.effect == effect && taint.key.strip_prefix(PREFIX) == Some(name)
    };
    let is_ours = |taint: &Taint| {
        is(taint, (UNSCHEDULABLE, Effect::NoSchedule))
            || TAINTS.iter().any(|&(kind, _, name)| {
                is(taint, (name, Effect::NoSchedule)) || (kind == READY && is(taint, (name, Effect::NoExecute)))
            })
    };
    let mut taints = node.spec.taints.clone();
    taints.retain(|taint| !is_ours(taint) || wanted.iter().any(|&one| is(taint, one)));
    for (name, effect) in wanted {
        if !taints.iter().any(|taint| is(taint, (name, effect))) {
            taints.push(Taint { time_added: Some(now), ..Taint::new(&format!("{PREFIX}{name}"), effect) });
        }
    }
    let meta = &node.metadata;
    (taints != node.spec.taints)
        .then(|| Write::merge(&Kind::NODE, meta, &json!({"spec": {"taints": taints}})).if_unchanged(meta))
}
