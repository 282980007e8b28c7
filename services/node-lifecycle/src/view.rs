//! Nodes and Pods, as far as their lifecycle goes.

use muster_controller::{Condition, Conditions, Kind, Write};
use muster_model::{Meta, Name, Time};
use muster_placement::{Effect, Taint, Toleration};
use muster_workload::Phase;
use serde::Deserialize;
use serde_json::json;

pub const READY: &str = "Ready";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub conditions: Conditions,
}

impl Node {
    pub fn readiness(&self) -> Option<&Condition> {
        self.status.conditions.get(READY)
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.is_true(READY)
    }

    /// False for a node that has yet to report.
    pub fn is_unready(&self) -> bool {
        self.readiness().is_some_and(|ready| !ready.is_true())
    }

    pub fn evicting_taints(&self) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| taint.effect == Effect::NoExecute)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: PodSpec,
    pub status: PodStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Name,
    pub tolerations: Box<[Toleration]>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(from = "StoredStatus")]
pub struct PodStatus {
    pub is_finished: bool,
    pub is_ready: bool,
    pub scheduled_at: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredStatus {
    phase: Phase,
    conditions: Conditions,
}

impl From<StoredStatus> for PodStatus {
    fn from(StoredStatus { phase, conditions }: StoredStatus) -> Self {
        Self {
            is_finished: matches!(phase, Phase::Succeeded | Phase::Failed),
            is_ready: conditions.is_true(READY),
            scheduled_at: conditions.get("PodScheduled").and_then(|scheduled| scheduled.last_transition_time),
        }
    }
}

muster_controller::view!(Node, Pod);

impl Pod {
    pub fn set_condition(&self, condition: &Condition) -> Write {
        Write::strategic(&Kind::POD, &self.metadata, &json!({"status": {"conditions": [condition]}})).on("status")
    }

    /// Ends a Pod for which no node will. Its owner learns from the phase that it no longer runs.
    pub fn remove_by_force(&self, cause: Option<Condition>) -> Vec<Write> {
        let meta = &self.metadata;
        let patch = match cause {
            Some(condition) => json!({"status": {"phase": Phase::Failed, "conditions": [condition]}}),
            None => json!({"status": {"phase": Phase::Failed}}),
        };
        let failure = (!self.status.is_finished)
            .then(|| Write::strategic(&Kind::POD, meta, &patch).on("status").if_unchanged(meta));
        let removal = (meta.deletion_grace_period_seconds != Some(0))
            .then(|| Write { after_previous: failure.is_some(), ..Write::delete_now(&Kind::POD, meta) });
        failure.into_iter().chain(removal).collect()
    }
}

pub fn disruption(reason: &str, message: &str, now: Time) -> Condition {
    Condition::new("DisruptionTarget", true, now).because(reason, message)
}
