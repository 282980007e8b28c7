//! What the controller reads of a budget, and of a Pod's owner.

use muster_controller::{Conditions, Kind};
use muster_model::{IntOrString, Meta, selector::Selector};
use serde::{Deserialize, Deserializer, Serialize};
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
    #[serde(deserialize_with = "if_well_formed")]
    pub spec: OwnerSpec,
}

#[derive(Debug, Default)]
pub struct OwnerSpec {
    pub replicas: Option<i32>,
}

/// The spec of a custom resource may be any JSON. One whose `replicas` is no count gives no size.
fn if_well_formed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<OwnerSpec, D::Error> {
    let spec = Value::deserialize(deserializer)?;
    Ok(OwnerSpec { replicas: i32::deserialize(&spec["replicas"]).ok() })
}

muster_controller::view!(Budget, Owner);
