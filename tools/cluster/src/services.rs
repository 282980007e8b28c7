//! The one list of controllers, from which `muster up`, `muster serve` and `--without` all work.
//!
//! A new controller needs a line here, and one in `docker-compose.yml` and its overlay.

use muster_controller::Driver;

use crate::{Error, Nodes};

/// A service that follows the store and writes to it: every one but the store, the gateway and the dashboard.
pub struct Controller {
    pub name: &'static str,
    /// What it does, for `--help`.
    pub summary: &'static str,
    pub drivers: fn(&Nodes) -> Vec<Driver>,
}

pub const DASHBOARD: &str = "dashboard";
pub const KUBELET: &str = "kubelet";

#[rustfmt::skip]
pub const CONTROLLERS: &[Controller] = &[
    controller("autoscaler", "Sizes workloads as their HorizontalPodAutoscalers say", |_| muster_autoscaler::drivers()),
    controller("cronjob", "Makes Jobs on schedule", |_| muster_cronjob::drivers()),
    controller("daemonset", "Keeps a Pod of each DaemonSet on every node that suits it", |_| muster_daemonset::drivers()),
    controller("deployment", "Rolls Deployments out through ReplicaSets", |_| muster_deployment::drivers()),
    controller("disruption", "Says how many evictions each PodDisruptionBudget allows", |_| muster_disruption::drivers()),
    controller("endpoints", "Lists the Pods behind each Service", |_| muster_endpoints::drivers()),
    controller("garbage-collector", "Deletes objects whose owner or namespace is gone", |_| muster_garbage_collector::drivers()),
    controller("job", "Runs the Pods of Jobs to completion", |_| muster_job::drivers()),
    controller(KUBELET, "Plays nodes, and the Pods that are bound to them", kubelet),
    controller("node-lifecycle", "Notices lost nodes, and evicts or removes their Pods", |_| muster_node_lifecycle::drivers()),
    controller("replicaset", "Keeps each ReplicaSet at its number of Pods", |_| muster_replicaset::drivers()),
    controller("replication-controller", "Keeps each ReplicationController at its number of Pods", |_| muster_replicaset::replication_controller_drivers()),
    controller("scheduler", "Binds Pods to nodes", |_| muster_scheduler::drivers()),
    controller("statefulset", "Keeps the numbered Pods and claims of StatefulSets", |_| muster_statefulset::drivers()),
    controller("volumes", "Binds, provisions and reclaims simulated volumes", |_| muster_volumes::drivers()),
];

const fn controller(name: &'static str, summary: &'static str, drivers: fn(&Nodes) -> Vec<Driver>) -> Controller {
    Controller { name, summary, drivers }
}

/// Takes the kubelet's place on a virtual clock.
pub const QUIET_KUBELET: Controller = controller(KUBELET, "Plays nodes without their heartbeats", |nodes| {
    muster_kubelet::drivers_without_heartbeats(nodes.clone())
});

fn kubelet(nodes: &Nodes) -> Vec<Driver> {
    muster_kubelet::drivers(nodes.clone())
}

pub(crate) fn names() -> Vec<&'static str> {
    CONTROLLERS.iter().map(|controller| controller.name).collect()
}

impl Controller {
    /// The Lease that its replicas compete for. Kubelets compete only if they play the same nodes.
    pub fn lease(&self, nodes: &Nodes) -> String {
        match self.name {
            KUBELET => format!("muster-{KUBELET}-{}", nodes.first_node),
            name => format!("muster-{name}"),
        }
    }

    pub fn named(name: &str) -> Result<&'static Self, Error> {
        let found = CONTROLLERS.iter().find(|controller| controller.name == name);
        found.ok_or_else(|| Error::UnknownController(name.into()))
    }
}
