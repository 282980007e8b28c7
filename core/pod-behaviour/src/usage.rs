//! What Pods use: one answer for the metrics API and for the autoscaler.

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Conditions, Index, LabelIndex, Update};
use muster_model::{Meta, Name, Quantity, Uid, quantity::Format, selector::Selector};
use serde::Deserialize;

use crate::Rules;

const LOAD: &str = "muster.sim/load-cpu";

/// Feed it the rules, the Pods, and the objects of [`Meter::OWNERS`].
#[derive(Default)]
pub struct Meter {
    pub rules: Rules,
    pods: Cache<MeteredPod>,
    by_label: LabelIndex<MeteredPod>,
    serving_by_controller: Index<Uid, MeteredPod>,
    owners: Cache<LoadOwner>,
    owners_by_controller: Index<Uid, LoadOwner>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub cpu: Quantity,
    pub memory: Quantity,
}

#[derive(Deserialize)]
pub struct MeteredPod {
    pub metadata: Meta,
    pub spec: PodSpec,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Name,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    /// Those of the Pod as a whole.
    pub resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Name,
    image: Name,
    restart_policy: Name,
    pub resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub requests: BTreeMap<Name, Quantity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: Name,
    conditions: Conditions,
}

#[derive(Deserialize)]
pub struct LoadOwner {
    pub metadata: Meta,
}

muster_controller::view!(MeteredPod, LoadOwner);

impl LoadOwner {
    pub fn load(&self) -> Option<Quantity> {
        self.metadata.annotations.get(LOAD)?.parse().ok().filter(|load: &Quantity| !load.is_negative())
    }
}

impl MeteredPod {
    pub fn phase(&self) -> &str {
        &self.status.phase
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.is_true("Ready")
    }

    /// Its containers and sidecars. The first stands for all of the Pod's usage.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        let sidecars = self.spec.init_containers.iter().filter(|init| init.restart_policy == "Always");
        self.spec.containers.iter().chain(sidecars)
    }

    fn takes_load(&self) -> bool {
        self.phase() == "Running" && self.is_ready() && !self.metadata.is_deleting()
    }
}

fn controller_uid(meta: &Meta) -> Option<Uid> {
    meta.controller().map(|controller| controller.uid.clone())
}

impl Meter {
    /// The resources that can carry a load for their Pods to share.
    pub const OWNERS: [&str; 4] =
        ["deployments.apps", "replicasets.apps", "statefulsets.apps", "replicationcontrollers"];

    pub fn observe_pod(&mut self, change: &Change) -> Update<MeteredPod> {
        let update = self.pods.apply(change);
        self.by_label.update(&update);
        self.serving_by_controller.update(&update.only(MeteredPod::takes_load), |pod| controller_uid(&pod.metadata));
        update
    }

    pub fn observe_owner(&mut self, change: &Change) -> Update<LoadOwner> {
        let update = self.owners.apply(change);
        self.owners_by_controller.update(&update, |owner| controller_uid(&owner.metadata));
        update
    }

    pub fn pods(&self) -> &Cache<MeteredPod> {
        &self.pods
    }

    pub fn select<'a>(
        &'a self,
        namespace: &Name,
        selector: &'a Selector,
    ) -> impl Iterator<Item = &'a MeteredPod> + use<'a> {
        self.by_label.select(namespace, selector)
    }

    /// `None` unless the Pod runs.
    pub fn usage_of(&self, pod: &MeteredPod) -> Option<Usage> {
        let images =
            pod.spec.containers.iter().chain(&pod.spec.init_containers).map(|container| container.image.as_str());
        let behaviour = (pod.phase() == "Running").then(|| self.rules.behaviour_of(&pod.metadata, images))?;
        let controller = pod.metadata.controller().and_then(|controller| self.owners.get(&controller.uid));
        let above = controller.and_then(|owner| self.owners.get(&owner.metadata.controller()?.uid));
        // A Deployment's load is shared by all its ReplicaSets, whose copies of the annotation may be stale.
        let of_owner =
            above.into_iter().chain(controller).find_map(|owner| Some((owner.load()?, owner.metadata.uid.clone())));
        let pool =
            || above.map(|owner| owner.metadata.uid.clone()).or(controller_uid(&pod.metadata)).unwrap_or_default();
        let cpu = match of_owner.or_else(|| Some((behaviour.load_cpu?, pool()))).filter(|_| pod.takes_load()) {
            Some((load, pool)) => share(load, self.serving_under(&pool)),
            None => behaviour.cpu,
        };
        Some(Usage { cpu, memory: behaviour.memory })
    }

    fn serving_under(&self, owner: &Uid) -> usize {
        let below = self.owners_by_controller.get(owner).map(|set| &set.metadata.uid);
        below.chain([owner]).map(|controller| self.serving_by_controller.count(controller)).sum()
    }
}

/// To the nearest thousandth.
fn share(load: Quantity, pods: usize) -> Quantity {
    let pods = (pods as i64).max(1);
    Quantity::from_millis(load.millis().saturating_add(pods / 2) / pods, Format::Decimal)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn change(name: &str, controller: &str, annotations: Value, is_ready: bool) -> Change {
        let owners = [json!({"uid": controller, "controller": !controller.is_empty()})];
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        let object = json!({
            "metadata": {"name": name, "uid": name, "annotations": annotations, "ownerReferences": owners},
            "spec": {}, "status": {"phase": "Running", "conditions": [ready]},
        });
        Change::new(name.into(), Some(object.to_string().into()))
    }

    #[test]
    fn a_load_is_shared_among_the_ready_pods_of_whatever_carries_it() {
        for (on_deployment, on_old_set, on_pods, expected) in [
            ("", "", "", ["5m", "5m", "5m", "5m"]),
            ("200m", "9", "", ["67m", "67m", "5m", "67m"]),
            ("", "200m", "", ["100m", "100m", "5m", "5m"]),
            ("", "", "300m", ["100m", "100m", "5m", "100m"]),
            ("-1", "much", "", ["5m", "5m", "5m", "5m"]),
        ] {
            let mut meter = Meter::default();
            for (name, controller, load) in [("web", "", on_deployment), ("old", "web", on_old_set), ("new", "web", "")]
            {
                meter.observe_owner(&change(name, controller, json!({LOAD: load}), true));
            }
            for (name, set, is_ready) in
                [("a", "old", true), ("b", "old", true), ("c", "old", false), ("d", "new", true)]
            {
                meter.observe_pod(&change(name, set, json!({"muster.sim/cpu": "5m", LOAD: on_pods}), is_ready));
            }
            let usage: Vec<_> = meter.pods().iter().map(|pod| meter.usage_of(pod).unwrap().cpu.to_string()).collect();
            assert_eq!(usage, expected);
        }
    }
}
