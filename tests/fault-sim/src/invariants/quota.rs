//! No write is admitted that raises use above a quota.

use muster_model::{Json, Quantity, Time};
use serde::Deserialize;
use serde_json::Value;

use super::{Verdict, require};
use crate::mirror::{Mirror, Object, Transition};

pub fn check(change: &Transition, cluster: &Mirror, now: Time) -> Verdict {
    let Some(object) = change.new.as_deref() else { return Ok(()) };
    for quota in cluster.beside(object, "ResourceQuota") {
        for (resource, hard) in quota["spec"]["hard"].entries() {
            let before = change.old.as_deref().map_or(Quantity::ZERO, |old| share(old, resource, now));
            if share(object, resource, now) > before {
                let used = used(quota, resource, cluster, now);
                require(used <= Quantity::of(hard), || {
                    format!("{} took {resource} to {used} of {hard}", object.title())
                })?;
            }
        }
    }
    Ok(())
}

pub fn used(quota: &Value, resource: &str, cluster: &Mirror, now: Time) -> Quantity {
    let objects = cluster.all().filter(|object| object.namespace() == quota.namespace());
    objects.fold(Quantity::ZERO, |sum, object| sum + share(object, resource, now))
}

fn share(object: &Value, resource: &str, now: Time) -> Quantity {
    match (resource, object["kind"].str()) {
        (_, "Pod") if object.is_finished_pod() || is_overdue(object, now) => Quantity::ZERO,
        ("requests.cpu", "Pod") => Quantity::of(&object["spec"]["containers"][0]["resources"]["requests"]["cpu"]),
        ("pods", "Pod")
        | ("persistentvolumeclaims", "PersistentVolumeClaim")
        | ("count/replicasets.apps", "ReplicaSet")
        | ("count/jobs.batch", "Job") => Quantity::of(&"1".into()),
        _ => Quantity::ZERO,
    }
}

/// A Pod that is stuck terminating gives up its share one grace period after it was due to go.
fn is_overdue(pod: &Value, now: Time) -> bool {
    let metadata = &pod["metadata"];
    let is_deleting = pod.is_deleting();
    let due = is_deleting.then(|| Time::deserialize(&metadata["deletionTimestamp"]).unwrap_or_default());
    due.is_some_and(|due| due.plus_seconds(metadata["deletionGracePeriodSeconds"].int()) < now)
}
