use std::time::Duration;

use muster_controller::{Clock, Kind, Plan, Write};
use muster_model::{Meta, Time};

use crate::view::{Pod, disruption};

/// How long a node may be missing, in case it is being made again.
const QUARANTINE: Duration = Duration::from_secs(40);
const LEAST_QUARANTINE: Duration = Duration::from_secs(1);
/// The most Pods that one plan deletes. Their going brings the next plan.
const BURST: usize = 500;

/// Whether only its finalizers keep a Pod.
pub fn is_dealt_with(pod: &Pod) -> bool {
    pod.status.is_finished && pod.metadata.deletion_grace_period_seconds == Some(0)
}

pub fn orphans<'a>(pods: impl Iterator<Item = &'a Pod>, missing_since: Time, clock: Clock) -> Plan {
    let due = missing_since + clock.scaled(QUARANTINE).max(LEAST_QUARANTINE);
    if !clock.has_reached(due) {
        return Plan::default().wake_at(due);
    }
    let cause = disruption("DeletionByPodGC", "PodGC: node no longer exists", clock.now);
    pods.filter(|pod| !is_dealt_with(pod)).take(BURST).map(|pod| pod.remove_by_force(Some(cause.clone()))).collect()
}

pub fn surplus<'a>(oldest_first: impl Iterator<Item = &'a Meta>, count: usize, kept: usize) -> Plan {
    oldest_first.take(count.saturating_sub(kept).min(BURST)).map(|pod| Write::delete_now(&Kind::POD, pod)).collect()
}
