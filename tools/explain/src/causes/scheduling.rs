//! A Pod that has no node, and the claims that it may be waiting for.

use muster_controller::Waiting;
use muster_model::Json;
use serde_json::Value;

use super::{Finding, Inquiry, Weight, Weight::Fault, awaiting, passing};
use crate::{CauseKind, Health, Object};

/// A part of the scheduler's message, and what helps against it.
const REMEDIES: [(&str, &str); 13] = [
    ("Insufficient", "request less, or add a node with room"),
    ("Too many pods", "add nodes, or raise --node-pods"),
    ("node affinity/selector", "change the nodeSelector or node affinity, or label a node to match"),
    ("untolerated taint", "tolerate the taint, or take it off a node"),
    ("were unschedulable", "uncordon a node"),
    ("anti-affinity", "loosen the anti-affinity, or add nodes"),
    ("pod affinity", "run a Pod that the affinity selects, or loosen it"),
    ("topology spread", "loosen the spread constraints, or add nodes"),
    ("free ports", "drop the hostPort, or add nodes"),
    ("ReadWriteOncePod", "run one Pod at a time, with the Recreate strategy, or give each Pod its own claim"),
    ("device class", "create the DeviceClass"),
    ("cannot allocate", "publish devices in a ResourceSlice"),
    ("olume", "provide a volume that a node can reach"),
];

/// The names of the claims that a Pod mounts.
pub(super) fn claims_of(pod: &Value) -> Vec<String> {
    let name = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
        None if volume["ephemeral"].is_set() => {
            Some(format!("{}-{}", pod["metadata"]["name"].str(), volume["name"].str()))
        }
        name => name.map(String::from),
    };
    pod["spec"]["volumes"].items().iter().filter_map(name).collect()
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn unscheduled(&mut self, pod: &'a Object) -> Vec<Finding> {
        let value = pod.value();
        let target = pod.target();
        let gates: Vec<_> = value["spec"]["schedulingGates"].items().iter().map(|gate| gate["name"].str()).collect();
        let scheduler = value["spec"]["schedulerName"].str();
        if !gates.is_empty() {
            let message = format!("scheduling gates hold it back: {}", gates.join(", "));
            let fix = "run the controller that lifts them, or remove them from spec.schedulingGates";
            return vec![Fault.finding(CauseKind::SchedulingGated, target, message, fix)];
        }
        if scheduler != muster_scheduler::NAME {
            let message = format!("it waits for the scheduler {scheduler}, which has not placed it");
            let fix = format!("run that scheduler, or take schedulerName off {}", self.template_of(pod));
            return vec![Fault.finding(CauseKind::Unschedulable, target, message, fix)];
        }
        let mut findings = self.claims_under(pod, &value);
        match &self.explainer.plan(pod).waiting {
            Some(Waiting::Unschedulable { .. }) if value["status"]["nominatedNodeName"].is_set() => {
                findings.push(passing(pod, "it waits for the Pods that it preempted to stop"));
            }
            Some(Waiting::Unschedulable { message }) => findings.extend(self.misfit(pod, message)),
            Some(Waiting::Lacks(lack)) => {
                let claim = pod.beside(lack.kind, &lack.name).in_group("resource.k8s.io");
                let message = format!("{target} is not scheduled without it: {}", lack.message);
                let fix = format!("create the {}, or correct resourceClaims in {}", lack.kind, self.template_of(pod));
                findings.push(Fault.finding(CauseKind::UnboundClaim, claim, message, fix));
            }
            _ => findings.push(awaiting("scheduler", pod, "bind it")),
        }
        findings
    }

    fn misfit(&mut self, pod: &'a Object, verdict: &str) -> Vec<Finding> {
        // What follows the first sentence is about preemption.
        let reasons = verdict.split(". ").next().unwrap_or_default().trim_end_matches('.');
        let remedies: Vec<_> =
            REMEDIES.iter().filter(|(part, _)| reasons.contains(part)).map(|(_, fix)| *fix).collect();
        let fix = if remedies.is_empty() { "add a node that suits it".into() } else { remedies.join("; or ") };
        let own = Fault.finding(CauseKind::Unschedulable, pod.target(), format!("it fits on no node: {reasons}"), fix);
        let nodes = self.snapshot.in_namespace("Node", "").filter(|_| reasons.contains("untolerated taint"));
        let dead = nodes.filter_map(super::node::dead).map(|finding| finding.at_most(Weight::Conflict));
        [own].into_iter().chain(dead).collect()
    }

    fn claims_under(&mut self, pod: &'a Object, value: &Value) -> Vec<Finding> {
        let mut findings = Vec::new();
        for claim in claims_of(value).iter().map(|name| pod.beside("PersistentVolumeClaim", name)) {
            match self.snapshot.find(&claim) {
                Some(found) => findings.extend(self.about(found)),
                None => {
                    let message = format!("{} mounts this claim, and it does not exist", pod.target());
                    findings.push(Fault.finding(CauseKind::UnboundClaim, claim, message, "create the claim"));
                }
            }
        }
        findings
    }

    pub(super) fn claim(&self, claim: &Object) -> Option<Finding> {
        let unbound = |why: &str| {
            let fix = "create a PersistentVolume that suits it, or give it a StorageClass that exists";
            Fault.finding(CauseKind::UnboundClaim, claim.target(), format!("it has no volume: {why}"), fix)
        };
        let volume = || claim.value()["spec"]["volumeName"].str().to_owned();
        match claim.state().health {
            Health::Healthy => return None,
            Health::Failing => return Some(unbound(&format!("{} is lost", volume()))),
            Health::Progressing => {}
        }
        let plan = self.explainer.plan(claim);
        Some(match plan.events.first() {
            Some(event) if event.reason == "WaitForFirstConsumer" => {
                // A claim that no Pod uses yet, such as a CronJob's, waits for as long as that lasts.
                passing(claim, "it binds when a Pod that uses it has a node").at_most(Weight::Remark)
            }
            Some(event) => unbound(&event.message),
            None if plan.writes.is_empty() => unbound(&format!("it asks for {}, which does not exist", volume())),
            None => awaiting("volumes", claim, "bind it"),
        })
    }
}
