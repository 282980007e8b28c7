//! An ordinal of a StatefulSet has one Pod, and its name is not freed while a node may still run it.

use muster_model::Json;
use serde_json::Value;

use super::{Verdict, require};
use crate::mirror::{Mirror, Object, Transition};

fn identity(pod: &Value) -> Option<&str> {
    pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"].as_str()
}

pub fn check(author: &str, change: &Transition, cluster: &Mirror) -> Verdict {
    let pod = change.latest();
    if pod["kind"] != "Pod" || identity(pod).is_none() {
        return Ok(());
    }
    let twins = cluster.beside(pod, "Pod").filter(|other| identity(other) == identity(pod));
    require(twins.count() <= 1, || format!("{} has a twin", pod.title()))?;

    let has_grace = |pod: &Value| pod["metadata"]["deletionGracePeriodSeconds"] != 0;
    let may_run = |pod: &Value| pod["spec"]["nodeName"].is_set() && !pod.is_finished_pod() && has_grace(pod);
    let is_forced = change.old.as_deref().is_some_and(may_run) && !change.new.as_deref().is_some_and(has_grace);
    // As in Kubernetes, the Pods of a Node that has been deleted are removed by force.
    require(!is_forced || matches!(author, "user" | "kubelet" | "node-lifecycle"), || {
        format!("{author} removed {} before its node had stopped it", pod.title())
    })
}
