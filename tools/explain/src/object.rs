//! One object of a snapshot, and how objects are named.

use std::{fmt, sync::OnceLock};

use bytes::Bytes;
use muster_catalog::WorkloadKind;
use muster_model::{Json, Meta, Name, schema::table};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::State;

/// An object by name. It need not exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Target {
    /// Such as `Deployment`.
    pub kind: Name,
    /// Empty for a cluster-wide object.
    pub namespace: Name,
    pub name: Name,
    /// Empty for the core group. In a question it then stands for any group.
    pub group: Name,
}

impl Target {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into(), group: Name::default() }
    }

    #[must_use]
    pub fn in_group(self, group: &str) -> Self {
        Self { group: group.into(), ..self }
    }

    /// A kubectl command about this object, as in `kubectl -n shop rollout undo deployment/web`.
    pub(crate) fn kubectl(&self, verb: &str) -> String {
        match self.namespace.as_str() {
            "" | "default" => format!("kubectl {verb} {self}"),
            namespace => format!("kubectl -n {namespace} {verb} {self}"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    pub api_version: Name,
    pub kind: Name,
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(skip)]
    pub json: Bytes,
    #[serde(skip)]
    is_built_in: bool,
    #[serde(skip)]
    state: OnceLock<State>,
}

impl Object {
    pub(crate) fn parse(json: Bytes) -> Option<Self> {
        let mut object: Self = serde_json::from_str(std::str::from_utf8(&json).ok()?).ok()?;
        object.is_built_in = table().kind(&object.api_version, &object.kind).is_some();
        object.json = json;
        if object.is("Secret") {
            object.forget_values();
        }
        Some(object)
    }

    /// Only a Secret's keys bear on a Pod. An annotation from `kubectl apply` would repeat the values.
    fn forget_values(&mut self) {
        let mut secret = self.value();
        secret.field("data").fields_mut().values_mut().for_each(|value| *value = "".into());
        secret.field("metadata").unset("annotations");
        (self.meta.annotations, self.json) = (Default::default(), secret.to_string().into());
    }

    pub fn target(&self) -> Target {
        Target::new(&self.kind, &self.meta.namespace, &self.meta.name).in_group(self.group())
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Parsed anew each time, since the parsed form of many objects would take ten times their memory.
    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    /// What its own status says. [`Explainer::state`](crate::Explainer::state) adds what other objects show.
    pub fn state(&self) -> &State {
        self.state.get_or_init(|| State::of(self))
    }

    /// Empty for a custom resource, whose kind may have the name of a built-in one.
    pub(crate) fn built_in_kind(&self) -> &str {
        if self.is_built_in { &self.kind } else { "" }
    }

    /// What the catalog knows of its kind, if it is a built-in workload.
    pub(crate) fn workload(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::named(self.built_in_kind())
    }

    /// The Pod template of a workload, with its `metadata` and `spec`, or `null`. A Pod is its own template.
    pub(crate) fn template(&self) -> Value {
        if self.is("Pod") {
            return self.value();
        }
        let pointer = self.workload().and_then(|kind| kind.pod_spec.strip_suffix("/spec"));
        pointer.and_then(|pointer| Some(self.value().pointer_mut(pointer)?.take())).unwrap_or_default()
    }

    /// Whether it is a workload that keeps Pods running, and asks for at least one.
    pub(crate) fn wants_pods(&self) -> bool {
        let value = self.value();
        let counts = self.workload().and_then(|kind| kind.pod_counts(&value["spec"], &value["status"]));
        counts.is_some_and(|counts| counts.wanted > 0)
    }

    pub(crate) fn is(&self, kind: &str) -> bool {
        self.built_in_kind() == kind
    }

    /// Another object of its namespace.
    pub(crate) fn beside(&self, kind: &str, name: &str) -> Target {
        Target::new(kind, &self.meta.namespace, name)
    }

    pub(crate) fn is_controlled_by(&self, owner: &Self) -> bool {
        self.meta.controller().is_some_and(|controller| controller.uid == owner.meta.uid)
    }
}

/// The condition of this type in an object's status, or `null`.
pub(crate) fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}
