//! What can be wrong with each kind, and where to look next.

mod autoscaler;
mod deletion;
mod departure;
mod node;
mod pod;
mod references;
mod refusal;
mod refused_change;
mod resources;
mod scheduling;
mod selectors;
mod service;
mod template;
mod workload;

use std::rc::Rc;

pub use departure::departure;
use muster_catalog::Runs;
use muster_model::Json;
pub(crate) use references::serves;
use rustc_hash::{FxHashMap, FxHashSet};
pub use selectors::{Selecting, selector_of};

use crate::{Cause, CauseKind, Explainer, Health, Object, Snapshot, Step, Target, state::readiness, tree::MAX_DEPTH};

/// How near a finding is to the root. The first kind that there is becomes the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It stops the object, and will go on doing so.
    Fault,
    /// Wrong, though it stops nothing by itself.
    Conflict,
    /// It follows from a fault, if one is known.
    Symptom,
    /// Time should end it.
    Passing,
    /// The object is healthy all the same.
    Remark,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub weight: Weight,
    pub chain: Vec<Step>,
    pub cause: Cause,
}

impl Weight {
    fn finding(self, kind: CauseKind, object: Target, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding {
            weight: self,
            chain: Vec::new(),
            cause: Cause { kind, object, message: message.into(), fix: fix.into() },
        }
    }
}

impl Finding {
    /// Findings with the same gist are told once. Like Pods differ only in name.
    pub fn gist(&self) -> (CauseKind, Option<Target>, Option<String>) {
        let Cause { kind, object, message, .. } = &self.cause;
        let can_repeat = matches!(kind, CauseKind::Assumed | CauseKind::UnknownPort);
        (*kind, (object.kind != "Pod").then(|| object.clone()), can_repeat.then(|| message.clone()))
    }

    fn at_most(self, weight: Weight) -> Self {
        Self { weight: self.weight.max(weight), ..self }
    }
}

fn passing(object: &Object, message: impl Into<String>) -> Finding {
    Weight::Passing.finding(CauseKind::InProgress, object.target(), message, "wait")
}

/// For a doubt that only a running container could settle.
fn assumed(object: &Object, message: &str) -> Finding {
    let fix = "nothing, if that is so; only a real cluster can tell";
    Weight::Remark.finding(CauseKind::Assumed, object.target(), message, fix)
}

/// For a step that one of Muster's services takes within moments.
fn awaiting(service: &str, object: &Object, deed: &str) -> Finding {
    let fix = format!(
        "wait; if this lasts, check that the {service} service runs: a bare cluster lacks it unless --with or \
         MUSTER_CONTROLLERS names it"
    );
    Weight::Passing.finding(
        CauseKind::InProgress,
        object.target(),
        format!("the {service} service has yet to {deed}"),
        fix,
    )
}

fn step(object: &Object, like: usize) -> Step {
    Step { object: object.target(), state: object.state().text.clone(), like }
}

/// One question, on its way down from an object.
pub struct Inquiry<'e, 'a> {
    explainer: &'e Explainer<'a>,
    snapshot: &'a Snapshot,
    seen: FxHashSet<&'a str>,
    depth: usize,
}

impl<'e, 'a> Inquiry<'e, 'a> {
    pub fn new(explainer: &'e Explainer<'a>) -> Self {
        Self { explainer, snapshot: explainer.snapshot, seen: FxHashSet::default(), depth: 0 }
    }

    /// Each chain starts with the object. One that was looked at before gives nothing, so rings end.
    pub fn about(&mut self, object: &'a Object) -> Vec<Finding> {
        self.about_one_of(object, 0)
    }

    fn about_one_of(&mut self, object: &'a Object, like: usize) -> Vec<Finding> {
        if self.depth == MAX_DEPTH || !self.seen.insert(&object.meta.uid) {
            return Vec::new();
        }
        self.depth += 1;
        let mut findings = match object.built_in_kind() {
            _ if object.meta.is_deleting() => self.deletion(object),
            "Pod" => self.pod(object),
            "Node" => self.node(object),
            "PodDisruptionBudget" => self.budget(object),
            "HorizontalPodAutoscaler" => self.autoscaler(object),
            "PersistentVolumeClaim" => self.claim(object).into_iter().collect(),
            "Service" => self.service(object),
            _ => match object.workload().map(|kind| kind.runs) {
                Some(Runs::Replicas | Runs::OnEachNode) => self.workload(object),
                Some(Runs::ToCompletion) => self.job(object),
                Some(Runs::OnSchedule) => self.cron_job(object),
                None => self.other(object),
            },
        };
        self.depth -= 1;
        findings.extend(self.flaws(object).iter().cloned());
        let own_step = self.judged_step(object, like);
        findings.iter_mut().for_each(|finding| finding.chain.insert(0, own_step.clone()));
        findings
    }

