//! How much of a node is left.

use std::collections::BTreeMap;

use muster_model::Name;
use serde::Deserialize;

use crate::ResourceList;

static CPU: Name = Name::new_inline("cpu");
static MEMORY: Name = Name::new_inline("memory");
static PODS: Name = Name::new_inline("pods");
static STORAGE: Name = Name::new_inline("ephemeral-storage");

/// Resources as whole numbers: thousandths of a CPU, and units of the rest. No sum of Pods' amounts can overflow.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amounts {
    pub cpu: i128,
    pub memory: i128,
    pub storage: i128,
    pub others: BTreeMap<Name, i128>,
}

impl From<&ResourceList> for Amounts {
    fn from(list: &ResourceList) -> Self {
        let mut amounts = Self::default();
        for (name, quantity) in list.iter().filter(|(_, quantity)| !quantity.is_zero()) {
            match name.as_str() {
                "cpu" => amounts.cpu = quantity.millis().into(),
                "memory" => amounts.memory = quantity.value().into(),
                "ephemeral-storage" => amounts.storage = quantity.value().into(),
                _ => drop(amounts.others.insert(name.clone(), quantity.value().into())),
            }
        }
        amounts
    }
}

impl Amounts {
    fn other(&self, name: &str) -> i128 {
        self.others.get(name).copied().unwrap_or_default()
    }

    fn add(&mut self, more: &Self, times: i128) {
        self.cpu += more.cpu * times;
        self.memory += more.memory * times;
        self.storage += more.storage * times;
        for (name, amount) in &more.others {
            *self.others.entry(name.clone()).or_default() += amount * times;
        }
    }
}

/// An entry of a container's `ports`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    /// Zero if it takes no port of the node.
    pub host_port: i32,
    #[serde(rename = "hostIP")]
    pub host_ip: Name,
    pub protocol: Name,
}

impl Port {
    fn clashes_with(&self, other: &Self) -> bool {
        let is_everywhere = |port: &Self| matches!(port.host_ip.as_str(), "" | "0.0.0.0");
        self.host_port == other.host_port
            && self.protocol == other.protocol
            && (is_everywhere(self) || is_everywhere(other) || self.host_ip == other.host_ip)
    }
}

/// What one Pod takes of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub requests: Amounts,
    pub host_ports: Box<[Port]>,
}

/// A resource of which a node has too little for a Pod, in the units of [`Amounts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage<'a> {
    pub resource: &'a Name,
    pub requested: i128,
    pub used: i128,
    pub capacity: i128,
}

/// A node's allocatable resources, and what its Pods take.
///
/// A Pod takes room from when it is bound until it has succeeded, has failed or is gone. One that is being deleted
/// still does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Room {
    capacity: Amounts,
    most_pods: i128,
    used: Amounts,
    pods: i128,
    host_ports: Vec<Port>,
}

impl Room {
    /// Takes a node's `status.allocatable`, and returns whether it differs from the last.
    pub fn set_allocatable(&mut self, allocatable: &ResourceList) -> bool {
        let capacity = Amounts::from(allocatable);
        let has_changed = capacity != self.capacity;
        (self.most_pods, self.capacity) = (capacity.other(&PODS), capacity);
        has_changed
    }

    pub fn capacity(&self) -> &Amounts {
        &self.capacity
    }

    pub fn used(&self) -> &Amounts {
        &self.used
    }

    pub fn add(&mut self, demand: &Demand) {
        self.pods += 1;
        self.used.add(&demand.requests, 1);
        self.host_ports.extend_from_slice(&demand.host_ports);
    }

    /// Undoes an [`add`](Self::add) of the same demand.
    pub fn remove(&mut self, demand: &Demand) {
        self.pods -= 1;
        self.used.add(&demand.requests, -1);
        for port in &demand.host_ports {
            if let Some(at) = self.host_ports.iter().position(|taken| taken == port) {
                self.host_ports.swap_remove(at);
            }
        }
    }

    pub fn fits(&self, demand: &Demand) -> bool {
        self.has_ports_for(demand) && self.has_resources_for(demand)
    }

