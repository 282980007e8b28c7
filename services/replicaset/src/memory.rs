//! What the controller remembers of one set. Losing it costs one early try, and nothing else.

use muster_model::Time;
use muster_workload::Streak;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The store's refusal of the last round of writes.
    pub refusal: Option<Refusal>,
    pub streak: Option<Streak>,
    /// Set while the set must wait because its Pods keep being lost.
    pub paused_until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// `FailedCreate` or `FailedDelete`.
    pub reason: &'static str,
    pub message: String,
}
