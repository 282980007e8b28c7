//! The objects of a cluster at one moment.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use muster_model::{Name, Uid};
use muster_proto::{FollowResponse, Source};
use rustc_hash::FxHashMap;

use crate::{Health, Object, Target, causes::selector_of};

/// What a snapshot must hold: every resource, since any kind can own a workload, hold up a deletion, or be what an operator
/// acts on. `*` leaves Events out, so they are named beside it.
pub fn sources() -> Vec<Source> {
    ["*", "events"].map(|resource| Source { resource: resource.into(), ..Source::default() }).into()
}

/// A clone shares the objects.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    by_uid: FxHashMap<Uid, Arc<Object>>,
    by_name: BTreeMap<Target, Arc<Object>>,
    by_owner: FxHashMap<Uid, BTreeMap<Target, Arc<Object>>>,
    speed: Option<f64>,
}

impl Snapshot {
    /// Adds an object, or replaces the one with its UID. What is no object is ignored.
    pub fn insert(&mut self, json: Bytes) {
        let Some(object) = Object::parse(json).map(Arc::new) else { return };
        let place = object.target();
        self.remove(&object.meta.uid);
        if let Some(predecessor) = self.by_name.get(&place).cloned() {
            self.remove(&predecessor.meta.uid);
        }
        for owner in &object.meta.owner_references {
            self.by_owner.entry(owner.uid.clone()).or_default().insert(place.clone(), object.clone());
        }
        self.by_name.insert(place, object.clone());
        self.by_uid.insert(object.meta.uid.clone(), object);
    }

    pub fn remove(&mut self, uid: &str) {
        let Some(object) = self.by_uid.remove(uid) else { return };
        let place = object.target();
        self.by_name.remove(&place);
        for owner in &object.meta.owner_references {
            if self.by_owner.get_mut(&owner.uid).is_some_and(|rest| rest.remove(&place).is_some() && rest.is_empty()) {
                self.by_owner.remove(&owner.uid);
            }
        }
    }

    /// Takes a message of a Follow stream.
    pub fn apply(&mut self, response: FollowResponse) {
        self.speed = Some(response.speed).filter(|speed| *speed > 0.0).or(self.speed);
        for delta in response.deltas {
            if delta.json.is_empty() { self.remove(&delta.uid) } else { self.insert(delta.json) }
        }
    }

    /// The cluster's `--speed`.
    pub(crate) fn speed(&self) -> f64 {
        self.speed.unwrap_or(1.0)
    }

    pub fn get(&self, uid: &str) -> Option<&Object> {
        self.by_uid.get(uid).map(Arc::as_ref)
    }

    pub fn find(&self, target: &Target) -> Option<&Object> {
        let has_its_name = |object: &&Object| {
            (&object.kind, &object.meta.namespace, &object.meta.name) == (&target.kind, &target.namespace, &target.name)
        };
        let named = self.from(target).take_while(has_its_name);
        named
            .filter(|object| target.group.is_empty() || object.group() == target.group)
            .min_by_key(|object| object.built_in_kind().is_empty())
    }

    /// In order of kind, namespace and name.
    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.by_name.values().map(Arc::as_ref)
    }

    /// In order of namespace and name.
    pub fn of_kind<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let kind = Name::from(kind);
        self.from(&Target::new(&kind, "", "")).take_while(move |object| object.kind == kind)
    }

    /// The objects of a built-in kind in one namespace.
    pub(crate) fn in_namespace<'a>(
        &'a self,
        kind: &str,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        let first = Target::new(kind, namespace, "");
        (self.from(&first))
            .take_while(move |object| object.kind == first.kind && object.meta.namespace == first.namespace)
            .filter(|object| object.is(&object.kind))
    }

    /// In order of kind and name. A reference does not reach across namespaces.
    pub fn dependents<'a>(&'a self, uid: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let home = self.get(uid).map(|owner| &owner.meta.namespace).filter(|home| !home.is_empty());
        let referring = self.by_owner.get(uid).into_iter().flat_map(BTreeMap::values).map(Arc::as_ref);
        referring.filter(move |dependent| home.is_none_or(|home| dependent.meta.namespace == *home))
    }

    /// The unfinished Pods that the `spec.selector` of a Service, a budget or a workload matches, in order of name.
    pub fn selected_pods(&self, object: &Object) -> Vec<&Object> {
        let Some(selector) = selector_of(object, &object.value()) else { return Vec::new() };
        let pods = self.in_namespace("Pod", &object.meta.namespace);
        pods.filter(|pod| selector.matches(&pod.meta.labels) && !pod.state().has_finished()).collect()
    }

    pub(crate) fn owners<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        let referred = object.meta.owner_references.iter().filter_map(|owner| self.get(&owner.uid));
        referred.filter(|owner| owner.meta.namespace.is_empty() || owner.meta.namespace == object.meta.namespace)
    }

    pub(crate) fn controller<'a>(&'a self, object: &'a Object) -> Option<&'a Object> {
        self.owners(object).find(|owner| object.is_controlled_by(owner))
    }

    /// Whether it is a Pod or a workload that another workload controls, and that therefore speaks for it.
    pub(crate) fn is_spoken_for(&self, object: &Object) -> bool {
        let is_work = object.is("Pod") || object.workload().is_some();
        is_work && self.controller(object).is_some_and(|owner| owner.workload().is_some())
    }

    /// Whether it holds the spec of Pods that run or are yet to run, as a person wrote it.
    pub(crate) fn is_author(&self, object: &Object) -> bool {
        let has_work_ahead = || match object.built_in_kind() {
            "Pod" => !object.state().has_finished(),
            "Job" => object.state().health == Health::Progressing,
            _ => object.workload().is_some(),
        };
        !self.is_spoken_for(object) && has_work_ahead()
    }

    fn from<'a>(&'a self, first: &Target) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.by_name.range(first.clone()..).map(|(_, object)| object.as_ref())
    }
}
