//! No step of a rolling update takes the ReplicaSets further outside its bounds than the state that it read.

use muster_model::{IntOrString, Json};
use serde::Deserialize;
use serde_json::Value;

use super::{Verdict, require};
use crate::{
    mirror::{Mirror, Object, Transition},
    store::Call,
};

const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";

/// Holds what the Deployment controller knew against all the sizes that its batch has set so far.
pub fn check(call: &Call, change: &Transition) -> Verdict {
    let [old_size, new_size] = [&change.old, &change.new].map(|state| state.as_deref().map(size));
    let is_resize = change.latest()["kind"] == "ReplicaSet" && new_size.is_some() && old_size != new_size;
    let Some(read) = call.read.as_ref().filter(|_| is_resize) else { return Ok(()) };
    let mut changes = call.changes.borrow_mut();
    changes.push(change.clone());
    let rolling = read
        .of_kind("Deployment")
        .filter(|found| found["spec"]["strategy"]["type"] == "RollingUpdate" && !found["spec"]["paused"].is_true());
    rolling.into_iter().try_for_each(|deployment| check_one(deployment, read, &changes))
}

fn size(set: &Value) -> i64 {
    set["spec"]["replicas"].int()
}

fn check_one(deployment: &Value, read: &Mirror, changes: &[Transition]) -> Verdict {
    let replicas = deployment["spec"]["replicas"].int();
    let sets: Vec<_> = read.controlled_by(deployment, "ReplicaSet").collect();
    if sets.iter().any(|set| size(set) > 0 && set["metadata"]["annotations"][DESIRED].str().parse() != Ok(replicas)) {
        // It is being scaled, which may pass the bounds.
        return Ok(());
    }
    let written = |set: &Value| {
        changes.iter().rev().filter_map(|change| change.new.as_deref()).find(|new| new.uid() == set.uid()).map(size)
    };
    let is_created =
        |change: &&Transition| change.old.is_none() && change.latest().controller() == Some(deployment.uid());
    let created: i64 = changes.iter().filter(is_created).map(|change| size(change.latest())).sum();
    let tally = |size_of: &dyn Fn(&Value) -> i64| {
        let available = sets.iter().map(|set| size_of(set).min(set["status"]["availableReplicas"].int()));
        (sets.iter().map(|set| size_of(set)).sum::<i64>(), available.sum::<i64>())
    };
    let (total_read, available_read) = tally(&size);
    let (total, available) = tally(&|set| written(set).unwrap_or(size(set)));

    let bound = |name: &str| {
        IntOrString::deserialize(&deployment["spec"]["strategy"]["rollingUpdate"][name]).unwrap_or_default()
    };
    let surge = bound("maxSurge").of_rounded_up(replicas);
    let unavailable = bound("maxUnavailable").of_rounded_down(replicas);
    let least = replicas - if surge == 0 { unavailable.max(1) } else { unavailable };
    let title = deployment.title();
    require(total + created <= total_read.max(replicas + surge), || {
        format!("{title} surged to {} Pods", total + created)
    })?;
    require(available >= available_read.min(least), || format!("{title} cut its available Pods to {available}"))
}
