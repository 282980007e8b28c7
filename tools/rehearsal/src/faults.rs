//! What is done to nodes while the change plays.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_model::{Json, Name, Status, Time, Uid, keys::DOWN};
use muster_proto::{CreateRequest, PatchRequest, PatchType, Write, write::Request, write_result::Outcome};
use serde_json::{Value, json};

use crate::{Id, RehearsalCluster, Trouble};

/// As `kubectl drain` waits.
const EVICTION_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub node: Name,
    /// From the change.
    pub at: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// Its kubelet falls silent.
    Lose,
    /// It is cordoned and its Pods are evicted, as their disruption budgets allow.
    Drain {
        /// As in kubectl, a drain does not begin without this if a Pod has an `emptyDir`.
        delete_emptydir_data: bool,
    },
    /// It speaks again, and takes Pods again.
    Restore,
}

pub struct Faults {
    /// The next is last.
    pending: Vec<Fault>,
    draining: BTreeSet<Name>,
    retry_at: Time,
    /// Why a Pod of each of these workloads could not be evicted at the last try.
    pub refusals: BTreeMap<Uid, Trouble>,
    /// The Pods over which a drain did not begin.
    pub refused_drains: Vec<(Id, Trouble)>,
}

impl Faults {
    pub fn new(mut pending: Vec<Fault>) -> Self {
        pending.sort_by_key(|fault| fault.at);
        pending.reverse();
        Self {
            pending,
            draining: BTreeSet::new(),
            retry_at: Time::default(),
            refusals: BTreeMap::new(),
            refused_drains: Vec::new(),
        }
    }

    /// `None` once all are over.
    pub fn next_due(&self, began: Time) -> Option<Time> {
        let retry = (!self.draining.is_empty()).then_some(self.retry_at);
        self.pending.last().map(|fault| began + fault.at).into_iter().chain(retry).min()
    }

    pub fn strike(&mut self, cluster: &mut RehearsalCluster) -> Result<(), Status> {
        let now = cluster.now.since(cluster.census.began);
        while let Some(Fault { kind, node, .. }) = self.pending.pop_if(|fault| fault.at <= now) {
            let (text, patch) = match kind {
                FaultKind::Lose => ("falls silent", json!({"metadata": {"annotations": {DOWN: "true"}}})),
                FaultKind::Drain { .. } => {
                    ("is cordoned, and its drain begins", json!({"spec": {"unschedulable": true}}))
                }
                FaultKind::Restore => {
                    ("is restored", json!({"metadata": {"annotations": {DOWN: null}}, "spec": {"unschedulable": null}}))
                }
            };
            cluster.census.timeline.add(now, &Id::new("Node", "", &node), text);
            cluster.write(vec![patch_node(&node, &patch)])?;
            match kind {
                FaultKind::Lose => continue,
                FaultKind::Drain { delete_emptydir_data } => {
                    let obstacles = obstacles(cluster, &node, delete_emptydir_data);
                    if !obstacles.is_empty() {
                        cluster.census.timeline.add(now, &Id::new("Node", "", &node), "cannot be drained");
                        self.refused_drains.extend(obstacles);
                        continue;
                    }
                    self.draining.insert(node)
                }
                FaultKind::Restore => self.draining.remove(&node),
            };
            self.retry_at = cluster.now;
        }
        if self.draining.is_empty() {
            self.refusals.clear();
        }
        Ok(())
    }

    pub fn is_eviction_due(&self, now: Time) -> bool {
        !self.draining.is_empty() && self.retry_at <= now
    }

    pub fn evict(&mut self, cluster: &mut RehearsalCluster) -> Result<(), Status> {
        self.retry_at = cluster.now + EVICTION_RETRY;
        self.refusals.clear();
        for node in std::mem::take(&mut self.draining) {
            let pods =
                cluster.census.pods.values().filter(|pod| pod.node == node && !pod.is_daemon && pod.counts.pods > 0);
            let pods: BTreeMap<_, _> = pods.map(|pod| (pod.id.clone(), pod.workload.clone())).collect();
            let results = cluster.write(pods.keys().map(eviction).collect())?.results;
            let at = cluster.census.elapsed();
            let id = Id::new("Node", "", &node);
            for ((pod, workload), result) in pods.into_iter().zip(results) {
                let Some(Outcome::Failed(failure)) = result.outcome else { continue };
                let status = Status::from(failure);
                let cause = status.details.as_ref().and_then(|details| details.causes.first());
                let why = cause.map_or(&status.message, |cause| &cause.message);
                cluster.census.timeline.warn(at, &pod, workload.clone(), "EvictionRefused", why);
                let message = format!("{id} cannot be drained of {pod}: {why}");
                let fix = "let the budget allow a disruption, or run more replicas".into();
                self.refusals.insert(workload, Trouble { kind: "DisruptionBudget".into(), message, fix });
                self.draining.insert(node.clone());
            }
            if !self.draining.contains(&node) {
                cluster.census.timeline.add(at, &id, "is drained");
            }
        }
        Ok(())
    }
}

/// The Pods that make `kubectl drain --ignore-daemonsets` give up before it evicts anything.
fn obstacles(cluster: &RehearsalCluster, node: &str, delete_emptydir_data: bool) -> Vec<(Id, Trouble)> {
    let mut obstacles = Vec::new();
    for pod in cluster.census.pods.values().filter(|pod| pod.node == node && !pod.is_daemon) {
        let whole = cluster.get("pods", &pod.id.namespace, &pod.id.name).unwrap_or_default();
        let has_empty_dir = whole["spec"]["volumes"].items().iter().any(|volume| volume["emptyDir"].is_set());
        let (why, fix) = match whole["status"]["phase"].str() {
            "Succeeded" | "Failed" => continue,
            _ if pod.controller.is_none() => (
                "has no controller, so nothing would replace it",
                "run it from a workload, or delete it before the drain",
            ),
            _ if has_empty_dir && !delete_emptydir_data => (
                "would lose the data in its emptyDir",
                "if that data may go, give --delete-emptydir-data, here and to kubectl",
            ),
            _ => continue,
        };
        let message = format!("kubectl refuses to drain node/{node}, because {} {why}", pod.id);
        let subject = cluster.census.tallies.get(&pod.workload).map_or(&pod.id, |tally| &tally.id);
        obstacles.push((subject.clone(), Trouble { kind: "DrainRefused".into(), message, fix: fix.into() }));
    }
    obstacles.sort_by(|(left, _), (right, _)| left.cmp(right));
    obstacles.dedup_by(|(left, _), (right, _)| left == right);
    obstacles
}

fn patch_node(name: &str, patch: &Value) -> Write {
    let request = PatchRequest {
        resource: "nodes".into(),
        name: name.into(),
        r#type: PatchType::Merge.into(),
        json: patch.to_string().into(),
        ..PatchRequest::default()
    };
    Write { request: Some(Request::Patch(request)), ..Write::default() }
}

fn eviction(Id { namespace, name, .. }: &Id) -> Write {
    let body =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name, "namespace": namespace}});
    let request = CreateRequest {
        resource: "pods".into(),
        namespace: namespace.to_string(),
        name: name.to_string(),
        subresource: "eviction".into(),
        json: body.to_string().into(),
        ..CreateRequest::default()
    };
    Write { request: Some(Request::Create(request)), ..Write::default() }
}
