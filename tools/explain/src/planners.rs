//! The controllers' planners, fed from a snapshot as the store would feed them.

use std::cell::RefCell;

use bytes::Bytes;
use muster_catalog::{Controller, SCHEDULER};
use muster_controller::{Adviser, Clock, Plan};
use muster_model::{
    Json, Meta, Name, Uid,
    schema::table,
    selector::{FieldSelector, FieldTerm, Selector},
};
use muster_proto::Source;
use rustc_hash::FxHashMap;

use crate::{Object, Snapshot};

/// A planner's caches are filled when it is first asked, since most questions need few of the planners.
pub struct Planners<'a> {
    snapshot: &'a Snapshot,
    clock: Clock,
    loaded: RefCell<FxHashMap<&'static str, Option<Adviser>>>,
    previewer: RefCell<Option<Adviser>>,
}

/// The controller that acts on an object next. A Pod is the scheduler's until it has a node, and then the kubelet's.
fn controller_for(object: &Object) -> Option<&'static Controller> {
    let is_unscheduled = object.is("Pod") && object.state().node.is_empty();
    Controller::explaining(object.built_in_kind()).find(|controller| (controller.name == SCHEDULER) == is_unscheduled)
}

/// The service that acts on an object next, as `--without` names it.
pub fn service_for(object: &Object) -> &'static str {
    controller_for(object).map_or("", |controller| controller.name)
}

impl<'a> Planners<'a> {
    pub fn new(snapshot: &'a Snapshot, clock: Clock) -> Self {
        Self { snapshot, clock, loaded: RefCell::default(), previewer: RefCell::default() }
    }

    /// What the object's controller would do now. A planner may remember that it was asked, so ask once.
    pub fn plan(&self, object: &Object) -> Plan {
        let Some(controller) = controller_for(object) else { return Plan::default() };
        let load = || {
            let mut adviser = controller.adviser()?;
            adviser.load(&|source| self.fetch(source), self.clock);
            Some(adviser)
        };
        match self.loaded.borrow_mut().entry(controller.name).or_insert_with(load) {
            Some(adviser) => adviser.plan(&object.meta.uid, self.clock),
            None => Plan::default(),
        }
    }

    /// Asks the kubelet about a Pod that stands for a template. It is shown these Pods instead of the real ones.
    pub fn preview(&self, author: &Object) -> Plan {
        let load = || {
            let authors = || self.snapshot.all().filter(|object| self.snapshot.is_author(object));
            let fetch = |source: &Source| match source.resource.as_str() {
                "pods" => authors().map(stand_in_for).collect(),
                "nodes" => Vec::new(),
                _ => self.fetch(source),
            };
            let mut previewer = muster_kubelet::previewer();
            previewer.load(&fetch, self.clock);
            previewer
        };
        self.previewer.borrow_mut().get_or_insert_with(load).plan(&author.meta.uid, self.clock)
    }

    fn fetch(&self, source: &Source) -> Vec<(Uid, Bytes)> {
        let Some((group, kind)) = self.kind_of(&source.resource) else { return Vec::new() };
        let labels: Selector = source.label_selector.parse().unwrap_or_default();
        let terms = source.field_selector.parse().map(|FieldSelector(terms)| terms).unwrap_or_default();
        let is_wanted = |object: &&Object| {
            let controller = object.meta.controller().map_or("", |controller| &controller.kind);
            object.group() == group
                && (source.namespace.is_empty() || object.meta.namespace == source.namespace)
                && (source.controller_kinds.is_empty() || source.controller_kinds.iter().any(|kind| kind == controller))
                && labels.matches(&object.meta.labels)
                && terms.iter().all(|term| holds(term, object))
        };
        let wanted = self.snapshot.of_kind(&kind).filter(is_wanted);
        wanted.map(|object| (object.meta.uid.clone(), object.json.clone())).collect()
    }

    /// The group and kind of a resource such as `pods`, `Deployment.apps` or `apps.v1.example.com`.
    fn kind_of(&self, resource: &str) -> Option<(Name, Name)> {
        let (name, rest) = resource.split_once('.').unwrap_or((resource, ""));
        let without_version = rest.split_once('.').map(|(_, group)| group);
        [Some(rest), without_version].into_iter().flatten().find_map(|group| {
            let built_in = table().resources.iter().find(|it| it.group == group && it.plural == name);
            let defined = || {
                let mut definitions = self.snapshot.of_kind("CustomResourceDefinition");
                let found = definitions.find(|definition| definition.meta.name == format!("{name}.{group}"))?;
                Some(found.value()["spec"]["names"]["kind"].str().into())
            };
            let kind = name.starts_with(char::is_uppercase).then(|| Name::from(name));
            Some((group.into(), kind.or(built_in.map(|it| it.kind.into())).or_else(defined)?))
        })
    }
}

/// A Pod from a template, under the name and the UID of the template's owner.
fn stand_in_for(author: &Object) -> (Uid, Bytes) {
    let Meta { name, namespace, uid, .. } = &author.meta;
    let mut pod = author.template();
    for (field, value) in [("name", name), ("namespace", namespace), ("uid", uid)] {
        pod.field("metadata").set(field, value.as_str());
    }
    (uid.clone(), pod.to_string().into())
}

/// The fields by which controllers select Pods are at hand without parsing.
fn holds(FieldTerm { field, value, equal }: &FieldTerm, object: &Object) -> bool {
    let is_equal = match field.as_str() {
        "spec.nodeName" if object.is("Pod") => object.state().node == *value,
        "status.phase" if object.is("Pod") => format!("{:?}", object.state().phase) == *value,
        path => path.split('.').fold(&object.value(), |part, name| &part[name]).str() == value,
    };
    is_equal == *equal
}