    #[inline]
    pub fn has_resources_for(&self, demand: &Demand) -> bool {
        self.shortages(demand).next().is_none()
    }

    #[inline]
    pub fn has_ports_for(&self, demand: &Demand) -> bool {
        !demand.host_ports.iter().any(|wanted| self.host_ports.iter().any(|taken| taken.clashes_with(wanted)))
    }

    /// In the order in which a kubelet reports them. A Pod is never short of what it does not request.
    #[inline]
    pub fn shortages<'a>(&'a self, demand: &'a Demand) -> impl Iterator<Item = Shortage<'a>> {
        let wanted = &demand.requests;
        let used = &self.used;
        let capacity = &self.capacity;
        let usual = [
            (&PODS, 1, self.pods, self.most_pods),
            (&CPU, wanted.cpu, used.cpu, capacity.cpu),
            (&MEMORY, wanted.memory, used.memory, capacity.memory),
            (&STORAGE, wanted.storage, used.storage, capacity.storage),
        ];
        let others = wanted.others.iter().map(|(name, &amount)| (name, amount, used.other(name), capacity.other(name)));
        usual
            .into_iter()
            .chain(others)
            .filter(|&(_, requested, used, capacity)| requested > 0 && requested + used > capacity)
            .map(|(resource, requested, used, capacity)| Shortage { resource, requested, used, capacity })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::PodSpec;

    fn room(allocatable: Value) -> Room {
        let mut room = Room::default();
        room.set_allocatable(&serde_json::from_value(allocatable).unwrap());
        room
    }

    fn demand(container: Value) -> Demand {
        serde_json::from_value::<PodSpec>(json!({"containers": [container]})).unwrap().footprint().demand()
    }

    fn requesting(requests: Value) -> Demand {
        demand(json!({"resources": {"requests": requests}}))
    }

    #[test]
    fn shortages_name_each_resource_that_is_short() {
        let mut room = room(json!({"cpu": "2", "memory": "1Gi", "pods": "2", "example.com/gpu": "1"}));
        room.add(&requesting(json!({"cpu": "1500m", "example.com/gpu": "1"})));
        let cases = [
            (json!({"cpu": "500m", "memory": "1Gi"}), vec![]),
            (json!({"cpu": "501m", "memory": "2Gi"}), vec!["cpu", "memory"]),
            (json!({"example.com/gpu": "1", "example.com/none": "0"}), vec!["example.com/gpu"]),
            (json!({"ephemeral-storage": "1"}), vec!["ephemeral-storage"]),
        ];
        for (requests, wanted) in cases {
            let demand = requesting(requests);
            assert_eq!(room.shortages(&demand).map(|short| short.resource.as_str()).collect::<Vec<_>>(), wanted);
        }
        room.add(&Demand::default());
        assert!(!room.fits(&Demand::default()));
    }

    #[test]
    fn huge_requests_come_and_go_exactly() {
        let mut room = room(json!({"memory": "1Gi", "pods": "9"}));
        let huge = requesting(json!({"memory": "8Ei"}));
        (0..3).for_each(|_| room.add(&huge));
        assert!(room.fits(&Demand::default()) && !room.fits(&requesting(json!({"memory": "1"}))));
        (0..3).for_each(|_| room.remove(&huge));
        assert!(room.fits(&requesting(json!({"memory": "1Gi"}))));
    }

    #[test]
    fn host_ports_clash_by_protocol_and_address() {
        let port = |ip, protocol| demand(json!({"ports": [{"hostPort": 80, "hostIP": ip, "protocol": protocol}]}));
        let mut room = room(json!({"pods": "9"}));
        room.add(&port("10.0.0.1", "TCP"));
        let fits = [port("10.0.0.1", "TCP"), port("", "TCP"), port("10.0.0.2", "TCP"), port("", "UDP")];
        assert_eq!(fits.map(|demand| room.fits(&demand)), [false, false, true, true]);
        room.remove(&port("10.0.0.1", "TCP"));
        assert!(room.fits(&port("", "TCP")));
    }
}
