//! Autoscalers that cannot work, or that work against a Deployment.

use muster_controller::Waiting;
use muster_model::Json;

use super::{Finding, Inquiry, Weight, assumed, step};
use crate::{
    CauseKind, Object, Target,
    object::{condition, group_of},
    state::{SCALING_DISABLED, UNSERVED_METRICS},
};

pub(super) fn target_of(scaler: &Object) -> Target {
    let reference = &scaler.value()["spec"]["scaleTargetRef"];
    scaler.beside(reference["kind"].str(), reference["name"].str()).in_group(group_of(reference["apiVersion"].str()))
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn autoscaler(&mut self, scaler: &'a Object) -> Vec<Finding> {
        let Some(own) = self.autoscaler_fault(scaler) else { return Vec::new() };
        if own.weight == Weight::Remark {
            return vec![own];
        }
        // Pods that do not run have no metrics, so a fault of theirs is nearer the root.
        let mut findings = self.about_all(self.snapshot.find(&target_of(scaler)));
        findings.retain(|finding| finding.weight == Weight::Fault && finding.cause.object != scaler.target());
        let is_for_want_of_pods = ["no metrics returned", "did not receive metrics", "no pods"]
            .iter()
            .any(|phrase| own.cause.message.contains(phrase));
        findings.insert(if is_for_want_of_pods { findings.len() } else { 0 }, Finding { weight: Weight::Fault, ..own });
        findings
    }

    /// The faults of the autoscalers that aim at a workload.
    pub(super) fn autoscalers_of(&self, workload: &Object) -> Vec<Finding> {
        let scalers = self.selecting(&workload.meta.namespace).scalers_of(workload);
        let finding = |scaler| Some(Finding { chain: vec![step(scaler, 0)], ..self.autoscaler_fault(scaler)? });
        scalers.into_iter().filter_map(finding).collect()
    }

    pub(super) fn misaimed(&self, scaler: &Object) -> Option<Finding> {
        let target = target_of(scaler);
        let set = self.snapshot.find(&target).filter(|found| found.is("ReplicaSet"))?;
        let deployment = self.snapshot.controller(set).filter(|it| it.is("Deployment"))?.target();
        let message = format!("the autoscaler aims at {target}, whose size {deployment} controls and sets back");
        let fix = format!(
            r#"aim it at the Deployment: {} -p '{{"spec":{{"scaleTargetRef":{{"kind":"Deployment","name":"{}"}}}}}}'"#,
            scaler.target().kubectl("patch"),
            deployment.name
        );
        Some(Weight::Conflict.finding(CauseKind::AutoscalerOnReplicaSet, scaler.target(), message, fix))
    }

    /// Its weight is what it has for the target.
    fn autoscaler_fault(&self, scaler: &'a Object) -> Option<Finding> {
        if let Some(misaimed) = self.misaimed(scaler) {
            return Some(misaimed);
        }
        let target = target_of(scaler);
        let found = self.snapshot.find(&target);
        let (reason, message) = match &self.explainer.plan(scaler).waiting {
            Some(Waiting::CannotScale { reason, message }) => (reason.to_string(), message.to_string()),
            _ => refused_scaling(scaler)?,
        };
        if UNSERVED_METRICS.contains(&reason.as_str()) {
            return Some(assumed(
                scaler,
                "Muster serves no custom or external metrics, but a real cluster's adapter may",
            ));
        }
        let template = found.map_or_else(|| "the template".into(), |found| self.template_of(found));
        let fix = match reason.as_str() {
            "FailedGetScale" => "point scaleTargetRef at a workload that exists and can be scaled".into(),
            "AmbiguousSelector" => "keep one autoscaler for these Pods".into(),
            "InvalidSelector" => "have the target's scale subresource give a selector".into(),
            SCALING_DISABLED => format!("{} --replicas=1", target.kubectl("scale")),
            "FailedUpdateScale" => "remove what refuses the new size".into(),
            _ if message.contains("missing request") => format!("set that request on every container in {template}"),
            _ => "have the target run ready Pods, which report their usage".into(),
        };
        let weight = if reason == SCALING_DISABLED { Weight::Remark } else { Weight::Symptom };
        let message = format!("the autoscaler cannot work ({reason}): {message}");
        Some(weight.finding(CauseKind::AutoscalerCannotScale, scaler.target(), message, fix))
    }
}

/// A planner learns of a refusal only by trying, so this one comes from the status.
fn refused_scaling(scaler: &Object) -> Option<(String, String)> {
    let value = scaler.value();
    let able = Some(condition(&value, "AbleToScale")).filter(|able| able["reason"] == "FailedUpdateScale")?;
    Some((able["reason"].str().into(), able["message"].str().into()))
}
