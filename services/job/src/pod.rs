//! A Pod as a Job sees it.

use muster_controller::Conditions;
pub use muster_model::keys::TRACKING;
use muster_model::{Meta, Name, Time};
use muster_workload::{Dependent, Phase};
use serde::Deserialize;

use crate::view::Job;

pub const INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub const INDEX_FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
pub const INDEX_IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
muster_controller::view!(Pod);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub node_name: Name,
    pub restart_policy: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    pub conditions: Conditions,
    container_statuses: Vec<Container>,
    init_container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Name,
    restart_count: i32,
    pub state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub terminated: Option<Exit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exit {
    pub exit_code: i32,
    finished_at: Option<Time>,
}

impl Pod {
    pub fn is_tracked(&self) -> bool {
        self.metadata.has_finalizer(TRACKING)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase, Phase::Succeeded | Phase::Failed)
    }

    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.metadata.is_deleting()
    }

    pub fn is_terminating(&self) -> bool {
        !self.is_finished() && self.metadata.is_deleting()
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.is_true("Ready")
    }

    pub fn has_succeeded(&self) -> bool {
        self.status.phase == Phase::Succeeded
    }

    pub fn has_failed(&self, job: &Job) -> bool {
        self.status.phase == Phase::Failed || (self.is_terminating() && !job.waits_for_termination())
    }

    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.status.container_statuses.iter().chain(&self.status.init_container_statuses)
    }

    pub fn restarts(&self) -> usize {
        self.containers().map(|container| usize::try_from(container.restart_count).unwrap_or(0)).sum()
    }

    /// Its completion index, if it has one that the Job still wants.
    pub fn index(&self, job: &Job) -> Option<usize> {
        let index = self.metadata.annotations.get(INDEX)?.parse().ok()?;
        (job.is_indexed() && index < job.spec.completions?).then_some(index)
    }

    /// How often its index had failed before it: the failures that counted, and those that were ignored.
    pub fn earlier_failures(&self) -> (u32, u32) {
        let count = |key| self.metadata.annotations.get(key).and_then(|count| count.parse().ok()).unwrap_or(0);
        (count(INDEX_FAILURES), count(INDEX_IGNORED_FAILURES))
    }

    /// The best evidence of when it ended.
    pub fn ended_at(&self) -> Time {
        let meta = &self.metadata;
        let exits = self.containers().filter_map(|container| container.state.terminated.as_ref()?.finished_at);
        let grace = meta.deletion_grace_period_seconds.unwrap_or(0);
        let deleted = meta.deletion_timestamp.map(|time| time.plus_seconds(grace.saturating_neg()));
        let unready = || self.status.conditions.get("Ready").filter(|ready| !ready.is_true())?.last_transition_time;
        exits.max().filter(|_| self.is_finished()).or(deleted).or_else(unready).unwrap_or(meta.creation_timestamp)
    }
}

/// A Job counts its tracked Pods however they end, and backs off from their failures by its own rules.
/// So a Pod is lost only if it slips out of that count.
impl Dependent for Pod {
    fn fills_place(&self) -> bool {
        self.is_tracked()
    }

    fn ends_normally(&self, _: Option<&Self>) -> bool {
        !self.is_active()
    }
}
