//! What selects what in a namespace, and workloads whose selectors overlap.

use std::rc::Rc;

use muster_catalog::WORKLOADS;
use muster_model::{Json, Labels, Name, selector::Selector};
use serde::Deserialize;
use serde_json::Value;

use super::{Finding, Inquiry, Weight, autoscaler::target_of};
use crate::{CauseKind, Health, Object, Snapshot, Target};

/// The objects of one namespace that refer to others without owning them.
pub struct Selecting<'a> {
    /// Those that no other workload controls, each with the labels of its template.
    workloads: Vec<(&'a Object, Selector, Labels)>,
    /// The CronJobs and the unfinished Jobs, each with the labels of its template.
    batches: Vec<(&'a Object, Labels)>,
    budgets: Vec<(&'a Object, Selector)>,
    scalers: Vec<(&'a Object, Target)>,
}

/// `None` selects nothing.
pub fn selector_of(object: &Object, value: &Value) -> Option<Selector> {
    let written = Some(&value["spec"]["selector"]).filter(|written| written.is_set())?;
    match object.built_in_kind() {
        "Service" | "ReplicationController" => {
            Labels::deserialize(written).ok().filter(|labels| !labels.is_empty()).as_ref().map(Selector::from)
        }
        _ => Selector::deserialize(written).ok(),
    }
}

impl<'a> Selecting<'a> {
    fn in_namespace(snapshot: &'a Snapshot, namespace: &str) -> Self {
        let all = |kind| snapshot.in_namespace(kind, namespace).filter(|object| !object.meta.is_deleting());
        let stands_alone = |it: &&Object| it.meta.controller().is_none_or(|owner| owner.kind != "Deployment");
        let mut kinds: Vec<_> = WORKLOADS.iter().filter(|it| it.keeps_pods_running()).map(|it| it.kind).collect();
        kinds.sort_unstable();
        let workloads = kinds.into_iter().flat_map(all).filter(stands_alone).filter_map(|workload| {
            let value = workload.value();
            let labels = Labels::deserialize(&value["spec"]["template"]["metadata"]["labels"]).ok()?;
            Some((workload, selector_of(workload, &value)?, labels))
        });
        let jobs = all("Job").filter(|job| job.state().health == Health::Progressing);
        let with_labels = |it: &'a Object| Some((it, Labels::deserialize(&it.template()["metadata"]["labels"]).ok()?));
        Self {
            workloads: workloads.collect(),
            batches: all("CronJob").chain(jobs).filter_map(with_labels).collect(),
            budgets: all("PodDisruptionBudget").filter_map(|it| Some((it, selector_of(it, &it.value())?))).collect(),
            scalers: all("HorizontalPodAutoscaler").map(|scaler| (scaler, target_of(scaler))).collect(),
        }
    }

    pub fn budgets_over(&self, pod: &Object) -> Vec<&'a Object> {
        self.budgets.iter().filter(|(_, selector)| selector.matches(&pod.meta.labels)).map(|(it, _)| *it).collect()
    }

    pub fn scalers_of(&self, workload: &Object) -> Vec<&'a Object> {
        let aims_at_it = |target: &Target| target.kind == workload.kind && target.name == workload.meta.name;
        self.scalers.iter().filter(|(_, target)| aims_at_it(target)).map(|(scaler, _)| *scaler).collect()
    }
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn selecting(&self, namespace: &Name) -> Rc<Selecting<'a>> {
        let mut known = self.explainer.selecting.borrow_mut();
        known
            .entry(namespace.clone())
            .or_insert_with(|| Selecting::in_namespace(self.snapshot, namespace).into())
            .clone()
    }

    /// The workloads whose Pods a selector would match, whether or not they have any.
    pub(super) fn selected_workloads(&self, object: &Object) -> Vec<&'a Object> {
        let Some(selector) = selector_of(object, &object.value()) else { return Vec::new() };
        let selecting = self.selecting(&object.meta.namespace);
        let lasting = selecting.workloads.iter().map(|(workload, _, labels)| (*workload, labels));
        let all = lasting.chain(selecting.batches.iter().map(|(workload, labels)| (*workload, labels)));
        all.filter(|(_, labels)| selector.matches(labels)).map(|(workload, _)| workload).collect()
    }

    /// The fault is with the selector that reaches too far. If both do, it is with the newer workload.
    pub(super) fn overlaps(&self, workload: &Object) -> Vec<Finding> {
        let selecting = self.selecting(&workload.meta.namespace);
        let is_it = |other: &Object| other.meta.uid == workload.meta.uid;
        let Some(own) = selecting.workloads.iter().find(|(other, ..)| is_it(other)) else { return Vec::new() };
        let overlap = |other| {
            let reaches =
                |((_, selector, _), (.., labels)): &(&(_, Selector, _), &(_, _, Labels))| selector.matches(labels);
            let pairs = [(own, other), (other, own)].into_iter().filter(reaches);
            let ((wide, selector, _), (narrow, ..)) = pairs.max_by_key(|((wide, ..), _): &(&(&Object, _, _), _)| {
                (wide.meta.creation_timestamp, &wide.meta.name)
            })?;
            let message =
                format!("selectors overlap: its selector {selector} also matches the Pods of {}", narrow.target());
            let fix = format!(
                "a selector cannot be changed, so create {} again with a label that only its Pods have",
                wide.target()
            );
            Some(Weight::Conflict.finding(CauseKind::OverlappingSelectors, wide.target(), message, fix))
        };
        selecting.workloads.iter().filter(|(other, ..)| !is_it(other)).filter_map(overlap).collect()
    }
}
