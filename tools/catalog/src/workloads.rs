//! The built-in kinds that make Pods from a template, and how they differ.

use muster_model::Json;
use serde_json::Value;

#[derive(Debug)]
pub struct WorkloadKind {
    pub group: &'static str,
    pub kind: &'static str,
    /// As the store takes it.
    pub resource: &'static str,
    pub runs: Runs,
    /// The JSON pointer to the spec of the Pods that it makes.
    pub pod_spec: &'static str,
    /// `None` if a new template starts no rollout.
    pub history: Option<History>,
}

/// How a workload runs its Pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    /// It keeps `spec.replicas` of them, and has a scale subresource.
    Replicas,
    /// It keeps one on each node that suits it.
    OnEachNode,
    /// It runs them until enough have succeeded. Its template cannot change.
    ToCompletion,
    /// It makes a Job at each scheduled time, and so never finishes.
    OnSchedule,
}

/// Where a kind keeps its earlier templates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    ReplicaSets,
    ControllerRevisions,
}

/// The Pods of a workload that keeps them running, as its spec and status count them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PodCounts {
    pub wanted: i64,
    pub present: i64,
    pub ready: i64,
    pub available: i64,
    /// Zero for a kind without a history.
    pub updated: i64,
}

const TEMPLATE: &str = "/spec/template/spec";

/// Owners come before what they own, so that whoever lists the kinds in this order meets an object's owner first.
pub const WORKLOADS: &[WorkloadKind] = &[
    WorkloadKind {
        group: "apps",
        kind: "Deployment",
        resource: "deployments.apps",
        runs: Runs::Replicas,
        pod_spec: TEMPLATE,
        history: Some(History::ReplicaSets),
    },
    WorkloadKind {
        group: "batch",
        kind: "CronJob",
        resource: "cronjobs.batch",
        runs: Runs::OnSchedule,
        pod_spec: "/spec/jobTemplate/spec/template/spec",
        history: None,
    },
    WorkloadKind {
        group: "apps",
        kind: "ReplicaSet",
        resource: "replicasets.apps",
        runs: Runs::Replicas,
        pod_spec: TEMPLATE,
        history: None,
    },
    WorkloadKind {
        group: "",
        kind: "ReplicationController",
        resource: "replicationcontrollers",
        runs: Runs::Replicas,
        pod_spec: TEMPLATE,
        history: None,
    },
    WorkloadKind {
        group: "apps",
        kind: "StatefulSet",
        resource: "statefulsets.apps",
        runs: Runs::Replicas,
        pod_spec: TEMPLATE,
        history: Some(History::ControllerRevisions),
    },
    WorkloadKind {
        group: "apps",
        kind: "DaemonSet",
        resource: "daemonsets.apps",
        runs: Runs::OnEachNode,
        pod_spec: TEMPLATE,
        history: Some(History::ControllerRevisions),
    },
    WorkloadKind {
        group: "batch",
        kind: "Job",
        resource: "jobs.batch",
        runs: Runs::ToCompletion,
        pod_spec: TEMPLATE,
        history: None,
    },
];

impl WorkloadKind {
    /// A custom kind may have the same name, so compare the group unless the kind is known to be built in.
    pub fn named(kind: &str) -> Option<&'static Self> {
        WORKLOADS.iter().find(|workload| workload.kind == kind)
    }

    /// Whether its Pods are meant to run for ever, as opposed to running to an end.
    pub fn keeps_pods_running(&self) -> bool {
        matches!(self.runs, Runs::Replicas | Runs::OnEachNode)
    }

    /// `None` if its Pods run to an end.
    pub fn pod_counts(&self, spec: &Value, status: &Value) -> Option<PodCounts> {
        match self.runs {
            Runs::Replicas => Some(PodCounts {
                wanted: spec["replicas"].int(),
                present: status["replicas"].int(),
                ready: status["readyReplicas"].int(),
                available: status["availableReplicas"].int(),
                updated: status["updatedReplicas"].int(),
            }),
            Runs::OnEachNode => Some(PodCounts {
                wanted: status["desiredNumberScheduled"].int(),
                present: status["currentNumberScheduled"].int(),
                ready: status["numberReady"].int(),
                available: status["numberAvailable"].int(),
                updated: status["updatedNumberScheduled"].int(),
            }),
            Runs::ToCompletion | Runs::OnSchedule => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_model::schema::table;

    use super::*;
    use crate::Controller;

    #[test]
    fn each_entry_agrees_with_the_api_and_has_one_controller() {
        for workload in WORKLOADS {
            let WorkloadKind { group, kind, .. } = *workload;
            let served = table().resources.iter().find(|it| it.group == group && it.kind == kind).unwrap();
            assert_eq!(workload.resource, format!("{}.{group}", served.plural).trim_end_matches('.'));

            let mut message = table().kind(format!("{group}/v1").trim_start_matches('/'), kind).unwrap();
            for name in workload.pod_spec.split('/').skip(1) {
                message = message.field(name).unwrap().struct_type().unwrap();
            }
            assert!(message.field("containers").is_some(), "{kind}");
            assert_eq!(Controller::explaining(kind).count(), 1, "{kind}");
        }
    }
}
