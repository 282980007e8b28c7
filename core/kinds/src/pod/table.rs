//! A Pod's row in `kubectl get`.

use std::borrow::Cow;

use muster_model::{Json, Time};
use serde_json::Value;

use super::is_sidecar;
use crate::{
    Column,
    table::{AGE, NAME, age, condition, condition_holds, is_deleting, or, or_none, row, since},
};

pub const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Ready", "How many of its containers are ready."),
    Column::text("Status", "What the Pod and its containers are doing."),
    Column::text("Restarts", "How often its containers restarted, and when they last did."),
    AGE,
    Column::text("IP", "Its address.").wide(),
    Column::text("Node", "The node that it is bound to.").wide(),
    Column::text("Nominated Node", "The node that is being cleared for it.").wide(),
    Column::text("Readiness Gates", "How many of its readiness gates are open.").wide(),
];

#[derive(Clone, Copy)]
struct Restarts<'a> {
    count: i64,
    last: &'a Value,
}

impl<'a> Restarts<'a> {
    const NONE: Self = Self { count: 0, last: &Value::Null };

    fn add(&mut self, container: &'a Value) {
        self.count += container["restartCount"].int();
        // Canonical timestamps sort as text.
        let finished = &container["lastState"]["terminated"]["finishedAt"];
        if finished.str() > self.last.str() {
            self.last = finished;
        }
    }
}

struct Summary<'a> {
    ready: usize,
    reason: Cow<'a, str>,
    restarts: Restarts<'a>,
}

pub fn cells(pod: &Value, now: Time) -> Vec<Value> {
    let spec = &pod["spec"];
    let status = &pod["status"];
    let Summary { ready, reason, restarts } = summarize(pod);
    let sidecars = spec["initContainers"].items().iter().filter(|container| is_sidecar(container)).count();
    let restarts = match restarts {
        Restarts { count, last } if count != 0 && last.is_set() => format!("{count} ({} ago)", since(last, now)),
        Restarts { count, .. } => count.to_string(),
    };
    let gates = spec["readinessGates"].items();
    let open = gates.iter().filter(|gate| condition_holds(pod, gate["conditionType"].str())).count();
    row![
        pod,
        format!("{ready}/{}", spec["containers"].items().len() + sidecars),
        reason,
        restarts,
        age(pod, now),
        or_none(status["podIP"].str()),
        or_none(spec["nodeName"].str()),
        or_none(status["nominatedNodeName"].str()),
        if gates.is_empty() { "<none>".into() } else { format!("{open}/{}", gates.len()) },
    ]
}

fn summarize(pod: &Value) -> Summary<'_> {
    let status = &pod["status"];
    let reason = match condition(pod, "PodScheduled")["reason"].str() {
        gated @ "SchedulingGated" => gated,
        _ => or(status["reason"].str(), status["phase"].str()),
    };
    let mut summary = Summary { ready: 0, reason: reason.into(), restarts: Restarts::NONE };
    let (is_initializing, sidecar_restarts) = summarize_init_containers(pod, &mut summary);
    if !is_initializing || condition_holds(pod, "Initialized") {
        summary.restarts = sidecar_restarts;
        summarize_containers(pod, &mut summary);
    }
    if is_deleting(pod) && status["reason"] == "NodeLost" {
        summary.reason = "Unknown".into();
    } else if is_deleting(pod) && !matches!(status["phase"].str(), "Succeeded" | "Failed") {
        summary.reason = "Terminating".into();
    }
    summary
}

/// Returns whether an init container is still holding the Pod up, and the restarts of the sidecars.
fn summarize_init_containers<'a>(pod: &'a Value, summary: &mut Summary<'a>) -> (bool, Restarts<'a>) {
    let declared = pod["spec"]["initContainers"].items();
    let sidecars: std::collections::BTreeSet<_> =
        declared.iter().filter(|container| is_sidecar(container)).map(|container| container["name"].str()).collect();
    let mut sidecar_restarts = Restarts::NONE;
    for (index, container) in pod["status"]["initContainerStatuses"].items().iter().enumerate() {
        let is_sidecar = sidecars.contains(container["name"].str());
        summary.restarts.add(container);
        if is_sidecar {
            sidecar_restarts.add(container);
        }
        let ended = &container["state"]["terminated"];
        let waiting = container["state"]["waiting"]["reason"].str();
        if ended["exitCode"] == 0 {
            continue;
        }
        if is_sidecar && container["started"].is_true() {
            summary.ready += usize::from(container["ready"].is_true());
            continue;
        }
        summary.reason = match waiting {
            _ if ended.is_set() => format!("Init:{}", ending(ended)),
            "" | "PodInitializing" => format!("Init:{index}/{}", declared.len()),
            _ => format!("Init:{waiting}"),
        }
        .into();
        return (true, sidecar_restarts);
    }
    (false, sidecar_restarts)
}

fn summarize_containers<'a>(pod: &'a Value, summary: &mut Summary<'a>) {
    let mut has_running = false;
    let mut failure = None;
    for container in pod["status"]["containerStatuses"].items().iter().rev() {
        summary.restarts.add(container);
        let state = &container["state"];
        if let Some(waiting) = state["waiting"]["reason"].as_str() {
            summary.reason = waiting.into();
        } else if state["terminated"].is_set() {
            summary.reason = ending(&state["terminated"]);
            if state["terminated"]["exitCode"] != 0 {
                failure = Some(summary.reason.clone());
            }
        } else if container["ready"].is_true() && state["running"].is_set() {
            has_running = true;
            summary.ready += 1;
        }
    }
    if summary.reason == "Completed" {
        match failure {
            _ if has_running && condition_holds(pod, "Ready") => summary.reason = "Running".into(),
            Some(failure) => summary.reason = failure,
            None if has_running => summary.reason = "NotReady".into(),
            None => {}
        }
    }
}

fn ending(terminated: &Value) -> Cow<'_, str> {
    match (terminated["reason"].as_str(), terminated["signal"].as_i64()) {
        (Some(reason), _) => reason.into(),
        (None, Some(signal)) => format!("Signal:{signal}").into(),
        (None, None) => format!("ExitCode:{}", terminated["exitCode"].int()).into(),
    }
}
