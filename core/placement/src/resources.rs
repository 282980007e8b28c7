//! What a Pod requests and is limited to, from its containers.

use std::collections::BTreeMap;

use muster_model::{Name, Quantity};
use serde::Deserialize;

use crate::{Amounts, Demand, Port};

pub type ResourceList = BTreeMap<Name, Quantity>;

/// The `resources` of a container or a Pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: ResourceList,
    pub limits: ResourceList,
}

/// What one container takes of a node.
#[derive(Clone, Copy, Debug)]
pub struct ContainerNeeds<'a> {
    pub resources: &'a Requirements,
    pub ports: &'a [Port],
    /// False for an init container that ends before the next one starts.
    pub keeps_running: bool,
}

/// The parts of a Pod that take room.
#[derive(Clone, Copy, Debug)]
pub struct Footprint<'a, I> {
    /// In the order in which they start: init containers first.
    pub containers: I,
    /// `spec.resources`, which stands in for the containers' sum where it is set.
    pub pod_level: &'a Requirements,
    pub overhead: &'a ResourceList,
}

impl<'a, I: Iterator<Item = ContainerNeeds<'a>> + Clone> Footprint<'a, I> {
    pub fn requests(&self) -> ResourceList {
        let mut requests = self.peak(|resources| &resources.requests);
        self.overhead.iter().for_each(|(name, &amount)| add(&mut requests, name, amount));
        requests
    }

    /// Overhead does not limit a resource that has no limit.
    pub fn limits(&self) -> ResourceList {
        let mut limits = self.peak(|resources| &resources.limits);
        for (name, limit) in &mut limits {
            *limit = *limit + self.overhead.get(name).copied().unwrap_or_default();
        }
        limits
    }

    pub fn demand(&self) -> Demand {
        let ports = self.containers.clone().filter(|container| container.keeps_running).flat_map(|it| it.ports);
        Demand {
            requests: Amounts::from(&self.requests()),
            host_ports: ports.filter(|port| port.host_port > 0).cloned().collect(),
        }
    }

    /// The most that is in use at one time. An init container runs beside the sidecars that started before it.
    fn peak(&self, list: impl Fn(&Requirements) -> &ResourceList) -> ResourceList {
        let mut running = ResourceList::new();
        let mut peak = ResourceList::new();
        for container in self.containers.clone() {
            for (name, &amount) in list(container.resources) {
                let now = running.get(name).copied().unwrap_or_default() + amount;
                peak.entry(name.clone()).and_modify(|most| *most = now.max(*most)).or_insert(now);
                if container.keeps_running {
                    running.insert(name.clone(), now);
                }
            }
        }
        peak.extend(list(self.pod_level).iter().map(|(name, &amount)| (name.clone(), amount)));
        peak
    }
}

fn add(list: &mut ResourceList, name: &Name, amount: Quantity) {
    list.entry(name.clone()).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::PodSpec;

    fn cpu(amount: &str) -> Value {
        json!({"resources": {"requests": {"cpu": amount}}})
    }

    fn sidecar(amount: &str) -> Value {
        json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": amount}}})
    }

    #[test]
    fn a_pod_requests_the_most_that_runs_at_one_time() {
        let cases = [
            (json!({"containers": [cpu("1"), cpu("500m"), {}]}), "1500m"),
            (json!({"initContainers": [cpu("3"), cpu("2")], "containers": [cpu("1")]}), "3"),
            (json!({"initContainers": [sidecar("1")], "containers": [cpu("1")]}), "2"),
            (json!({"initContainers": [sidecar("1"), cpu("3")], "containers": [cpu("1")]}), "4"),
            (json!({"initContainers": [cpu("3"), sidecar("1")], "containers": [cpu("1")]}), "3"),
            (json!({"overhead": {"cpu": "250m"}, "containers": [cpu("1")]}), "1250m"),
            (json!({"resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "1"}, "containers": [cpu("1")]}), "5"),
        ];
        for (spec, wanted) in cases {
            let read: PodSpec = serde_json::from_value(spec.clone()).unwrap();
            assert_eq!(read.footprint().requests()["cpu"].to_string(), wanted, "{spec}");
        }
    }

    #[test]
    fn overhead_adds_only_to_limits_that_exist() {
        let containers = json!([{"resources": {"limits": {"cpu": "1"}}}]);
        let spec = json!({"overhead": {"cpu": "1", "memory": "1Gi"}, "containers": containers});
        let limits = serde_json::from_value::<PodSpec>(spec).unwrap().footprint().limits();
        assert_eq!(json!(limits), json!({"cpu": "2"}));
    }
}
