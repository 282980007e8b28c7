//! What the controller reads of a budget, of a Pod's owner, and of the definition of an owner's kind.

use std::collections::BTreeMap;

use muster_controller::{Conditions, Kind};
use muster_model::{IntOrString, Json, Meta, Name, OwnerRef, Time, selector::Selector};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets.policy");

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Without one it selects no Pod, and with an empty one, all in its namespace.
    pub selector: Option<Selector>,
    pub min_available: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
}

impl Spec {
    /// Whether it is measured against the size that the Pods' owners ask for.
    pub fn is_relative(&self) -> bool {
        self.max_unavailable.is_some() || matches!(self.min_available, Some(IntOrString::String(_)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    /// The Pods whose eviction was granted and that have yet to go, each with the time of that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub disrupted_pods: BTreeMap<Name, Option<Time>>,
    pub disruptions_allowed: i64,
    pub current_healthy: i64,
    pub desired_healthy: i64,
    pub expected_pods: i64,
    pub conditions: Conditions,
}

/// An object of any kind that controls Pods or ReplicaSets.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub metadata: Meta,
    pub spec: Counts,
}

/// The whole numbers in a spec, by paths such as `.spec.replicas`. A custom resource's spec may be any JSON, and its
/// definition says which of these is its size.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Counts(BTreeMap<Name, i32>);

impl From<Value> for Counts {
    fn from(spec: Value) -> Self {
        let mut counts = Self::default();
        counts.gather(".spec", &spec);
        counts
    }
}

impl Counts {
    fn gather(&mut self, path: &str, value: &Value) {
        if let Some(count) = value.as_i64().and_then(|count| i32::try_from(count).ok()) {
            self.0.insert(path.into(), count);
        }
        for (name, field) in value.entries().filter(|(_, field)| field.is_object() || field.is_number()) {
            self.gather(&format!("{path}.{name}"), field);
        }
    }

    pub fn at(&self, path: &str) -> Option<i32> {
        self.0.get(path).copied()
    }
}

/// A CustomResourceDefinition. Its name is that of its resource, as in `fleets.example.com`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub metadata: Meta,
    pub spec: DefinitionSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct DefinitionSpec {
    group: Name,
    names: Names,
    versions: Vec<Version>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Names {
    kind: Name,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Version {
    name: Name,
    subresources: Subresources,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Subresources {
    scale: Option<Scale>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scale {
    spec_replicas_path: Name,
}

impl Definition {
    pub fn defines(&self, owner: &OwnerRef) -> bool {
        let group = owner.api_version.split_once('/').map(|(group, _)| group);
        self.spec.names.kind == owner.kind && group == Some(&self.spec.group)
    }

    /// Where the scale subresource finds an owner's size, if the owner's version has that subresource.
    pub fn replicas_path(&self, owner: &OwnerRef) -> Option<&str> {
        let (_, version) = owner.api_version.split_once('/')?;
        let version = self.spec.versions.iter().find(|known| known.name == version)?;
        Some(&version.subresources.scale.as_ref()?.spec_replicas_path)
    }
}

muster_controller::view!(Budget, Owner, Definition);
