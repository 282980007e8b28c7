//! A Pod as its owner sees it.
//!
//! An owner's controller caches every Pod that it might claim, so this view is kept small: it holds conclusions, such as
//! since when the Pod is ready, and not the status that they were drawn from.

use muster_controller::Clock;
use muster_model::{Meta, Name, Time, time::seconds};
use muster_placement::NodeAffinity;
use serde::{Deserialize, Serialize};

use crate::{Dependent, churn::SOON};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Stored")]
pub struct Pod {
    pub metadata: Meta,
    /// Empty until it is scheduled.
    pub node: Name,
    /// The one node that its affinity names, as that of a DaemonSet's Pod does.
    pub pinned_to: Name,
    pub phase: Phase,
    /// `None` while it is not ready.
    pub ready_since: Option<Time>,
    /// The most restarts of any one container.
    pub restarts: i32,
    /// Why it failed, if its node said.
    pub failure: Option<Box<str>>,
    /// What its `DisruptionTarget` condition says is ending it.
    pub disruption: Option<Disruption>,
    /// Whether a taint could end it as soon as it is placed: it tolerates one only briefly, or its node has yet to admit it.
    pub is_exposed_to_taints: bool,
}
muster_controller::view!(Pod);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disruption {
    /// A client evicted it, as a drain does.
    ByClient,
    /// The cluster is ending it, for a taint, a preemption or a lost node.
    ByCluster,
}

/// In the order in which a scale-down takes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Pending,
    Running = 2,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown = 1,
}

impl Pod {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Neither finished nor on its way out.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.metadata.is_deleting()
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some()
    }

    /// When it has been ready for `minReadySeconds`, if it stays so.
    pub fn available_at(&self, min_ready_seconds: i32, clock: Clock) -> Option<Time> {
        let since = self.ready_since?;
        Some(if min_ready_seconds > 0 {
            clock.deadline(since, seconds(min_ready_seconds))
        } else {
            since.min(clock.now)
        })
    }

    pub fn is_available(&self, min_ready_seconds: i32, clock: Clock) -> bool {
        self.available_at(min_ready_seconds, clock).is_some_and(|time| clock.has_reached(time))
    }
}

impl Dependent for Pod {
    fn fills_place(&self) -> bool {
        self.is_active()
    }

    fn ends_normally(&self, next: Option<&Self>) -> bool {
        match next {
            Some(next) if next.metadata.is_deleting() => match next.disruption {
                None => true,
                Some(Disruption::ByClient) => self.is_ready(),
                Some(Disruption::ByCluster) => false,
            },
            Some(_) => false,
            // Its last states were missed, so a client's deletion is certain only if no taint can have evicted it.
            None => !self.is_exposed_to_taints && self.disruption != Some(Disruption::ByCluster),
        }
    }
}

/// When the next of the ready Pods turns available.
pub fn next_available(pods: &[&Pod], min_ready_seconds: i32, clock: Clock) -> Option<Time> {
    if min_ready_seconds <= 0 {
        return None;
    }
    let times = pods.iter().filter_map(|pod| pod.available_at(min_ready_seconds, clock));
    times.filter(|time| !clock.has_reached(*time)).min()
}

#[derive(Deserialize)]
struct Stored {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Name,
    affinity: Option<Affinity>,
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Toleration {
    toleration_seconds: Option<i64>,
}

impl Toleration {
    fn is_brief(&self) -> bool {
        self.toleration_seconds.is_some_and(|count| seconds(count) <= SOON)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
}

impl Affinity {
    fn only_node(&self) -> Option<Name> {
        match self.node_affinity.required.as_ref()?.named_nodes()?[..] {
            [node] => Some(node.clone()),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    reason: String,
    message: String,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: Name,
    status: Name,
    reason: Name,
    /// Parsed only for the one condition that is read.
    last_transition_time: Option<Name>,
}

impl Condition {
    fn disruption(&self) -> Option<Disruption> {
        let by = if self.reason == "EvictionByEvictionAPI" { Disruption::ByClient } else { Disruption::ByCluster };
        (self.r#type == "DisruptionTarget" && self.status == "True").then_some(by)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    restart_count: i32,
}

impl From<Stored> for Pod {
    fn from(Stored { metadata, spec, status }: Stored) -> Self {
        let ready =
            status.conditions.iter().find(|condition| condition.r#type == "Ready" && condition.status == "True");
        let since = |ready: &Condition| ready.last_transition_time.as_ref()?.parse().ok();
        let why: Vec<_> = [status.reason, status.message].into_iter().filter(|part| !part.is_empty()).collect();
        let awaits_admission = !spec.node_name.is_empty() && status.container_statuses.is_empty();
        Self {
            is_exposed_to_taints: awaits_admission || spec.tolerations.iter().any(Toleration::is_brief),
            node: spec.node_name,
            pinned_to: spec.affinity.and_then(|affinity| affinity.only_node()).unwrap_or_default(),
            phase: status.phase,
            ready_since: ready.map(|ready| since(ready).unwrap_or(metadata.creation_timestamp)),
            restarts: status.container_statuses.iter().map(|container| container.restart_count).max().unwrap_or(0),
            failure: (status.phase == Phase::Failed && !why.is_empty()).then(|| why.join(": ").into()),
            disruption: status.conditions.iter().find_map(Condition::disruption),
            metadata,
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_controller::{Kind, Source};

    use super::Pod;

    /// Most of what the store sends to controllers is Pods, so a view that stopped naming its fields would be costly.
    #[test]
    fn a_source_of_these_views_asks_for_little_of_each_pod() {
        let mut paths = Source::of(&Kind::POD).trimmed_to::<Pod>().request().unwrap().paths;
        paths.sort();
        let expected = [
            "metadata",
            "spec.affinity.nodeAffinity",
            "spec.nodeName",
            "spec.tolerations.tolerationSeconds",
            "status.conditions.lastTransitionTime",
            "status.conditions.reason",
            "status.conditions.status",
            "status.conditions.type",
            "status.containerStatuses.restartCount",
            "status.message",
            "status.phase",
            "status.reason",
        ];
        assert_eq!(paths, expected);
    }
}
