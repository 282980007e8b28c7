use muster_controller::{Clock, Condition, Event, Kind, Plan, Write};
use muster_model::{Time, time::seconds};
use muster_placement::Taint;

use crate::view::{Node, Pod, READY, disruption};

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

/// What is wrong with a node, for its Pods.
#[derive(Debug, PartialEq)]
pub struct Trouble {
    is_unready: bool,
    /// Someone has vouched that the node is off, so its Pods need not wait for it to confirm their end.
    is_out_of_service: bool,
    /// The NoExecute taints, and since when each has been there.
    taints: Vec<(Taint, Time)>,
}

impl Trouble {
    pub fn of(node: &Node, before: Option<&Self>, now: Time) -> Option<Self> {
        let since = |taint: &Taint| {
            let known = before.and_then(|before| before.taints.iter().find(|(known, _)| known == taint));
            // `timeAdded` lacks the fraction of a second, and `kubectl taint` leaves it out.
            let first_seen = taint.time_added.map_or(now, |added| now.clamp(added, added.plus_seconds(1)));
            known.map_or(first_seen, |(_, since)| *since)
        };
        let taints: Vec<_> = node.evicting_taints().map(|taint| (taint.clone(), since(taint))).collect();
        let is_unready = node.is_unready();
        let is_out_of_service = is_unready && node.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE);
        (is_unready || !taints.is_empty()).then_some(Self { is_unready, is_out_of_service, taints })
    }
}

pub fn plan(pod: &Pod, trouble: &Trouble, clock: Clock) -> Plan {
    let meta = &pod.metadata;
    if meta.is_deleting() && trouble.is_out_of_service {
        return pod.remove_by_force(None).into();
    }
    let unready = (trouble.is_unready && pod.status.is_ready).then(|| {
        let event =
            Event::warning(&Kind::POD, meta, "NodeNotReady", "Node is not ready").reported_by("node-controller");
        pod.set_condition(&Condition::new(READY, false, clock.now)).reporting(event)
    });
    let plan = Plan::from(unready);
    match evicted_at(pod, trouble, clock).filter(|_| !meta.is_deleting()) {
        Some(time) if clock.has_reached(time) => plan.and(evict(pod, clock.now)),
        time => plan.wake_at(time),
    }
}

/// When the first of its tolerations runs out, if any does. For each taint, the first that matches counts.
fn evicted_at(pod: &Pod, trouble: &Trouble, clock: Clock) -> Option<Time> {
    let arrived_at = pod.status.scheduled_at.unwrap_or(pod.metadata.creation_timestamp);
    let end = |(taint, since): &(Taint, Time)| {
        let Some(toleration) = pod.spec.tolerations.iter().find(|toleration| toleration.tolerates(taint)) else {
            return Some(clock.now);
        };
        Some(clock.deadline(arrived_at.max(*since), seconds(toleration.toleration_seconds?)))
    };
    trouble.taints.iter().filter_map(end).min()
}

fn evict(pod: &Pod, now: Time) -> Vec<Write> {
    let meta = &pod.metadata;
    let cause = disruption("DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint", now);
    let message = format!("Marking for deletion Pod {}/{}", meta.namespace, meta.name);
    let event = Event::normal(&Kind::POD, meta, "TaintManagerEviction", message);
    vec![pod.set_condition(&cause), Write::delete(&Kind::POD, meta).after_previous().reporting(event)]
}
