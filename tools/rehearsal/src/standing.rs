//! Whether a workload has arrived, by its status. For a rollout this is the rule of `kubectl rollout status`.

use muster_catalog::{History, PodCounts, Runs, WorkloadKind};
use muster_controller::Conditions;
use muster_model::{IntOrString, Json, Meta, Time};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Settled,
    Underway,
    /// Its progress deadline passed at this time, or its Job failed.
    Failed(Time),
}

/// How many of its Pods a workload's own strategy lets a rollout take away.
#[derive(Clone, Debug, Default)]
pub enum MaxUnavailable {
    /// It has no rollouts.
    #[default]
    Nothing,
    All,
    RoundedUp(IntOrString),
    RoundedDown {
        unavailable: IntOrString,
        surge: IntOrString,
    },
}

impl MaxUnavailable {
    pub fn of(&self, replicas: i64) -> i64 {
        match self {
            Self::Nothing => 0,
            Self::All => replicas,
            Self::RoundedUp(unavailable) => unavailable.of_rounded_up(replicas),
            // A Deployment that may neither surge nor lose a Pod could not roll at all, so it may lose one.
            Self::RoundedDown { unavailable, surge } => {
                unavailable.of_rounded_down(replicas).max(i64::from(surge.of_rounded_up(replicas) == 0))
            }
        }
    }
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
    fn workload(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::named(&self.kind)
    }

    fn pod_counts(&self) -> Option<PodCounts> {
        self.workload()?.pod_counts(&self.spec, &self.status)
    }

    /// How many Pods it keeps available, unless its Pods run to an end.
    pub fn replicas(&self) -> Option<i64> {
        self.pod_counts().map(|counts| counts.wanted)
    }

    /// How many Pods it takes to do what it asks.
    pub fn pods_wanted(&self) -> i64 {
        self.replicas().unwrap_or(self.spec["completions"].int().max(self.spec["parallelism"].int()))
    }

    pub fn max_unavailable(&self) -> MaxUnavailable {
        let amount = |value: &Value| IntOrString::deserialize(value).ok();
        match self.workload().and_then(|kind| kind.history) {
            None => MaxUnavailable::Nothing,
            Some(History::ControllerRevisions) => {
                let given = amount(&self.spec["updateStrategy"]["rollingUpdate"]["maxUnavailable"]);
                MaxUnavailable::RoundedUp(given.unwrap_or(IntOrString::Int(1)))
            }
            Some(History::ReplicaSets) => {
                let rolling = &self.spec["strategy"]["rollingUpdate"];
                match amount(&rolling["maxUnavailable"]).zip(amount(&rolling["maxSurge"])) {
                    Some((unavailable, surge)) => MaxUnavailable::RoundedDown { unavailable, surge },
                    None => MaxUnavailable::All,
                }
            }
        }
    }

    pub fn standing(&self) -> Standing {
        let conditions = Conditions::deserialize(&self.status["conditions"]).unwrap_or_default();
        let is_done = match self.workload().map(|kind| kind.runs) {
            Some(Runs::OnSchedule) => true,
            Some(Runs::ToCompletion) => conditions.is_true("Complete") || self.spec["suspend"].is_true(),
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
        let Some((kind, counts)) = self.workload().zip(self.pod_counts()) else { return false };
        let PodCounts { wanted, present, available, updated, .. } = counts;
        let strategy = &self.spec["updateStrategy"];
        let held_back =
            if strategy["type"] == "OnDelete" { wanted } else { strategy["rollingUpdate"]["partition"].int() };
        // A DaemonSet counts nodes and not Pods, so its status cannot show a surplus.
        let has_right_count = kind.runs == Runs::OnEachNode || present == wanted;
        let is_updated = kind.history.is_none() || updated >= wanted - held_back;
        has_right_count && available >= wanted && is_updated
    }
}
