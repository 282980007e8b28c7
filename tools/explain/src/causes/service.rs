//! A Service with no endpoints.

use super::{Finding, Inquiry, Weight, selectors::selector_of};
use crate::{CauseKind, Health, Object};

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn service(&mut self, service: &'a Object) -> Vec<Finding> {
        let value = service.value();
        let Some(selector) = selector_of(service, &value).filter(|_| value["spec"]["type"] != "ExternalName") else {
            return Vec::new();
        };
        let pods = self.selected_pods(service);
        let takes_unready = value["spec"]["publishNotReadyAddresses"] == true;
        if pods.iter().any(|pod| pod.state().health == Health::Healthy || takes_unready) {
            return Vec::new();
        }
        let (why, fix) = match pods.is_empty() {
            true => (
                format!("its selector {selector} matches no Pod"),
                "correct the selector, or run Pods with those labels",
            ),
            false => ("none of its Pods is ready".into(), "wait for its Pods to be ready"),
        };
        let mut findings = self.about_all(pods);
        findings.push(Weight::Symptom.finding(
            CauseKind::NoEndpoints,
            service.target(),
            format!("it has no endpoints: {why}"),
            fix,
        ));
        findings
    }
}
