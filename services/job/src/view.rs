use muster_controller::{Condition, Conditions, Kind};
use muster_model::{Meta, Name, Time, Uid, selector::Selector};
use muster_workload::{Owner, Template};
use serde::{Deserialize, Serialize};

use crate::{
    indexes::Indexes,
    pod::TRACKING,
    policy::{FailurePolicy, SuccessPolicy},
};

pub const COMPLETE: &str = "Complete";
pub const FAILED: &str = "Failed";
/// These two settle the outcome while Pods are still being stopped and counted.
pub const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";
pub const FAILURE_TARGET: &str = "FailureTarget";

#[derive(Deserialize)]
pub struct Job {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
muster_controller::view!(Job);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub parallelism: usize,
    /// Without it, the first success ends the Job.
    pub completions: Option<usize>,
    completion_mode: Name,
    pub active_deadline_seconds: Option<i64>,
    pub backoff_limit: usize,
    pub backoff_limit_per_index: Option<u32>,
    pub max_failed_indexes: Option<usize>,
    pub pod_failure_policy: Option<FailurePolicy>,
    pub success_policy: SuccessPolicy,
    pod_replacement_policy: Name,
    pub suspend: bool,
    pub ttl_seconds_after_finished: Option<i32>,
    managed_by: Option<Name>,
    selector: Selector,
    pub template: Template,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub conditions: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,
    pub active: usize,
    pub ready: Option<usize>,
    pub terminating: Option<usize>,
    pub succeeded: usize,
    pub failed: usize,
    pub completed_indexes: Indexes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_indexes: Option<Indexes>,
    #[serde(rename = "uncountedTerminatedPods")]
    pub uncounted: Uncounted,
}

/// Pods that have ended and will be in `succeeded` or `failed` once their finalizer is gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uncounted {
    pub succeeded: Vec<Uid>,
    pub failed: Vec<Uid>,
}

impl Job {
    pub fn is_indexed(&self) -> bool {
        self.spec.completion_mode == "Indexed"
    }

    /// Whether `managedBy` leaves it to another controller.
    pub fn is_foreign(&self) -> bool {
        self.spec.managed_by.as_ref().is_some_and(|manager| manager != "kubernetes.io/job-controller")
    }

    /// Whether a Pod that is being deleted keeps its place until it has really ended.
    pub fn waits_for_termination(&self) -> bool {
        self.spec.pod_replacement_policy == "Failed" || self.spec.pod_failure_policy.is_some()
    }

    /// The condition that finished it.
    pub fn ending(&self) -> Option<&Condition> {
        self.first_true([COMPLETE, FAILED])
    }

    /// The condition that settled how it will finish.
    pub fn outcome(&self) -> Option<&Condition> {
        self.first_true([SUCCESS_CRITERIA_MET, FAILURE_TARGET])
    }

    fn first_true(&self, kinds: [&str; 2]) -> Option<&Condition> {
        kinds.into_iter().filter_map(|kind| self.status.conditions.get(kind)).find(|condition| condition.is_true())
    }
}

impl Owner for Job {
    const KIND: Kind = Kind::new("batch/v1", "Job", "jobs.batch");
    const FINALIZER: Option<&'static str> = Some(TRACKING);

    fn selector(&self) -> &Selector {
        &self.spec.selector
    }
}
