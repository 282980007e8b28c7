//! What a Pod counts as while a resize has yet to be made.
//!
//! Quotas and the scheduler count each container as the larger of what its spec asks for and what its status says that
//! it has. If the resize is infeasible they count only the latter, since the node will never grant more.

use muster_model::Name;
use serde::Deserialize;

use crate::{PodSpec, Requirements, ResourceList};

/// Whether a Pod's spec has changed since it was made, which spares all other Pods from having their status read.
/// A deletion moves the generation too.
pub fn may_be_resized(generation: i64, is_deleting: bool) -> bool {
    generation > 1 + i64::from(is_deleting)
}

/// The narrow view of a Pod's `status`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResizeStatus {
    conditions: Vec<Condition>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: Name,
    reason: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Name,
    resources: Option<Requirements>,
    allocated_resources: ResourceList,
}

impl PodSpec {
    /// Replaces the containers' resources with what they count as.
    pub fn count_resize(&mut self, status: &ResizeStatus) {
        let pending = status.conditions.iter().find(|condition| condition.r#type == "PodResizePending");
        let is_infeasible = pending.is_some_and(|condition| condition.reason == "Infeasible");
        let sidecars = self.init_containers.iter_mut().filter(|container| container.restart_policy == "Always");
        for container in sidecars.chain(&mut self.containers) {
            let mut statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
            let Some(own) = statuses.find(|own| own.name == container.name) else { continue };
            let Some(held) = &own.resources else { continue };
            if is_infeasible {
                container.resources = Requirements::default();
            }
            raise(&mut container.resources.requests, &held.requests);
            raise(&mut container.resources.requests, &own.allocated_resources);
            raise(&mut container.resources.limits, &held.limits);
        }
    }
}

fn raise(amounts: &mut ResourceList, floors: &ResourceList) {
    for (name, &floor) in floors {
        amounts.entry(name.clone()).and_modify(|amount| *amount = floor.max(*amount)).or_insert(floor);
    }
}
