use muster_controller::{Conditions, Kind};
use muster_model::{Meta, Name, Quantity, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const AUTOSCALER: Kind =
    Kind::new("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers.v2.autoscaling");

#[derive(Deserialize)]
pub struct Autoscaler {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
muster_controller::view!(Autoscaler);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub scale_target_ref: Reference,
    pub min_replicas: i64,
    pub max_replicas: i64,
    pub metrics: Vec<Metric>,
    pub behavior: Option<Behavior>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metric {
    pub r#type: Name,
    #[serde(alias = "containerResource")]
    pub resource: Option<ResourceMetric>,
    #[serde(rename = "pods", alias = "object", alias = "external")]
    pub custom: Value,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ResourceMetric {
    pub name: Name,
    /// `None` stands for the whole Pod.
    pub container: Option<Name>,
    pub target: Goal,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Goal {
    pub average_value: Option<Quantity>,
    pub average_utilization: i64,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Behavior {
    pub scale_up: Rules,
    pub scale_down: Rules,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rules {
    pub stabilization_window_seconds: Option<i32>,
    pub select_policy: Name,
    pub policies: Vec<Policy>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub r#type: Name,
    pub value: i64,
    pub period_seconds: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub last_scale_time: Option<Time>,
    pub current_replicas: i64,
    pub desired_replicas: i64,
    pub current_metrics: Option<Vec<Value>>,
    pub conditions: Conditions,
}
