//! Wires the caches to the planner. An autoscaler is evaluated only when something that it reads has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use muster_controller::{
    Cache, Change, Clock, Controller, Index, Kind, Outcome, Plan, Queue, SelectorIndex, Source, Unreadable, Update,
};
use muster_model::{Meta, Name, Time, Uid, selector::Selector};
use muster_pod_behaviour::{LoadOwner, Meter, MeteredPod, Rules};
use serde::Deserialize;

use crate::{
    history::History,
    plan::{Observed, plan},
    targets::{BUILT_IN, Definition, KindKey, Targets, kind_key},
    view::{AUTOSCALER, Autoscaler},
};

pub struct Autoscalers {
    scalers: Cache<Autoscaler>,
    by_kind: Index<KindKey, Autoscaler>,
    by_target: Index<(KindKey, Name, Name), Autoscaler>,
    histories: BTreeMap<Uid, History>,
    reaches: BTreeMap<Uid, Arc<Reach>>,
    by_pod_labels: SelectorIndex<Reach>,
    definitions: Cache<Definition>,
    targets: Targets,
    meter: Meter,
}

/// An autoscaler with its target's selector.
#[derive(Deserialize)]
struct Reach {
    metadata: Meta,
    selector: Selector,
}
muster_controller::view!(Reach);

impl Default for Autoscalers {
    fn default() -> Self {
        Self {
            scalers: Cache::default(),
            by_kind: Index::default(),
            by_target: Index::default(),
            histories: BTreeMap::new(),
            reaches: BTreeMap::new(),
            by_pod_labels: SelectorIndex::new(|reach| Some(&reach.selector)),
            definitions: Cache::default(),
            targets: Targets::default(),
            meter: Meter::default(),
        }
    }
}

fn target_kind(scaler: &Autoscaler) -> KindKey {
    kind_key(&scaler.spec.scale_target_ref.api_version, &scaler.spec.scale_target_ref.kind)
}

fn uids<'a>(scalers: impl Iterator<Item = &'a Autoscaler>) -> Vec<Uid> {
    scalers.map(|scaler| scaler.metadata.uid.clone()).collect()
}

impl Autoscalers {
    fn claimants<'a>(&'a self, pod: &'a MeteredPod) -> impl Iterator<Item = &'a Meta> {
        self.by_pod_labels.selecting(&pod.metadata.namespace, &pod.metadata.labels).map(|reach| &reach.metadata)
    }

    /// Queues an autoscaler whose target may have changed, and those with which it now shares Pods or no longer does.
    fn retarget(&mut self, uid: Uid, queue: &mut Queue<Uid>) {
        let new = self.scalers.get(&uid).and_then(|Autoscaler { metadata, spec, .. }| {
            let selector = self.targets.scale(&metadata.namespace, &spec.scale_target_ref).ok()?.selector.ok()?;
            Some(Arc::new(Reach { metadata: metadata.clone(), selector }))
        });
        let update = Update { old: self.reaches.remove(&uid), new };
        self.reaches.extend(update.new.clone().map(|reach| (uid.clone(), reach)));
        self.by_pod_labels.update(&update);
        if update.changes(|reach| &reach.selector) {
            for pod in update.both().flat_map(|reach| self.meter.select(&reach.metadata.namespace, &reach.selector)) {
                queue.extend(self.claimants(pod).map(|rival| rival.uid.clone()));
            }
        }
        queue.add(uid);
    }

    fn note_scaler(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.scalers.apply(change);
        self.by_kind.update(&update, |scaler| [target_kind(scaler)]);
        self.by_target.update(&update, |scaler| {
            [(target_kind(scaler), scaler.metadata.namespace.clone(), scaler.spec.scale_target_ref.name.clone())]
        });
        if update.changes(|scaler| &scaler.spec) {
            match update.new {
                Some(_) => self.histories.entry(change.uid.clone()).or_default().quiet_until = Time::default(),
                None => drop(self.histories.remove(&change.uid)),
            }
            self.retarget(change.uid.clone(), queue);
        }
    }

