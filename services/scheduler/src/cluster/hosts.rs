//! The nodes by number, each with its room and its Pods.

use std::{
    collections::BTreeMap,
    ops::Index,
    sync::{Arc, OnceLock},
};

use muster_controller::Update;
use muster_model::{Name, Uid};
use muster_placement::{Demand, Room};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::view::{Node, Pod, ZONE};

pub type HostId = usize;

/// The CPU and memory at which a Pod that requests none is scored, so that such Pods spread too.
const NOMINAL: [i128; 2] = [100, 200 << 20];

/// A node's name that is in use. Pods can be bound to a Node that is not there.
#[derive(Default)]
pub struct Host {
    pub name: Name,
    pub node: Option<Arc<Node>>,
    pub room: Room,
    pub pods: FxHashSet<Uid>,
    /// Pods that wait for their victims here to end.
    pub nominees: Vec<Arc<Pod>>,
    scored: [i128; 2],
    /// `scored` and the capacity, in the form that scoring needs for each node and Pod.
    load: [(f32, f32); 2],
}

impl Host {
    /// The CPU and memory by which a Pod is scored.
    pub fn weight_of(demand: &Demand) -> [i128; 2] {
        let or_nominal = |amount, nominal| if amount == 0 { nominal } else { amount };
        [or_nominal(demand.requests.cpu, NOMINAL[0]), or_nominal(demand.requests.memory, NOMINAL[1])]
    }

    /// The shares of its CPU and memory that are taken with this weight added.
    pub fn shares_with(&self, weight: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|at| ((self.load[at].0 + weight[at]) / self.load[at].1).min(1.0))
    }

    fn weigh(&mut self, demand: &Demand, sign: i128) {
        let weight = Self::weight_of(demand);
        let capacity = self.room.capacity();
        for (at, capacity) in [capacity.cpu, capacity.memory].into_iter().enumerate() {
            self.scored[at] += weight[at] * sign;
            self.load[at] = (self.scored[at] as f32, capacity.max(1) as f32);
        }
    }
}

#[derive(Default)]
pub struct Hosts {
    all: Vec<Host>,
    by_name: FxHashMap<Name, HostId>,
    vacant: Vec<HostId>,
    order: OnceLock<Vec<HostId>>,
    /// Changes when a node comes or goes, and with its labels and taints.
    pub epoch: u64,
}

impl Index<HostId> for Hosts {
    type Output = Host;

    fn index(&self, id: HostId) -> &Host {
        &self.all[id]
    }
}

impl Hosts {
    pub fn find(&self, name: &str) -> Option<HostId> {
        self.by_name.get(name).copied().filter(|&id| self.all[id].node.is_some())
    }

    /// One for each number, in order.
    pub fn slots(&self) -> impl Iterator<Item = Option<&Node>> {
        self.all.iter().map(|host| host.node.as_deref())
    }

    /// The nodes that exist, with the zones taking turns, so that any stretch of them is a fair sample.
    pub fn in_order(&self) -> &[HostId] {
        self.order.get_or_init(|| {
            let mut nodes: Vec<_> =
                self.slots().enumerate().filter_map(|(id, node)| Some((id, &node?.metadata))).collect();
            nodes.sort_by_key(|(_, node)| &node.name);
            let mut seen = BTreeMap::<_, usize>::new();
            let mut turn = |zone| *seen.entry(zone).and_modify(|count| *count += 1).or_default();
            let mut turns: Vec<_> = nodes.into_iter().map(|(id, node)| (turn(node.labels.get(ZONE)), id)).collect();
            turns.sort_by_key(|&(turn, _)| turn);
            turns.into_iter().map(|(_, id)| id).collect()
        })
    }

    pub(super) fn rearrange(&mut self) {
        self.order.take();
        self.epoch += 1;
    }

    pub(super) fn update_node(&mut self, update: &Update<Node>) {
        let Some(latest) = update.latest() else { return };
        let id = self.open(&latest.metadata.name);
        let host = &mut self.all[id];
        if update.new.is_some() {
            host.node.clone_from(&update.new);
            host.room.set_allocatable(&latest.status.allocatable);
            host.weigh(&Demand::default(), 0);
        } else {
            // A successor may hold the name already.
            host.node.take_if(|node| node.metadata.uid == latest.metadata.uid);
            self.close_if_unused(id);
        }
    }

    pub(super) fn add_pod(&mut self, pod: &Pod) -> HostId {
        let id = self.open(&pod.node);
        let host = &mut self.all[id];
        host.pods.insert(pod.uid.clone());
        host.room.add(&pod.demand);
        host.weigh(&pod.demand, 1);
        id
    }

    pub(super) fn add_nominee(&mut self, pod: &Arc<Pod>) {
        let id = self.open(&pod.nominated);
        self.all[id].nominees.push(pod.clone());
    }

    /// Takes a Pod or a nominee off its host, if it has one.
    pub(super) fn remove(&mut self, pod: &Pod) -> Option<HostId> {
        let id = *self.by_name.get(if pod.node.is_empty() { &pod.nominated } else { &pod.node })?;
        let host = &mut self.all[id];
        if host.pods.remove(&pod.uid) {
            host.room.remove(&pod.demand);
            host.weigh(&pod.demand, -1);
        } else {
            host.nominees.retain(|nominee| nominee.uid != pod.uid);
        }
        self.close_if_unused(id);
        Some(id)
    }

    fn open(&mut self, name: &Name) -> HostId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.all.push(Host::default());
            self.all.len() - 1
        });
        self.all[id] = Host { name: name.clone(), ..Host::default() };
        self.by_name.insert(name.clone(), id);
        id
    }

    fn close_if_unused(&mut self, id: HostId) {
        let host = &self.all[id];
        if host.node.is_none() && host.pods.is_empty() && host.nominees.is_empty() {
            self.by_name.remove(&host.name);
            self.vacant.push(id);
        }
    }
}
