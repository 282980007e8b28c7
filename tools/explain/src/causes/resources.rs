//! How a new Pod's requests and limits meet the defaults of its namespace.

use muster_model::{Json, Quantity};
use serde_json::Value;

use crate::{Object, Snapshot};

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["spec"]["containers"].items().iter().chain(pod["spec"]["initContainers"].items())
}

/// The items of a LimitRange that give defaults to containers.
fn container_items(range: &Object) -> Vec<Value> {
    range.value()["spec"]["limits"].items().iter().filter(|item| item["type"] == "Container").cloned().collect()
}

/// Whether the quota counts a request or limit that some container neither sets nor gets by default.
pub(super) fn omits_what_is_counted(snapshot: &Snapshot, pod: &Value, quota: &Object) -> bool {
    let items: Vec<_> = snapshot.in_namespace("LimitRange", &quota.meta.namespace).flat_map(container_items).collect();
    let is_omitted = |counted: &str| {
        let (side, resource) = counted.split_once('.').unwrap_or(("requests", counted));
        // A request that is not given takes the value of the limit.
        let is_given = |limits: &Value, requests: &Value| {
            limits[resource].is_set() || (side == "requests" && requests[resource].is_set())
        };
        ["cpu", "memory"].contains(&resource)
            && !items.iter().any(|item| is_given(&item["default"], &item["defaultRequest"]))
            && containers(pod).any(|it| !is_given(&it["resources"]["limits"], &it["resources"]["requests"]))
    };
    quota.value()["spec"]["hard"].entries().any(|(counted, _)| is_omitted(counted))
}

/// The range whose default limit is below a container's request. It refuses nothing itself, but leaves the Pod invalid.
pub(super) fn range_with_low_default<'a>(snapshot: &'a Snapshot, pod: &Value, namespace: &str) -> Option<&'a Object> {
    let is_too_low = |(resource, default): (&String, &Value)| {
        containers(pod).map(|container| &container["resources"]).any(|given| {
            !given["limits"][resource].is_set() && Quantity::of(&given["requests"][resource]) > Quantity::of(default)
        })
    };
    let mut ranges = snapshot.in_namespace("LimitRange", namespace);
    ranges.find(|range| container_items(range).iter().any(|item| item["default"].entries().any(is_too_low)))
}
