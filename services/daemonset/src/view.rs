use muster_controller::{Conditions, Kind};
use muster_model::{IntOrString, Meta, Name, selector::Selector};
use muster_placement::Taint;
use muster_workload::{Owner, REVISION_LABEL, Template, Versioned};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct DaemonSet {
    pub metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub min_ready_seconds: i32,
    pub update_strategy: Strategy,
    selector: Selector,
    template: Template,
    revision_history_limit: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    r#type: Name,
    rolling_update: RollingUpdate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RollingUpdate {
    max_unavailable: IntOrString,
    max_surge: IntOrString,
}

/// How old Pods give way, and on how many nodes at once.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    OnDelete,
    DeleteFirst(usize),
    CreateFirst(usize),
}

impl Strategy {
    pub fn pace(&self, nodes: usize) -> Pace {
        let of = |limit: &IntOrString| usize::try_from(limit.of_rounded_up(nodes.max(1) as i64)).unwrap_or(0);
        match of(&self.rolling_update.max_surge) {
            _ if self.r#type == "OnDelete" => Pace::OnDelete,
            0 => Pace::DeleteFirst(of(&self.rolling_update.max_unavailable).max(1)),
            surge => Pace::CreateFirst(surge),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub desired_number_scheduled: usize,
    pub current_number_scheduled: usize,
    pub updated_number_scheduled: usize,
    pub number_misscheduled: usize,
    pub number_ready: usize,
    pub number_available: usize,
    pub number_unavailable: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
    pub conditions: Conditions,
}

#[derive(Deserialize)]
pub struct Node {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: NodeSpec,
}
muster_controller::view!(DaemonSet, Node);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub taints: Vec<Taint>,
}

impl Owner for DaemonSet {
    const KIND: Kind = Kind::new("apps/v1", "DaemonSet", "daemonsets.apps");

    fn selector(&self) -> &Selector {
        &self.spec.selector
    }
}

impl Versioned for DaemonSet {
    const HASH_LABEL: &'static str = REVISION_LABEL;

    fn template(&self) -> &Template {
        &self.spec.template
    }

    fn history_limit(&self) -> usize {
        self.spec.revision_history_limit
    }

    fn collision_count(&self) -> i32 {
        self.status.collision_count.unwrap_or(0)
    }
}
