//! Whether a workload has arrived, by its status. For a rollout this is the rule of `kubectl rollout status`.

use muster_controller::Conditions;
use muster_model::{Json, Meta, Time};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Settled,
    Underway,
    /// Its progress deadline passed at this time, or its Job failed.
    Failed(Time),
}

/// Anything that controls Pods, directly or not.
#[derive(Deserialize)]
pub struct Owner {
    pub kind: muster_model::Name,
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    status: Value,
}

impl Owner {
    /// How many Pods it keeps available, unless its Pods run to an end.
    pub fn replicas(&self) -> Option<i64> {
        match self.kind.as_str() {
            "Job" | "CronJob" => None,
            "DaemonSet" => Some(self.status["desiredNumberScheduled"].int()),
            _ => Some(self.spec["replicas"].int()),
        }
    }

    /// How many Pods it takes to do what it asks.
    pub fn pods_wanted(&self) -> i64 {
        self.replicas().unwrap_or(self.spec["completions"].int().max(self.spec["parallelism"].int()))
    }

    pub fn standing(&self) -> Standing {
        let conditions = Conditions::deserialize(&self.status["conditions"]).unwrap_or_default();
        let is_done = match self.kind.as_str() {
            "CronJob" => true,
            "Job" => conditions.is_true("Complete") || self.spec["suspend"].is_true(),
            _ => self.status["observedGeneration"].int() >= self.metadata.generation && self.has_rolled_out(),
        };
        let timed_out = conditions.get("Progressing").filter(|it| it.reason == "ProgressDeadlineExceeded");
        match timed_out.or(conditions.get("Failed").filter(|it| it.is_true())) {
            _ if is_done => Standing::Settled,
            Some(failure) => Standing::Failed(failure.last_transition_time.unwrap_or_default()),
            None => Standing::Underway,
        }
    }

    fn has_rolled_out(&self) -> bool {
        let (wanted, count) = (self.replicas().unwrap_or(0), |name: &str| self.status[name].int());
        let strategy = &self.spec["updateStrategy"];
        let held_back =
            if strategy["type"] == "OnDelete" { wanted } else { strategy["rollingUpdate"]["partition"].int() };
        let (present, available, updated) = match self.kind.as_str() {
            "DaemonSet" => (wanted, count("numberAvailable"), count("updatedNumberScheduled")),
            "Deployment" | "StatefulSet" => (count("replicas"), count("availableReplicas"), count("updatedReplicas")),
            _ => (count("replicas"), count("availableReplicas"), wanted),
        };
        present == wanted && available >= wanted && updated >= wanted - held_back
    }
}
