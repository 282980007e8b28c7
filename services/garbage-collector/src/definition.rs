//! What the collector needs to know of a CustomResourceDefinition.

use muster_controller::{Conditions, Kind};
use muster_model::{Meta, Name};
use serde::Deserialize;

use crate::object::GroupKind;

pub const DEFINITION: Kind =
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions.apiextensions.k8s.io");

#[derive(Deserialize)]
pub struct Definition {
    pub metadata: Meta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}
muster_controller::view!(Definition);

#[derive(Deserialize)]
struct Spec {
    group: Name,
    scope: Name,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    name: Name,
    #[serde(default)]
    served: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    accepted_names: Names,
    conditions: Option<Conditions>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Names {
    kind: Name,
}

impl Definition {
    /// `None` while another definition holds the kind that it asks for, whose objects are not this one's.
    pub fn group_kind(&self) -> Option<GroupKind> {
        let kind = &self.status.accepted_names.kind;
        (!kind.is_empty()).then(|| GroupKind { group: self.spec.group.clone(), kind: kind.clone() })
    }

    pub fn serves(&self, version: &str) -> bool {
        let is_established =
            self.status.conditions.as_ref().is_some_and(|conditions| conditions.is_true("Established"));
        is_established && self.spec.versions.iter().any(|found| found.served && found.name == version)
    }

    pub fn is_namespaced(&self) -> bool {
        self.spec.scope == "Namespaced"
    }
}
