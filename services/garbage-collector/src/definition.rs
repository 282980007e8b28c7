//! The deletion of a CustomResourceDefinition's objects.

use muster_model::{Meta, Name, keys::CLEANUP_FINALIZER};
use muster_proto::Propagation;
use muster_runtime::{Kind, Plan};
use serde::Deserialize;

use crate::{
    BURST,
    graph::{Graph, Group, Target, owners},
    object::{GroupKind, Object, remove_finalizer},
};

pub const DEFINITION: Kind =
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions.apiextensions.k8s.io");

#[derive(Deserialize)]
pub struct Definition {
    pub metadata: Meta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}
muster_runtime::view!(Definition);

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
        self.spec.versions.iter().any(|found| found.served && found.name == version)
    }

    pub fn is_namespaced(&self) -> bool {
        self.spec.scope == "Namespaced"
    }
}

pub fn plan(definition: &Definition, graph: &Graph) -> Plan {
    if !definition.metadata.is_deleting() || !definition.metadata.has_finalizer(CLEANUP_FINALIZER) {
        return Plan::default();
    }
    if let Some(kind) = definition.group_kind() {
        let objects = Group::OfCustomKind(kind.clone());
        if graph.members(&objects).next().is_some() {
            return graph.live(&objects).take(BURST).map(|object| object.delete(Propagation::Default)).collect();
        }
        // Once the kind is unknown its objects no longer count as absent, so their dependents must go first.
        let dangles =
            |object: &Object| owners(object).any(|owner| matches!(graph.target(object, owner), Target::Absent));
        if graph.live(&Group::WithOwnerOfCustomKind(kind)).any(dangles) {
            return Plan::default();
        }
    }
    remove_finalizer(&DEFINITION, &definition.metadata, CLEANUP_FINALIZER).into()
}
