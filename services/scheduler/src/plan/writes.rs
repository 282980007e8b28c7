//! The scheduler's writes, with their events.

use muster_controller::{Clock, Condition, Conditions, Event, Kind, Write};
use muster_model::{Json, Meta};
use serde::Serialize;
use serde_json::json;

use crate::{
    NAME,
    view::Pod,
    volumes::{CLAIM, SELECTED_NODE},
};

pub fn bind(pod: &Pod) -> Write {
    #[derive(Serialize)]
    struct Binding<'a> {
        metadata: Named<'a>,
        target: Named<'a>,
    }
    #[derive(Serialize)]
    struct Named<'a> {
        name: &'a str,
    }

    let meta = pod.meta();
    let binding = Binding { metadata: Named { name: &pod.name }, target: Named { name: &pod.node } };
    let message = format!("Successfully assigned {}/{} to {}", pod.namespace, pod.name, pod.node);
    let refusal = format!(r#"running Bind plugin "DefaultBinder": {}"#, Write::ERROR);
    Write::post(&Kind::POD, &meta, "binding", &binding)
        .reporting(Event::normal(&Kind::POD, &meta, "Scheduled", message))
        .or_report(Event::warning(&Kind::POD, &meta, "FailedScheduling", refusal))
}

/// Of two Pods that share a claim, the first decides.
pub fn select_node(claim: &Meta, node: &str) -> Write {
    Write::merge(&CLAIM, claim, &json!({"metadata": {"annotations": {SELECTED_NODE: node}}}))
        .managed_by("kube-scheduler")
        .if_unchanged(claim)
}

/// The Pod with this reason for waiting.
pub fn told(pod: &Pod, message: &str, clock: Clock) -> Pod {
    let mut conditions = Conditions(pod.scheduled_condition.as_deref().cloned().into_iter().collect());
    let condition = Condition::new("PodScheduled", false, clock.now).because("Unschedulable", message);
    conditions.set(Condition { observed_generation: Some(pod.generation), ..condition });
    Pod { scheduled_condition: conditions.0.pop().map(Box::new), ..pod.clone() }
}

/// Stores a waiting Pod's condition and nomination.
pub fn status(pod: &Pod) -> Write {
    let meta = pod.meta();
    let condition = pod.scheduled_condition.as_deref();
    let mut status = json!({"nominatedNodeName": Some(&pod.nominated).filter(|node| !node.is_empty())});
    status.set("conditions", json!(condition.as_slice()));
    let write = Write::strategic(&Kind::POD, &meta, &json!({"status": status})).on("status").if_unchanged(&meta);
    let event = |told: &Condition| Event::warning(&Kind::POD, &meta, "FailedScheduling", told.message.to_string());
    condition.map(event).into_iter().fold(write, Write::reporting)
}

pub fn preempt(victim: &Pod, by: &Pod, clock: Clock) -> Vec<Write> {
    let meta = victim.meta();
    let message = format!("{NAME}: preempting to accommodate a higher priority pod");
    let condition = Condition::new("DisruptionTarget", true, clock.now).because("PreemptionByScheduler", message);
    let patch =
        json!({"status": {"conditions": [Condition { observed_generation: Some(victim.generation), ..condition }]}});
    let event =
        Event::normal(&Kind::POD, &meta, "Preempted", format!("Preempted by pod {} on node {}", by.uid, victim.node));
    vec![
        Write::strategic(&Kind::POD, &meta, &patch).on("status"),
        Write::delete(&Kind::POD, &meta).after_previous().reporting(event),
    ]
}
