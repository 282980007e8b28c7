use muster_controller::{Clock, Condition};
use muster_workload::Pod;

use crate::{
    memory::Memory,
    view::{ReplicaSet, Status},
};

const REPLICA_FAILURE: &str = "ReplicaFailure";

pub fn status_of<F>(set: &ReplicaSet<F>, active: &[&Pod], memory: &Memory, clock: Clock) -> Status {
    // In one pass, because the Pods of a large set do not fit the processor's cache.
    let mut fully_labeled_replicas = 0;
    let mut ready_replicas = 0;
    let mut available_replicas = 0;
    for pod in active {
        fully_labeled_replicas += usize::from(pod.metadata.labels.include(&set.spec.template.labels));
        ready_replicas += usize::from(pod.is_ready());
        available_replicas += usize::from(pod.is_available(set.spec.min_ready_seconds, clock));
    }
    let refusal = memory.refusal.as_ref().filter(|_| active.len() != set.spec.replicas);
    let streak = memory.streak.as_ref().filter(|streak| streak.is_lasting() && ready_replicas < set.spec.replicas);
    let failure =
        refusal.map(|refusal| (refusal.reason, &refusal.message)).or(streak.map(|streak| ("PodsFailing", &streak.why)));

    let mut conditions = set.status.conditions.clone();
    match failure {
        None => conditions.remove(REPLICA_FAILURE),
        // Each message names another Pod, so the first stays: rewriting it would wake the controller again.
        Some((reason, _)) if conditions.get(REPLICA_FAILURE).is_some_and(|told| told.reason == reason) => {}
        Some((reason, message)) => {
            conditions.set(Condition::new(REPLICA_FAILURE, true, clock.now).because(reason, message))
        }
    }
    Status {
        replicas: active.len(),
        fully_labeled_replicas,
        ready_replicas,
        available_replicas,
        observed_generation: set.metadata.generation,
        conditions,
    }
}
