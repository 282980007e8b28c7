use std::ops::Range;

use muster_controller::{Conditions, Kind};
use muster_model::{Json, Labels, Meta, Name, selector::Selector};
use muster_workload::{Owner, Template, Versioned};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize)]
pub struct StatefulSet {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

/// A PersistentVolumeClaim.
#[derive(Deserialize)]
pub struct Claim {
    pub metadata: Meta,
}
muster_controller::view!(StatefulSet, Claim);

impl Claim {
    pub const KIND: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: u32,
    pub service_name: Name,
    pub min_ready_seconds: i32,
    pub volume_claim_templates: Vec<Value>,
    #[serde(rename = "persistentVolumeClaimRetentionPolicy")]
    pub retention: Retention,
    pub selector: SetSelector,
    template: Template,
    ordinals: Ordinals,
    pod_management_policy: Name,
    update_strategy: Strategy,
    revision_history_limit: i32,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct SetSelector {
    whole: Selector,
    /// Claims are given these.
    pub match_labels: Labels,
}

impl TryFrom<Value> for SetSelector {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(Self { whole: Selector::deserialize(&value)?, match_labels: Labels::deserialize(&value["matchLabels"])? })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retention {
    pub when_deleted: Name,
    pub when_scaled: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ordinals {
    start: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: Name,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: u32,
    pub ready_replicas: u32,
    pub available_replicas: u32,
    pub current_replicas: u32,
    pub updated_replicas: u32,
    pub current_revision: Name,
    pub update_revision: Name,
    pub collision_count: i32,
    pub conditions: Conditions,
}

impl StatefulSet {
    pub fn ordinals(&self) -> Range<u32> {
        self.spec.ordinals.start..self.spec.ordinals.start.saturating_add(self.spec.replicas)
    }

    pub fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.metadata.name)
    }

    /// The inverse of [`Self::pod_name`].
    pub fn ordinal_of(&self, pod_name: &str) -> Option<u32> {
        let digits = pod_name.strip_prefix(self.metadata.name.as_str())?.strip_prefix('-')?;
        digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with(['0', '+']))
    }

    /// The name of a template's claims, less the ordinal.
    pub fn claim_prefix(&self, template: &Value) -> String {
        format!("{}-{}", template["metadata"]["name"].str(), self.metadata.name)
    }

    pub fn is_ordered(&self) -> bool {
        self.spec.pod_management_policy != "Parallel"
    }

    pub fn is_rolling(&self) -> bool {
        self.spec.update_strategy.r#type != "OnDelete"
    }

    /// Whether a rolling update leaves this ordinal alone.
    pub fn is_below_partition(&self, ordinal: u32) -> bool {
        let partition = self.spec.update_strategy.rolling_update.as_ref().map_or(0, |rolling| rolling.partition);
        ordinal < self.ordinals().start.saturating_add(partition)
    }

    /// Without `rollingUpdate`, the status decides which revision a new Pod gets.
    pub fn plans_by_status(&self) -> bool {
        self.is_rolling() && self.spec.update_strategy.rolling_update.is_none()
    }

    /// Whether a new Pod with this ordinal is made from the revision that the set is leaving.
    pub fn keeps_old_revision(&self, ordinal: u32) -> bool {
        match self.spec.update_strategy.rolling_update {
            Some(_) => self.is_below_partition(ordinal),
            None => {
                self.plans_by_status() && ordinal < self.ordinals().start.saturating_add(self.status.current_replicas)
            }
        }
    }
}

impl Owner for StatefulSet {
    const KIND: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets.apps");

    fn selector(&self) -> &Selector {
        &self.spec.selector.whole
    }
}

impl Versioned for StatefulSet {
    const HASH_LABEL: &'static str = "controller.kubernetes.io/hash";

    fn template(&self) -> &Template {
        &self.spec.template
    }

    fn history_limit(&self) -> usize {
        self.spec.revision_history_limit.try_into().unwrap_or(usize::MAX)
    }

    fn collision_count(&self) -> i32 {
        self.status.collision_count
    }
}
