//! What the controller remembers of one set. Losing it costs one early try, and nothing else.

use muster_workload::Streak;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The store's refusal of the last round of writes.
    pub refusal: Option<Refusal>,
    pub streak: Option<Streak>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// `FailedCreate` or `FailedDelete`.
    pub reason: &'static str,
    pub message: String,
}
