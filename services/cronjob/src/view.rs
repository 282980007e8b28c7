use muster_controller::{Conditions, Kind};
use muster_model::{Meta, Name, Time, Uid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CronJob {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub schedule: String,
    pub time_zone: Option<Name>,
    pub starting_deadline_seconds: Option<i64>,
    pub concurrency_policy: Concurrency,
    pub suspend: bool,
    pub job_template: Value,
    pub successful_jobs_history_limit: Option<usize>,
    pub failed_jobs_history_limit: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Concurrency {
    #[default]
    Allow,
    Forbid,
    Replace,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub active: Vec<JobRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_schedule_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_successful_time: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobRef {
    pub api_version: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    /// These two are filled in by the plan after the one that makes the Job.
    pub uid: Uid,
    pub resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Job {
    pub metadata: Meta,
    pub status: JobStatus,
}
muster_controller::view!(CronJob, Job);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    pub start_time: Option<Time>,
    pub completion_time: Option<Time>,
    conditions: Conditions,
}

impl CronJob {
    pub const KIND: Kind = Kind::new("batch/v1", "CronJob", "cronjobs.batch");
}

impl Job {
    pub const KIND: Kind = Kind::new("batch/v1", "Job", "jobs.batch");
    pub const COMPLETE: &str = "Complete";
    pub const FAILED: &str = "Failed";

    pub fn ending(&self) -> Option<&'static str> {
        [Self::COMPLETE, Self::FAILED].into_iter().find(|ending| self.status.conditions.is_true(ending))
    }
}