    pub fn judged_step(&self, object: &'a Object, like: usize) -> Step {
        Step { object: object.target(), state: self.explainer.state(object).text.clone(), like }
    }

    /// The faults that an object's status does not show, because they lie between it and other objects. They follow no
    /// dependents, so the judgement of an object's health can afford them.
    pub fn flaws(&self, object: &'a Object) -> Rc<[Finding]> {
        // Most objects of a large cluster are such Pods, and remembering each would cost more than all the rest.
        if object.is("Pod") && self.snapshot.is_spoken_for(object) {
            return Rc::default();
        }
        if let Some(known) = self.explainer.flaws.borrow().get(&object.meta.uid) {
            return known.clone();
        }
        let flaws: Rc<[Finding]> = Rc::from(match object.built_in_kind() {
            _ if object.meta.is_deleting() => Vec::new(),
            "Service" => self.service_flaws(object),
            "Ingress" => self.ingress_flaws(object),
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" | "APIService" => {
                self.backend_flaws(object)
            }
            "RoleBinding" | "ClusterRoleBinding" => self.binding_flaws(object),
            "PodDisruptionBudget" => self.budget_flaw(object).into_iter().collect(),
            "HorizontalPodAutoscaler" => self.misaimed(object).into_iter().collect(),
            _ if object.workload().is_some() => [self.overlaps(object), self.template_flaws(object)].concat(),
            _ => self.template_flaws(object),
        });
        self.explainer.flaws.borrow_mut().insert(object.meta.uid.clone(), flaws.clone());
        flaws
    }

    /// Of like Pods one stands for all, so that ten thousand cost no more than a few.
    fn about_all(&mut self, objects: impl IntoIterator<Item = &'a Object>) -> Vec<Finding> {
        let mut places = FxHashMap::default();
        let mut samples = Vec::<(&Object, usize)>::new();
        for object in objects {
            let place = match object.is("Pod") {
                true => *places.entry(self.likeness(object)).or_insert(samples.len()),
                false => samples.len(),
            };
            match samples.get_mut(place) {
                Some((_, like)) => *like += 1,
                None => samples.push((object, 0)),
            }
        }
        samples.into_iter().flat_map(|(sample, like)| self.about_one_of(sample, like)).collect()
    }

    fn likeness(&self, pod: &'a Object) -> impl std::hash::Hash + Eq + use<'a> {
        let meta = &pod.meta;
        let state = pod.state();
        let troubled_node = self.node_of(pod).is_none_or(|node| node.state().health != Health::Healthy);
        // Annotations can make Pods of one template behave differently, and a Pod with no controller has no template.
        let pattern = (state.health != Health::Healthy)
            .then(|| (&meta.annotations, meta.controller().map_or(&meta.uid, |controller| &controller.uid)));
        (&meta.namespace, &state.text, &meta.finalizers, troubled_node.then_some(&state.node), pattern)
    }

    /// A custom resource, or a kind with no state of its own.
    fn other(&mut self, object: &'a Object) -> Vec<Finding> {
        let mut findings = self.about_all(self.snapshot.dependents(&object.meta.uid));
        if object.state().health == Health::Failing {
            let value = object.value();
            let said = [&readiness(&value)["message"], &value["status"]["message"]].map(Json::str);
            let message = said.into_iter().find(|text| !text.is_empty()).unwrap_or(&object.state().text);
            let message = format!("it reports: {message}");
            let fix = "see the logs of the controller that manages it";
            findings.push(Weight::Symptom.finding(CauseKind::Unready, object.target(), message, fix));
        }
        findings.extend(self.autoscalers_of(object));
        findings
    }

    /// The object whose Pod template a person would edit: a Pod's Deployment and not its ReplicaSet.
    pub fn author_of(&self, object: &'a Object) -> &'a Object {
        let above = |object: &&'a Object| self.snapshot.controller(object).filter(|owner| !owner.is(""));
        std::iter::successors(Some(object), above).take(MAX_DEPTH).last().unwrap_or(object)
    }
}
