//! A budget's status, from its Pods and their owners.

use std::collections::BTreeMap;

use muster_controller::{Clock, Condition, Event, Kind, Plan, Waiting, Write};
use muster_model::{Meta, OwnerRef, quote};
use muster_workload::Pod;

use crate::view::{BUDGET, Budget, Owner, Spec, Status};

const ALLOWED: &str = "DisruptionAllowed";

/// `find` is asked for every owner that the status depends on.
pub fn plan<'a>(
    budget: &Budget,
    pods: &[&Pod],
    find: impl FnMut(&OwnerRef) -> Option<&'a Owner>,
    clock: Clock,
) -> Plan {
    let meta = &budget.metadata;
    let mut status = budget.status.clone();
    let expected = if budget.spec.is_relative() { size_of_owners(pods, find) } else { Ok(pods.len() as i64) };
    let (condition, event) = match expected {
        Ok(expected) => {
            status = Status {
                observed_generation: meta.generation,
                conditions: status.conditions,
                ..count(&budget.spec, pods, expected)
            };
            let is_allowed = status.disruptions_allowed > 0;
            let reason = if is_allowed { "SufficientPods" } else { "InsufficientPods" };
            (Condition::new(ALLOWED, is_allowed, clock.now).because(reason, ""), remark(meta, &budget.spec, pods))
        }
        Err(why) => {
            status.disruptions_allowed = 0;
            let message = format!("Failed to calculate the number of expected pods: {why}");
            let event = Event::warning(&BUDGET, meta, "CalculateExpectedPodCountFailed", message);
            (Condition::new(ALLOWED, false, clock.now).because("SyncFailed", why), Some(event))
        }
    };
    let observed_generation = Some(status.observed_generation).filter(|&generation| generation > 0);
    status.conditions.set(Condition { observed_generation, ..condition });
    let waiting = (status.disruptions_allowed == 0 && !pods.is_empty())
        .then_some(Waiting::NoDisruption { healthy: status.current_healthy, needed: status.desired_healthy });
    if status == budget.status {
        return waiting.into();
    }
    // An eviction writes the status too, and what it spent must not be handed out again.
    let write = Write::status(&BUDGET, meta, &status).if_unchanged(meta);
    Plan::from(event.into_iter().fold(write, Write::reporting)).and(waiting)
}

fn count(spec: &Spec, pods: &[&Pod], expected: i64) -> Status {
    let (expected_pods, desired_healthy) = match (&spec.max_unavailable, &spec.min_available) {
        (Some(most), _) => (expected, (expected - most.of_rounded_up(expected)).max(0)),
        (None, Some(least)) => (expected, least.of_rounded_up(expected)),
        (None, None) => (0, 0),
    };
    let current_healthy = pods.iter().filter(|pod| pod.is_ready() && !pod.metadata.is_deleting()).count() as i64;
    let disruptions_allowed = if expected_pods > 0 { (current_healthy - desired_healthy).max(0) } else { 0 };
    Status { expected_pods, desired_healthy, current_healthy, disruptions_allowed, ..Status::default() }
}

/// The replicas that the Pods' owners ask for. A Deployment stands for all its ReplicaSets.
fn size_of_owners<'a>(pods: &[&Pod], mut find: impl FnMut(&OwnerRef) -> Option<&'a Owner>) -> Result<i64, String> {
    let mut sizes = BTreeMap::new();
    for (pod, controller) in pods.iter().filter_map(|pod| Some((pod, pod.metadata.controller()?))) {
        let owner =
            find(controller).ok_or_else(|| format!("found no controllers for pod {}", quote(&pod.metadata.name)))?;
        let deployment =
            owner.metadata.controller().filter(|above| controller.kind == "ReplicaSet" && above.kind == "Deployment");
        let owner = deployment.and_then(&mut find).unwrap_or(owner);
        let replicas = owner
            .spec
            .replicas
            .ok_or_else(|| format!("{} does not implement the scale subresource", resource_of(controller)))?;
        sizes.insert(&owner.metadata.uid, i64::from(replicas));
    }
    Ok(sizes.values().sum::<i64>().clamp(0, i32::MAX.into()))
}

/// As in `daemonsets.apps`.
fn resource_of(owner: &OwnerRef) -> String {
    Kind::named(&owner.api_version, &format!("{}s", owner.kind)).resource.trim_end_matches('.').to_lowercase()
}