    fn note_target(&mut self, kind: &Kind, change: &Change, queue: &mut Queue<Uid>) {
        if BUILT_IN.contains(kind) {
            let loaded = self.meter.observe_owner(change).only(|owner| owner.load().is_some());
            if let Some(owner) = loaded.latest().filter(|_| loaded.changes(LoadOwner::load)) {
                queue.extend(uids(self.scalers.in_namespace(&owner.metadata.namespace)));
            }
        }
        let Some((kind, update)) = self.targets.observe(kind, change) else { return };
        let Some(Meta { namespace, name, .. }) = update.latest().map(|target| &target.metadata) else { return };
        for uid in uids(self.by_target.get(&(kind, namespace.clone(), name.clone()))) {
            self.retarget(uid, queue);
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Autoscalers,
    /// CustomResourceDefinitions, which can give a kind a scale subresource.
    Definitions,
    Rules,
    Pods,
    /// The objects of one kind that can be scaled.
    Targets(Kind),
}

impl Controller for Autoscalers {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "horizontal-pod-autoscaler";
    const IS_PERIODIC: bool = true;

    fn sources(&self) -> Vec<(Input, Source)> {
        let mut sources = vec![(Input::Autoscalers, Source::of(&AUTOSCALER))];
        if !self.scalers.is_empty() {
            sources.push((Input::Definitions, Source::resource("customresourcedefinitions.apiextensions.k8s.io")));
            sources.push((Input::Rules, Rules::source()));
            sources.push((Input::Pods, Source::of(&Kind::POD)));
            let kinds = self.targets.kinds_to_follow(|kind| self.by_kind.count(kind) > 0);
            sources.extend(kinds.map(|kind| (Input::Targets(kind.clone()), Source::of(kind))));
        }
        sources
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Autoscalers => self.note_scaler(change, queue),
            Input::Definitions => {
                self.targets.note_definition(&self.definitions.apply(change));
                uids(self.scalers.iter()).into_iter().for_each(|uid| self.retarget(uid, queue));
            }
            Input::Rules => {
                if self.meter.rules.observe(change) {
                    queue.extend(uids(self.scalers.iter()));
                }
            }
            Input::Pods => {
                for pod in self.meter.observe_pod(change).both() {
                    queue.extend(self.claimants(pod).map(|scaler| scaler.uid.clone()));
                }
            }
            Input::Targets(kind) => self.note_target(kind, change, queue),
        }
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        match input {
            Input::Autoscalers => object.metadata.uid == *uid,
            Input::Definitions | Input::Rules => false,
            Input::Pods | Input::Targets(_) => {
                self.scalers.get(uid).is_some_and(|scaler| scaler.metadata.namespace == object.metadata.namespace)
            }
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some((scaler, history)) = self.scalers.get(uid).zip(self.histories.get_mut(uid)) else {
            return Plan::default();
        };
        if !clock.has_reached(history.quiet_until) {
            return Plan::default().wake_at(history.quiet_until);
        }
        let namespace = &scaler.metadata.namespace;
        let reach = self.reaches.get(uid).into_iter();
        let pods: Vec<_> = reach.flat_map(|reach| self.meter.select(namespace, &reach.selector)).collect();
        let claimants = pods.iter().flat_map(|pod| self.by_pod_labels.selecting(namespace, &pod.metadata.labels));
        let claimants: BTreeSet<_> = claimants.map(|reach| &reach.metadata.name).collect();
        let observed = self.targets.scale(namespace, &scaler.spec.scale_target_ref).map(|scale| Observed {
            scale,
            samples: pods.iter().map(|pod| (*pod, self.meter.usage_of(pod))).collect(),
            claimants: claimants.iter().map(|name| format!("{namespace}/{name}")).collect(),
        });
        plan(scaler, observed, history, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], _: Clock, _: &mut Queue<Uid>) {
        let Some(history) = self.histories.get_mut(uid) else { return };
        let Some(scaling) = outcomes.iter().find(|outcome| outcome.write.subresource == "scale") else { return };
        let refusal = scaling.refusal().map(|status| status.message.clone());
        if scaling.result.is_err() {
            history.take_back_step();
            // A lost race is tried again at once, and a new refusal is reported at once.
            if refusal.is_none() || history.refusal.is_none() {
                history.quiet_until = Time::default();
            }
        }
        history.refusal = refusal;
    }
}
