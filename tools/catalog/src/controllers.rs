//! Every controller. A new one needs an entry here, and one in `docker-compose.yml` and its overlay.
//!
//! Runs on a virtual clock move the controllers in this order, so reordering them changes what a seed gives.

use muster_controller::{Adviser, Driver};

use crate::Nodes;

/// A service that follows the store and writes to it: every one but the store, the gateway and the dashboard.
pub struct Controller {
    /// As `muster serve` and `--without` take it.
    pub name: &'static str,
    /// What it does, for `--help`.
    pub summary: &'static str,
    pub drivers: fn(&Nodes) -> Vec<Driver>,
    explains: Option<Explains>,
}

/// The kind that `muster why` can ask a controller about.
struct Explains {
    kind: &'static str,
    adviser: fn() -> Adviser,
}

pub const KUBELET: &str = "kubelet";
pub const SCHEDULER: &str = "scheduler";

pub const CONTROLLERS: &[Controller] = &[
    Controller {
        name: "autoscaler",
        summary: "Sizes workloads as their HorizontalPodAutoscalers say",
        drivers: |_| muster_autoscaler::drivers(),
        explains: Some(Explains { kind: "HorizontalPodAutoscaler", adviser: muster_autoscaler::adviser }),
    },
    Controller {
        name: "cronjob",
        summary: "Makes Jobs on schedule",
        drivers: |_| muster_cronjob::drivers(),
        explains: Some(Explains { kind: "CronJob", adviser: muster_cronjob::adviser }),
    },
    Controller {
        name: "daemonset",
        summary: "Keeps a Pod of each DaemonSet on every node that suits it",
        drivers: |_| muster_daemonset::drivers(),
        explains: Some(Explains { kind: "DaemonSet", adviser: muster_daemonset::adviser }),
    },
    Controller {
        name: "deployment",
        summary: "Rolls Deployments out through ReplicaSets",
        drivers: |_| muster_deployment::drivers(),
        explains: Some(Explains { kind: "Deployment", adviser: muster_deployment::adviser }),
    },
    Controller {
        name: "disruption",
        summary: "Says how many evictions each PodDisruptionBudget allows",
        drivers: |_| muster_disruption::drivers(),
        explains: Some(Explains { kind: "PodDisruptionBudget", adviser: muster_disruption::adviser }),
    },
    Controller {
        name: "endpoints",
        summary: "Lists the Pods behind each Service",
        drivers: |_| muster_endpoints::drivers(),
        explains: None,
    },
    Controller {
        name: "garbage-collector",
        summary: "Deletes objects whose owner or namespace is gone",
        drivers: |_| muster_garbage_collector::drivers(),
        explains: None,
    },
    Controller {
        name: "job",
        summary: "Runs the Pods of Jobs to completion",
        drivers: |_| muster_job::drivers(),
        explains: Some(Explains { kind: "Job", adviser: muster_job::adviser }),
    },
    Controller {
        name: KUBELET,
        summary: "Plays nodes, and the Pods that are bound to them",
        drivers: |nodes| muster_kubelet::drivers(nodes.clone()),
        explains: Some(Explains { kind: "Pod", adviser: muster_kubelet::adviser }),
    },
    Controller {
        name: "node-lifecycle",
        summary: "Notices lost nodes, and evicts or removes their Pods",
        drivers: |_| muster_node_lifecycle::drivers(),
        explains: None,
    },
    Controller {
        name: "replicaset",
        summary: "Keeps each ReplicaSet at its number of Pods",
        drivers: |_| muster_replicaset::drivers(),
        explains: Some(Explains { kind: "ReplicaSet", adviser: muster_replicaset::adviser }),
    },
    Controller {
        name: "replication-controller",
        summary: "Keeps each ReplicationController at its number of Pods",
        drivers: |_| muster_replicaset::replication_controller_drivers(),
        explains: Some(Explains {
            kind: "ReplicationController",
            adviser: muster_replicaset::replication_controller_adviser,
        }),
    },
    Controller {
        name: SCHEDULER,
        summary: "Binds Pods to nodes",
        drivers: |_| muster_scheduler::drivers(),
        explains: Some(Explains { kind: "Pod", adviser: muster_scheduler::adviser }),
    },
    Controller {
        name: "statefulset",
        summary: "Keeps the numbered Pods and claims of StatefulSets",
        drivers: |_| muster_statefulset::drivers(),
        explains: Some(Explains { kind: "StatefulSet", adviser: muster_statefulset::adviser }),
    },
    Controller {
        name: "volumes",
        summary: "Binds, provisions and reclaims simulated volumes",
        drivers: |_| muster_volumes::drivers(),
        explains: Some(Explains { kind: "PersistentVolumeClaim", adviser: muster_volumes::adviser }),
    },
];

/// Takes the kubelet's place on a virtual clock, where heartbeats would keep the cluster from ever coming to rest.
pub const QUIET_KUBELET: Controller = Controller {
    name: KUBELET,
    summary: "Plays nodes without their heartbeats",
    drivers: |nodes| muster_kubelet::drivers_without_heartbeats(nodes.clone()),
    explains: None,
};

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a controller; the controllers are {all}", all = names().join(", "))]
pub struct UnknownController(pub String);

fn names() -> Vec<&'static str> {
    CONTROLLERS.iter().map(|controller| controller.name).collect()
}

impl Controller {
    pub fn named(name: &str) -> Result<&'static Self, UnknownController> {
        let found = CONTROLLERS.iter().find(|controller| controller.name == name);
        found.ok_or_else(|| UnknownController(name.into()))
    }

    /// The controllers that can be asked about a built-in kind. Only Pods have two: the scheduler and the kubelet.
    pub fn explaining(kind: &str) -> impl Iterator<Item = &'static Self> {
        CONTROLLERS.iter().filter(move |controller| controller.explains.as_ref().is_some_and(|it| it.kind == kind))
    }

    /// Every controller, with [`QUIET_KUBELET`] as the kubelet.
    pub fn all_without_heartbeats() -> impl Iterator<Item = &'static Self> {
        CONTROLLERS.iter().map(|controller| if controller.name == KUBELET { &QUIET_KUBELET } else { controller })
    }

    /// A new copy of its planner, with empty caches and no store.
    pub fn adviser(&self) -> Option<Adviser> {
        self.explains.as_ref().map(|explains| (explains.adviser)())
    }

    /// The Lease that its replicas compete for. Kubelets compete only if they play the same nodes.
    pub fn lease(&self, nodes: &Nodes) -> String {
        match self.name {
            KUBELET => format!("muster-{KUBELET}-{}", nodes.first_node),
            name => format!("muster-{name}"),
        }
    }
}