fn remark(budget: &Meta, spec: &Spec, pods: &[&Pod]) -> Option<Event> {
    if pods.is_empty() {
        return Some(Event::normal(&BUDGET, budget, "NoPods", "No matching pods found"));
    }
    let unmanaged = pods.iter().find(|pod| spec.is_relative() && pod.metadata.controller().is_none())?;
    let message = format!(
        "Pod {} has no controller, so it adds nothing to the expected Pods; give minAvailable as a number to guard it",
        unmanaged.metadata.name
    );
    Some(Event::warning(&BUDGET, budget, "UnmanagedPods", message))
}

#[cfg(test)]
mod tests {
    use muster_model::Time;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn controlled_by(owner: &str) -> Value {
        let kind = owner.split('-').next();
        json!([{"apiVersion": "apps/v1", "kind": kind, "uid": owner, "controller": !owner.is_empty()}])
    }

    /// Each Pod is its owner and whether it is ready.
    fn planned(budget: Value, pods: &[(&str, bool)]) -> Plan {
        let owner = |uid: &str, above: &str, replicas: Option<i32>| -> Owner {
            from_value(json!({"metadata": {"uid": uid, "ownerReferences": controlled_by(above)}, "spec": {"replicas": replicas}})).unwrap()
        };
        let owners = [
            owner("Deployment", "", Some(5)),
            owner("ReplicaSet-old", "Deployment", Some(4)),
            owner("ReplicaSet-new", "Deployment", Some(2)),
            owner("StatefulSet", "", Some(2)),
            owner("DaemonSet", "", None),
        ];
        let pod = |&(owner, is_ready): &(&str, bool)| Pod {
            metadata: from_value(json!({"name": "p", "ownerReferences": controlled_by(owner)})).unwrap(),
            ready_since: is_ready.then(Time::default),
            ..Pod::default()
        };
        let pods: Vec<_> = pods.iter().map(pod).collect();
        let find = |wanted: &OwnerRef| owners.iter().find(|owner| owner.metadata.uid == wanted.uid);
        plan(&from_value(budget).unwrap(), &pods.iter().collect::<Vec<_>>(), find, Clock::at(Time::from_seconds(9)))
    }

    fn status(spec: &Value, pods: &[(&str, bool)]) -> Value {
        planned(json!({"metadata": {"generation": 1}, "spec": spec}), pods).writes[0].body()[0]["value"].take()
    }

    #[test]
    fn a_budget_counts_expected_desired_healthy_and_allowed() {
        let old = ("ReplicaSet-old", true);
        let new = ("ReplicaSet-new", true);
        let set = ("StatefulSet", true);
        let cases: [(Value, &[_], _); 8] = [
            (json!({"minAvailable": 1}), &[old, old, ("", true), ("", false)], [4, 1, 3, 2]),
            (json!({"minAvailable": 3}), &[old], [1, 3, 1, 0]),
            (json!({"minAvailable": "50%"}), &[old, old, new, new], [5, 3, 4, 1]),
            (json!({"maxUnavailable": "10%"}), &[old, old, old, new, new], [5, 4, 5, 1]),
            (json!({"maxUnavailable": 5}), &[old, set, set], [7, 2, 3, 1]),
            (json!({"maxUnavailable": 9}), &[set], [2, 0, 1, 1]),
            (json!({"maxUnavailable": 1}), &[("", true)], [0, 0, 1, 0]),
            (json!({}), &[old], [0, 0, 1, 0]),
        ];
        for (spec, pods, wanted) in cases {
            let status = status(&spec, pods);
            let fields = ["expectedPods", "desiredHealthy", "currentHealthy", "disruptionsAllowed"];
            assert_eq!(fields.map(|field| status[field].as_i64().unwrap()), wanted, "{spec}");
            assert_eq!(status["conditions"][0]["status"], if wanted[3] > 0 { "True" } else { "False" });
            let again = planned(json!({"metadata": {"generation": 1}, "spec": spec, "status": status}), pods);
            assert_eq!((again.writes, again.waiting.is_some()), (Vec::new(), wanted[3] == 0), "{spec}");
        }
    }

    #[test]
    fn an_owner_without_a_size_allows_no_disruption() {
        let cases = [
            ("DaemonSet", "daemonsets.apps does not implement the scale subresource"),
            ("ReplicaSet-gone", "found no controllers for pod \"p\""),
        ];
        for (owner, wanted) in cases {
            let status = status(&json!({"maxUnavailable": 1}), &[(owner, true)]);
            assert_eq!(
                (&status["disruptionsAllowed"], &status["conditions"][0]["message"]),
                (&json!(0), &json!(wanted))
            );
        }
    }
}
