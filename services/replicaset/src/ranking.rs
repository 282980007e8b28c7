//! Which Pods a scale-down takes.

use std::{cmp::Reverse, collections::BTreeMap};

use muster_model::{Meta, Name, Time};
use muster_workload::Pod;

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const SCALE_DOWN: &str = "muster.sim/scale-down";

/// The `count` Pods that are missed least. `related` are the active Pods of the set and of its siblings.
pub fn least_useful<'a, 'b>(
    set: &Meta,
    pods: &[&'a Pod],
    related: impl Iterator<Item = &'b Pod>,
    count: usize,
    now: Time,
) -> Vec<&'a Pod> {
    let mut ranked = pods.to_vec();
    if count >= pods.len() {
        return ranked;
    }
    let health = |pod: &Pod| (!pod.node.is_empty(), pod.phase, pod.is_ready(), deletion_cost(pod));
    if set.annotations.get(SCALE_DOWN) == Some("oldest-first") {
        // Timestamps have whole seconds, and of two untouched Pods the older has the lower revision.
        ranked.sort_by_cached_key(|pod| (health(pod), pod.metadata.creation_timestamp, pod.metadata.revision));
    } else {
        let mut crowding = BTreeMap::<&Name, usize>::new();
        related.for_each(|pod| *crowding.entry(&pod.node).or_default() += 1);
        ranked.sort_by_cached_key(|pod| {
            (
                health(pod),
                Reverse(crowding.get(&pod.node).copied()),
                pod.ready_since.map(|since| age_class(since, now)),
                Reverse(pod.restarts),
                age_class(pod.metadata.creation_timestamp, now),
                pod.metadata.uid.clone(),
            )
        });
    }
    ranked.truncate(count);
    ranked
}

fn deletion_cost(pod: &Pod) -> i32 {
    pod.metadata.annotations.get(DELETION_COST).and_then(|cost| cost.parse().ok()).unwrap_or(0)
}

/// Ages within one power of two count as equal, so that a scale-down does not simply undo the last scale-up.
fn age_class(since: Time, now: Time) -> Option<u32> {
    now.since(since).as_nanos().checked_ilog2()
}
