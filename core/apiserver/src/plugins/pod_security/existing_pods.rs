//! The warnings for a namespace that begins to enforce a standard which its Pods break. The Pods are left running.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use muster_model::{Name, quote};

use super::labels::Standard;
use crate::{Halt, object::Object, plugins::Admission};

/// Kubernetes looks at no more Pods than this.
const MAX_PODS: usize = 3000;

pub fn warn(request: &Admission, standard: Standard) -> Result<(), Halt> {
    let namespace = request.name.clone();
    let pods = || request.cluster.objects.in_namespace("pods", &request.name);
    if pods().next().is_none() {
        return Ok(());
    }
    // Parsing thousands of Pods would hold up the writer. They are left out of the question, so that it is not asked
    // again whenever one changes: the answer is only advice.
    let warnings = request.calls.compute("Pod Security", &standard.to_string(), || {
        let pods: Vec<_> = pods().cloned().collect();
        move || warnings(&namespace, standard, pods)
    })?;
    warnings.into_iter().for_each(|warning| request.warn(warning));
    Ok(())
}

fn warnings(namespace: &str, standard: Standard, pods: Vec<Arc<Object>>) -> Vec<String> {
    let mut warnings = Vec::new();
    if pods.len() > MAX_PODS {
        let count = pods.len();
        warnings.push(format!(
            "new PodSecurity enforce level only checked against the first {MAX_PODS} of {count} existing pods"
        ));
    }

    // One Pod of each controller comes before any second one.
    let mut controllers = BTreeSet::new();
    let (first, repeats): (Vec<_>, Vec<_>) =
        pods.iter().partition(|pod| pod.meta.controller().is_none_or(|owner| controllers.insert(owner.uid.clone())));
    let mut by_reasons = BTreeMap::<String, BTreeSet<&Name>>::new();
    for pod in first.into_iter().chain(repeats).take(MAX_PODS) {
        let Some(value) = pod.value_or_log() else { continue };
        let reasons: Vec<_> = standard.violations(&value).iter().map(|violation| violation.reason).collect();
        if !reasons.is_empty() {
            by_reasons.entry(reasons.join(", ")).or_default().insert(&pod.meta.name);
        }
    }
    if !by_reasons.is_empty() {
        let namespace = quote(namespace);
        warnings.push(format!(
            "existing pods in namespace {namespace} violate the new PodSecurity enforce level \"{standard}\""
        ));
    }

    let mut lines = BTreeSet::new();
    for (reasons, names) in by_reasons {
        let Some(name) = names.first() else { continue };
        lines.insert(match names.len() - 1 {
            0 => format!("{name}: {reasons}"),
            1 => format!("{name} (and 1 other pod): {reasons}"),
            others => format!("{name} (and {others} other pods): {reasons}"),
        });
    }
    warnings.extend(lines);
    warnings
}
