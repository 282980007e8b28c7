//! A budget's status, from its Pods and their owners.

use std::{collections::BTreeMap, time::Duration};

use muster_controller::{Clock, Condition, Event, Kind, Plan, Waiting, Write};
use muster_model::{Meta, Name, OwnerRef, Time, quote};
use muster_workload::Pod;

use crate::view::{BUDGET, Budget, Definition, Owner, Spec, Status};

const ALLOWED: &str = "DisruptionAllowed";
/// How long a Pod in `disruptedPods` has to go before it counts as healthy again.
const DELETION_TIMEOUT: Duration = Duration::from_secs(120);

/// `find` is asked for every owner that the status depends on.
pub fn plan<'a>(
    budget: &Budget,
    pods: &[&Pod],
    find: impl FnMut(&OwnerRef) -> Option<&'a Owner>,
    definitions: &[&Definition],
    clock: Clock,
) -> Plan {
    let meta = &budget.metadata;
    let mut status = budget.status.clone();
    let expected =
        if budget.spec.is_relative() { size_of_owners(pods, find, definitions) } else { Ok(pods.len() as i64) };
    let mut events = Vec::new();
    let (condition, event) = match expected {
        Ok(expected) => {
            let disrupted_pods = still_disrupted(budget, pods, clock, &mut events);
            status = Status {
                observed_generation: meta.generation,
                conditions: status.conditions,
                ..count(&budget.spec, pods, disrupted_pods, expected)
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
    let timeouts = status.disrupted_pods.values().flatten().map(|since| clock.deadline(*since, DELETION_TIMEOUT));
    let wake_at = timeouts.filter(|time| !clock.has_reached(*time)).min();
    if status == budget.status {
        return Plan::from(waiting).wake_at(wake_at);
    }
    // An eviction writes the status too, and what it spent must not be handed out again.
    let write = Write::status(&BUDGET, meta, &status).if_unchanged(meta);
    Plan::from(events.into_iter().chain(event).fold(write, Write::reporting)).and(waiting).wake_at(wake_at)
}

/// The entries of `disruptedPods` whose Pods are still expected to go. One that has run out of time gets an Event.
fn still_disrupted(
    budget: &Budget,
    pods: &[&Pod],
    clock: Clock,
    events: &mut Vec<Event>,
) -> BTreeMap<Name, Option<Time>> {
    let mut kept = BTreeMap::new();
    for pod in pods.iter().map(|pod| &pod.metadata).filter(|pod| !pod.is_deleting()) {
        let Some(&since) = budget.status.disrupted_pods.get(&pod.name) else { continue };
        // An evicted Pod can be replaced under its own name, as a StatefulSet's is, before this controller looks.
        if since.is_some_and(|since| since < pod.creation_timestamp) {
            continue;
        }
        let deadline = clock.deadline(since.unwrap_or_default(), DELETION_TIMEOUT);
        if clock.has_reached(deadline) {
            let name = format!("{}/{}", budget.metadata.namespace, budget.metadata.name);
            let message = format!("Pod was expected by PDB {name} to be deleted but it wasn't");
            events.push(Event::warning(&Kind::POD, pod, "NotDeleted", message));
        } else {
            kept.insert(pod.name.clone(), since);
        }
    }
    kept
}

fn count(spec: &Spec, pods: &[&Pod], disrupted_pods: BTreeMap<Name, Option<Time>>, expected: i64) -> Status {
    let (expected_pods, desired_healthy) = match (&spec.max_unavailable, &spec.min_available) {
        (Some(most), _) => (expected, (expected - most.of_rounded_up(expected)).max(0)),
        (None, Some(least)) => (expected, least.of_rounded_up(expected)),
        (None, None) => (0, 0),
    };
    let is_leaving = |pod: &Meta| pod.is_deleting() || disrupted_pods.contains_key(&pod.name);
    let current_healthy = pods.iter().filter(|pod| pod.is_ready() && !is_leaving(&pod.metadata)).count() as i64;
    let disruptions_allowed = if expected_pods > 0 { (current_healthy - desired_healthy).max(0) } else { 0 };
    Status { expected_pods, desired_healthy, current_healthy, disruptions_allowed, disrupted_pods, ..Status::default() }
}

/// The replicas that the Pods' owners ask for. A Deployment stands for all its ReplicaSets.
fn size_of_owners<'a>(
    pods: &[&Pod],
    mut find: impl FnMut(&OwnerRef) -> Option<&'a Owner>,
    definitions: &[&Definition],
) -> Result<i64, String> {
    let mut sizes = BTreeMap::new();
    for (pod, controller) in pods.iter().filter_map(|pod| Some((pod, pod.metadata.controller()?))) {
        let owner =
            find(controller).ok_or_else(|| format!("found no controllers for pod {}", quote(&pod.metadata.name)))?;
        let deployment =
            owner.metadata.controller().filter(|above| controller.kind == "ReplicaSet" && above.kind == "Deployment");
        let owner = deployment.and_then(&mut find).unwrap_or(owner);
        if !sizes.contains_key(&owner.metadata.uid) {
            sizes.insert(&owner.metadata.uid, i64::from(size_of(owner, controller, definitions)?));
        }
    }
    Ok(sizes.values().sum::<i64>().clamp(0, i32::MAX.into()))
}

/// What the owner's scale subresource would give.
fn size_of(owner: &Owner, reference: &OwnerRef, definitions: &[&Definition]) -> Result<i32, String> {
    let unscalable = |resource: &str| format!("{resource} does not implement the scale subresource");
    let Some(definition) = definitions.iter().find(|definition| definition.defines(reference)) else {
        return owner.spec.at(".spec.replicas").ok_or_else(|| unscalable(&resource_of(reference)));
    };
    let path = definition.replicas_path(reference).ok_or_else(|| unscalable(&definition.metadata.name))?;
    let missing = || format!("Internal error occurred: the spec replicas field {} does not exist", quote(path));
    owner.spec.at(path).ok_or_else(missing)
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
        let pod = |&(owner, is_ready): &(&str, bool)| {
            Pod {
            metadata: from_value(json!({"name": "p", "creationTimestamp": Time::from_seconds(-999), "ownerReferences": controlled_by(owner)})).unwrap(),
            ready_since: is_ready.then(Time::default),
            ..Pod::default()
        }
        };
        let pods: Vec<_> = pods.iter().map(pod).collect();
        let find = |wanted: &OwnerRef| owners.iter().find(|owner| owner.metadata.uid == wanted.uid);
        plan(
            &from_value(budget).unwrap(),
            &pods.iter().collect::<Vec<_>>(),
            find,
            &[],
            Clock::at(Time::from_seconds(9)),
        )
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
    fn a_disrupted_pod_is_not_healthy_until_its_time_runs_out() {
        let after = |seconds_ago: i64| {
            let since = Time::from_seconds(9 - seconds_ago);
            let status = json!({"disruptedPods": {"p": since, "gone": since}});
            planned(json!({"spec": {"minAvailable": 0}, "status": status}), &[("", true)])
        };
        let recent = after(5);
        let status = recent.writes[0].body()[0]["value"].take();
        assert_eq!(status["disruptedPods"], json!({"p": Time::from_seconds(4)}));
        assert_eq!((&status["currentHealthy"], recent.wake_at), (&json!(0), Some(Time::from_seconds(124))));

        let overdue = after(120);
        let status = overdue.writes[0].body()[0]["value"].take();
        assert_eq!((&status["disruptedPods"], &status["currentHealthy"]), (&Value::Null, &json!(1)));
        assert_eq!(overdue.writes[0].on_success[0].reason, "NotDeleted");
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
