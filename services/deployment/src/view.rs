use muster_controller::{Conditions, Kind};
use muster_model::{IntOrString, Meta, selector::Selector};
use muster_workload::{Dependent, Owner, Template};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{annotations::REVISION, pattern::Pattern};

#[derive(Deserialize)]
#[serde(try_from = "Stored")]
pub struct Deployment {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
    pub pattern: Pattern,
    selector: Selector,
}

#[derive(Deserialize)]
struct Stored {
    metadata: Meta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: i64,
    /// As it was written, which is how its ReplicaSets get it.
    pub selector: Value,
    pub template: Template,
    strategy: Strategy,
    pub min_ready_seconds: i32,
    pub revision_history_limit: usize,
    pub paused: bool,
    pub progress_deadline_seconds: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    /// The store sees to it that Recreate has none, and that RollingUpdate has.
    rolling_update: Option<Bounds>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bounds {
    max_surge: IntOrString,
    max_unavailable: IntOrString,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: i64,
    pub updated_replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub unavailable_replicas: i64,
    pub conditions: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
}

impl TryFrom<Stored> for Deployment {
    type Error = serde_json::Error;

    fn try_from(Stored { metadata, spec, status }: Stored) -> Result<Self, Self::Error> {
        let pattern = serde_json::from_str(spec.template.text())?;
        let selector = Selector::deserialize(&spec.selector)?;
        Ok(Self { metadata, spec, status, pattern, selector })
    }
}

impl Owner for Deployment {
    const KIND: Kind = Kind::DEPLOYMENT;

    fn selector(&self) -> &Selector {
        &self.selector
    }
}

impl Deployment {
    pub fn is_rolling(&self) -> bool {
        self.spec.strategy.rolling_update.is_some()
    }

    /// The most Pods that there may be during an update.
    pub fn max_replicas(&self) -> i64 {
        self.spec.replicas + self.max_surge()
    }

    /// The fewest Pods that must stay available.
    pub fn min_available(&self) -> i64 {
        let Some(bounds) = &self.spec.strategy.rolling_update else { return self.spec.replicas };
        // When both bounds round to zero, the update could never move.
        let least = i64::from(self.max_surge() == 0);
        (self.spec.replicas - bounds.max_unavailable.of_rounded_down(self.spec.replicas).max(least)).max(0)
    }

    fn max_surge(&self) -> i64 {
        let bounds = self.spec.strategy.rolling_update.as_ref();
        bounds.map_or(0, |bounds| bounds.max_surge.of_rounded_up(self.spec.replicas))
    }
}

#[derive(Deserialize)]
pub struct ReplicaSet {
    pub metadata: Meta,
    pub spec: SetSpec,
    #[serde(default)]
    pub status: SetStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetSpec {
    pub replicas: i64,
    pub min_ready_seconds: i32,
    pub template: Pattern,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetStatus {
    pub observed_generation: i64,
    pub replicas: i64,
    pub ready_replicas: i64,
    available_replicas: i64,
    pub conditions: Conditions,
}

impl ReplicaSet {
    /// The status lags while a set shrinks, and Pods that are about to go must not be counted on.
    pub fn available(&self) -> i64 {
        self.status.available_replicas.min(self.spec.replicas)
    }

    /// Whether it has no Pods, and can have none on the way.
    pub fn is_drained(&self) -> bool {
        self.spec.replicas == 0
            && self.status.replicas == 0
            && self.status.observed_generation >= self.metadata.generation
    }

    pub fn revision(&self) -> i64 {
        self.number(REVISION).unwrap_or(0)
    }

    /// An annotation that holds a count.
    pub fn number(&self, annotation: &str) -> Option<i64> {
        self.metadata.annotations.get(annotation)?.parse().ok().filter(|number| *number >= 0)
    }
}

impl Dependent for ReplicaSet {
    fn fills_place(&self) -> bool {
        !self.metadata.is_deleting()
    }

    fn ends_normally(&self, next: Option<&Self>) -> bool {
        let is_deleted = next.is_none_or(|next| next.metadata.is_deleting());
        is_deleted && self.status.ready_replicas >= self.spec.replicas
    }
}

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: Meta,
}

muster_controller::view!(Deployment, ReplicaSet, Pod);
