//! A Service whose traffic reaches nothing: it selects no Pod, none of its Pods is ready, or they lack the port that it names.

use muster_model::{Json, Labels, quote, selector::Selector};
use muster_pod_behaviour::Deed;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::Value;

use super::{Finding, Inquiry, Weight, assumed};
use crate::{CauseKind, Health, Object};

/// The ports of a Pod's containers and sidecars, which are those that a Service can name.
fn ports_of(pod: &Value) -> impl Iterator<Item = &Value> {
    let sidecars = pod["spec"]["initContainers"].items().iter().filter(|it| it["restartPolicy"] == "Always");
    pod["spec"]["containers"].items().iter().chain(sidecars).flat_map(|container| container["ports"].items())
}

fn no_endpoints(service: &Object, weight: Weight, why: &str, fix: &str) -> Finding {
    weight.finding(CauseKind::NoEndpoints, service.target(), format!("it has no endpoints: {why}"), fix)
}

impl<'a> Inquiry<'_, 'a> {
    /// The trouble of its Pods, or of the workloads that should have made them, if that leaves it with no endpoints.
    pub(super) fn service(&mut self, service: &'a Object) -> Vec<Finding> {
        let has_none = self.flaws(service).iter().any(|flaw| flaw.cause.kind == CauseKind::NoEndpoints);
        if !has_none {
            return Vec::new();
        }
        let mut behind = self.snapshot.selected_pods(service);
        if behind.is_empty() {
            behind = self.selected_workloads(service);
        }
        self.about_all(behind)
    }

    pub(super) fn service_flaws(&self, service: &'a Object) -> Vec<Finding> {
        let value = service.value();
        let selector = Labels::deserialize(&value["spec"]["selector"]).unwrap_or_default();
        if selector.is_empty() || value["spec"]["type"] == "ExternalName" {
            return Vec::new();
        }
        let pods = self.snapshot.selected_pods(service);
        if pods.is_empty() {
            return vec![self.without_pods(service, &selector)];
        }
        let mut findings = self.port_flaws(service, &value, &pods);
        let takes_unready = value["spec"]["publishNotReadyAddresses"].is_true();
        let healths = || pods.iter().map(|pod| self.explainer.state(pod).health);
        if !takes_unready && healths().all(|health| health != Health::Healthy) {
            let has_failing = healths().any(|health| health == Health::Failing);
            let weight = if has_failing { Weight::Conflict } else { Weight::Symptom };
            findings.push(no_endpoints(service, weight, "none of its Pods is ready", "have its Pods turn ready"));
        }
        findings
    }

    fn without_pods(&self, service: &Object, labels: &Labels) -> Finding {
        let workloads = self.selected_workloads(service);
        if let Some(workload) = workloads.iter().find(|workload| workload.wants_pods()) {
            let weight = if workload.state().health == Health::Failing { Weight::Conflict } else { Weight::Symptom };
            let why = format!("{} has no Pods", workload.target());
            return no_endpoints(service, weight, &why, "have that workload run its Pods");
        }
        if let Some(idle) = workloads.first() {
            let why = format!("{} asks for no Pods now", idle.target());
            return no_endpoints(service, Weight::Remark, &why, "nothing, if that is meant");
        }
        let selector = Selector::from(labels);
        match self.source_of_pods(service, labels) {
            Some(source) => assumed(service, &format!("its selector {selector} matches no Pod, but {source}")),
            None => {
                let why = format!("its selector {selector} matches no Pod");
                no_endpoints(service, Weight::Fault, &why, "correct the selector, or run Pods with those labels")
            }
        }
    }

    /// How Pods with these labels could come about on a real cluster, though no manifest has them.
    pub(super) fn source_of_pods(&self, selecting: &Object, labels: &Labels) -> Option<String> {
        let namespace = &selecting.meta.namespace;
        if namespace == "kube-system" && ["component", "k8s-app"].iter().any(|key| labels.get(key).is_some()) {
            return Some("Muster runs no Pods for the cluster's own components".into());
        }
        let pods = || self.snapshot.in_namespace("Pod", namespace);
        // A label that existing Pods carry, such as a release's name, is no sign of Pods that are yet to be made.
        let unused = labels.iter().filter(|(key, value)| pods().all(|pod| pod.meta.labels.get(key) != Some(value)));
        let names: Vec<_> = unused.map(|(_, value)| value.as_str()).collect();
        self.operator_for(Deed::RunPods, namespace, &names).or_else(|| {
            let pod = pods().find(|pod| lacks_only_keys(&pod.meta.labels, labels))?;
            let maker = self.explainer.makers().who_may(Deed::LabelPods, namespace, &pod.meta.name)?;
            let is_near = maker.namespace == *namespace;
            is_near.then(|| format!("pod/{} may label {}, as elected leaders do", maker.pod, pod.target()))
        })
    }

    fn port_flaws(&self, service: &Object, value: &Value, pods: &[&'a Object]) -> Vec<Finding> {
        // The Pods of one controller have the same ports, so one is read for all.
        let mut seen = FxHashSet::default();
        let is_new = |pod: &&&'a Object| seen.insert(pod.meta.controller().map_or(&pod.meta.uid, |it| &it.uid));
        let samples: Vec<_> = pods.iter().filter(is_new).map(|pod| pod.value()).collect();
        let declared: Vec<_> = samples.iter().flat_map(ports_of).collect();
        let template = pods.first().map(|pod| self.template_of(pod)).unwrap_or_default();
        let flaw = |port: &Value| {
            let number = port["port"].int();
            let target = &port["targetPort"];
            let protocol = port["protocol"].str();
            let mut offered = declared.iter().filter(|it| it["protocol"] == protocol);
            let Some(name) = target.as_str() else {
                // Declaring a port is optional, so only a running container could tell whether anything listens.
                let is_doubtful = !declared.is_empty() && offered.all(|it| it["containerPort"] != *target);
                let says = format!("its Pods declare no {protocol} port {target}, but may listen there all the same");
                return is_doubtful.then(|| assumed(service, &says));
            };
            if offered.any(|it| it["name"] == name) {
                return None;
            }
            let name = quote(name);
            let says =
                format!("its port {number} has no endpoints: targetPort {name} names no {protocol} port of its Pods");
            let fix = format!("correct the targetPort, or give a port that name in {template}");
            Some(Weight::Fault.finding(CauseKind::UnknownPort, service.target(), says, fix))
        };
        value["spec"]["ports"].items().iter().filter_map(flaw).collect()
    }
}

/// Whether a Pod matches part of a selector, and would match all of it if labels were added and none changed.
fn lacks_only_keys(pod: &Labels, selector: &Labels) -> bool {
    let is_compatible = selector.iter().all(|(key, value)| pod.get(key).is_none_or(|own| own == value));
    is_compatible && selector.iter().any(|(key, _)| pod.get(key).is_some())
}
