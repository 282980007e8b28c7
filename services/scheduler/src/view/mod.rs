//! What the scheduler reads of each object.

mod pod;
mod rules;

use std::collections::BTreeMap;

pub use muster_controller::Shared;
use muster_model::{Meta, Name, selector::Selector};
use muster_placement::{ResourceList, Taint};
pub use pod::{ClaimKind, ClaimRef, Pod, Reader, Ticket};
pub use rules::{NodeRules, PodRules, Role, Spread, Term, marks};
use serde::{Deserialize, de::IgnoredAny};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub allocatable: ResourceList,
}

#[derive(Debug, Deserialize)]
pub struct Namespace {
    pub metadata: Meta,
}

/// A PodDisruptionBudget.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    pub spec: BudgetSpec,
    pub status: BudgetStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct BudgetSpec {
    pub selector: Selector,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub disruptions_allowed: i64,
    pub disrupted_pods: BTreeMap<Name, IgnoredAny>,
}

muster_controller::view!(Node, Namespace, Budget);
