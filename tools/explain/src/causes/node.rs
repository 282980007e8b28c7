//! Nodes that are lost or being drained, and the budgets that hold a drain up.

use muster_controller::Waiting;
use muster_model::{Json, keys::DOWN};

use super::{Finding, Inquiry, Weight};
use crate::{CauseKind, Health, Object, Target, object::condition};

pub(super) fn dead(node: &Object) -> Option<Finding> {
    if node.state().health != Health::Failing {
        return None;
    }
    let value = node.value();
    let target = node.target();
    let ready = condition(&value, "Ready");
    let message = match (ready["status"].str(), ready["message"].str()) {
        ("True", _) => "the node is down: its kubelet is silent, and it is about to be marked NotReady".into(),
        ("" | "Unknown", _) => "the node is dead (NotReady): its kubelet is silent".into(),
        (_, said) => format!("the node is NotReady: {said}"),
    };
    let revival = match node.meta.annotations.get(DOWN) {
        Some("true") => format!("bring it back: {} {DOWN}-", target.kubectl("annotate")),
        _ => format!("have a kubelet play it: {} muster.sim/fake=true", target.kubectl("annotate")),
    };
    let fix = format!("{revival}; or if it is gone for good: {}", target.kubectl("delete"));
    Some(Weight::Fault.finding(CauseKind::DeadNode, target, message, fix))
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn node_of(&self, pod: &Object) -> Option<&'a Object> {
        self.snapshot.find(&Target::new("Node", "", &pod.state().node))
    }

    pub(super) fn dead_node_under(&self, pod: &Object) -> Option<Finding> {
        let name = Some(&pod.state().node).filter(|name| !name.is_empty())?;
        match self.node_of(pod) {
            Some(node) => dead(node).map(|finding| Finding { chain: vec![super::step(node, 0)], ..finding }),
            None => {
                let message = "the node does not exist";
                let fix = "create the node, or wait for its Pods to be removed";
                Some(Weight::Fault.finding(CauseKind::DeadNode, Target::new("Node", "", name), message, fix))
            }
        }
    }

    pub(super) fn node(&mut self, node: &'a Object) -> Vec<Finding> {
        if node.state().health != Health::Progressing {
            return dead(node).into_iter().collect();
        }
        let is_on_it = |pod: &&Object| pod.is("Pod") && pod.state().node == node.meta.name;
        let is_evicted = |pod: &&Object| pod.meta.controller().is_none_or(|owner| owner.kind != "DaemonSet");
        let mut findings = Vec::new();
        for pod in self.snapshot.of_kind("Pod").filter(is_on_it).filter(is_evicted) {
            if pod.meta.is_deleting() || pod.state().health == Health::Healthy {
                findings.extend(self.about(pod));
            }
        }
        let fix = node.target().kubectl("uncordon");
        findings.push(Weight::Remark.finding(
            CauseKind::Cordoned,
            node.target(),
            "it is cordoned, and takes no new Pods",
            fix,
        ));
        findings
    }

    /// A budget with nothing to spare is a fault of a Pod only while its node is being drained.
    pub(super) fn budgets_over(&mut self, pod: &'a Object) -> Vec<Finding> {
        let is_drained = self.node_of(pod).is_some_and(|node| node.state().health == Health::Progressing)
            && pod.meta.controller().is_none_or(|owner| owner.kind != "DaemonSet");
        let weight = if is_drained { Weight::Fault } else { Weight::Remark };
        let budgets = self.selecting(&pod.meta.namespace).budgets_over(pod);
        if let [first, second, ..] = budgets[..] {
            let message = format!(
                "it shares {} with {}, and a Pod under two budgets cannot be evicted",
                pod.target(),
                second.target()
            );
            return vec![weight.finding(
                CauseKind::DisruptionBudget,
                first.target(),
                message,
                "narrow one budget's selector",
            )];
        }
        let spent = budgets.into_iter().filter(|budget| budget.state().health != Health::Healthy);
        let finding = |budget| Some(Finding { weight, chain: vec![super::step(budget, 0)], ..self.spent(budget)? });
        spent.filter_map(finding).collect()
    }

    pub(super) fn budget(&mut self, budget: &'a Object) -> Vec<Finding> {
        let Some(own) = self.spent(budget) else { return Vec::new() };
        let unready =
            self.snapshot.selected_pods(budget).into_iter().filter(|pod| pod.state().health != Health::Healthy);
        [own].into_iter().chain(self.about_all(unready)).collect()
    }

    fn spent(&self, budget: &Object) -> Option<Finding> {
        let Some(Waiting::NoDisruption { healthy, needed }) = self.explainer.plan(budget).waiting else { return None };
        let value = budget.value();
        let allowed = condition(&value, "DisruptionAllowed");
        let (why, fix) = match allowed["reason"].str() {
            "SyncFailed" => {
                (format!("cannot count its Pods ({})", allowed["message"].str()), "give minAvailable as a number")
            }
            _ => (
                format!("needs {needed} healthy Pods and has {healthy}"),
                "run more healthy Pods, lower minAvailable or raise maxUnavailable",
            ),
        };
        let message = format!("the disruption budget allows no eviction: it {why}");
        Some(Weight::Fault.finding(CauseKind::DisruptionBudget, budget.target(), message, fix))
    }
}
