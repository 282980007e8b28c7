//! Objects as plain JSON, kept from a stream of deltas. The checks read these, and share nothing with the planners.

use std::{collections::BTreeMap, rc::Rc};

use bytes::Bytes;
use muster_model::{Json, Revision};
use muster_proto::Delta;
use serde_json::Value;

#[derive(Clone, Default)]
pub struct Mirror(BTreeMap<String, Rc<Value>>);

#[derive(Clone)]
pub struct Transition {
    pub revision: Revision,
    /// The text of `new`.
    pub json: Bytes,
    pub old: Option<Rc<Value>>,
    pub new: Option<Rc<Value>>,
}

impl Mirror {
    pub fn apply(&mut self, delta: &Delta) -> Transition {
        let new = serde_json::from_slice(&delta.json).ok().map(Rc::new);
        let old = match &new {
            Some(object) => self.0.insert(delta.uid.clone(), Rc::clone(object)),
            None => self.0.remove(&delta.uid),
        };
        Transition { revision: delta.revision, json: delta.json.clone(), old, new }
    }

    pub fn get(&self, uid: &str) -> Option<&Value> {
        self.0.get(uid).map(Rc::as_ref)
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.0.values().map(Rc::as_ref)
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.all().filter(move |object| object["kind"] == kind)
    }

    /// Those of a kind in the same namespace.
    pub fn beside<'a>(&'a self, other: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.of_kind(kind).filter(|object| object.namespace() == other.namespace())
    }

    pub fn controlled_by<'a>(&'a self, owner: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.of_kind(kind).filter(|object| object.controller() == Some(owner.uid()))
    }
}

/// What the checks ask of an object.
pub trait Object {
    fn uid(&self) -> &str;
    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    /// The label by which workloads select.
    fn app(&self) -> &str;
    /// As in `Pod/web`, or `Pod/team/web` outside the default namespace.
    fn title(&self) -> String;
    /// The UIDs of its owners.
    fn owners(&self) -> impl Iterator<Item = &str>;
    fn controller(&self) -> Option<&str>;
    fn is_deleting(&self) -> bool;
    fn has_finalizer(&self, name: &str) -> bool;
    fn holds(&self, condition: &str) -> bool;
    fn is_finished_pod(&self) -> bool;
    fn mounts_a_claim(&self) -> bool;
    fn selects(&self, object: &Value) -> bool;
}

impl Object for Value {
    fn uid(&self) -> &str {
        self["metadata"]["uid"].str()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].str()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].str()
    }

    fn app(&self) -> &str {
        self["metadata"]["labels"]["app"].str()
    }

    fn title(&self) -> String {
        match self.namespace() {
            "" | "default" => format!("{}/{}", self["kind"].str(), self.name()),
            namespace => format!("{}/{namespace}/{}", self["kind"].str(), self.name()),
        }
    }

    fn owners(&self) -> impl Iterator<Item = &str> {
        self["metadata"]["ownerReferences"].items().iter().map(|owner| owner["uid"].str())
    }

    fn controller(&self) -> Option<&str> {
        let owners = self["metadata"]["ownerReferences"].items();
        owners.iter().find(|owner| owner["controller"].is_true()).map(|owner| owner["uid"].str())
    }

    fn is_deleting(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_set()
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self["metadata"]["finalizers"].items().iter().any(|finalizer| finalizer == name)
    }

    fn holds(&self, condition: &str) -> bool {
        self["status"]["conditions"].items().iter().any(|found| found["type"] == condition && found["status"] == "True")
    }

    fn mounts_a_claim(&self) -> bool {
        self["spec"]["volumes"].items().iter().any(|volume| volume["persistentVolumeClaim"].is_set())
    }

    fn selects(&self, object: &Value) -> bool {
        let selector = &self["spec"]["selector"];
        let wanted = selector.get("matchLabels").unwrap_or(selector);
        wanted.entries().all(|(key, value)| object["metadata"]["labels"][key] == *value)
    }

    fn is_finished_pod(&self) -> bool {
        matches!(self["status"]["phase"].str(), "Succeeded" | "Failed")
    }
}

impl Transition {
    pub fn latest(&self) -> &Value {
        self.new.as_deref().or(self.old.as_deref()).unwrap_or(&Value::Null)
    }

    /// The object, if this began its deletion.
    pub fn condemned(&self) -> Option<&Value> {
        self.old.as_deref().filter(|old| !old.is_deleting() && self.new.as_deref().is_none_or(Object::is_deleting))
    }

    pub fn describe(&self) -> String {
        let object = self.latest();
        let verb = match (&self.old, &self.new) {
            (None, _) => "created",
            (_, None) => "removed",
            _ if self.condemned().is_some() => "marked",
            _ => "changed",
        };
        let spec = &object["spec"];
        let status = &object["status"];
        let facts = [
            &spec["replicas"],
            &status["availableReplicas"],
            &spec["nodeName"],
            &status["phase"],
            &object["metadata"]["finalizers"],
        ];
        let facts: Vec<_> = facts.iter().filter(|fact| fact.is_set()).map(|fact| fact.to_string()).collect();
        let owners =
            object["metadata"]["ownerReferences"].items().iter().map(|owner| format!(" <{}", owner["name"].str()));
        format!("{verb} {} @{} {}{}", object.title(), self.revision, facts.join(" "), owners.collect::<String>())
    }
}
