//! The room and the addresses that admitted Pods hold.

use std::net::Ipv4Addr;

use muster_controller::Update;
use muster_model::Name;
use muster_placement::{Demand, Room};
use rustc_hash::FxHashMap;

use super::view::Pod;
use crate::{addresses::Pool, fleet::Fleet, node::Node};

/// Counts what stored statuses say, and for the length of a round, what its plans have granted.
pub struct Ledger {
    fleet: Fleet,
    rooms: FxHashMap<Name, Room>,
    addresses: Pool,
    fake_addresses: Pool,
    granted_room: Vec<(Name, Demand)>,
    /// What resized Pods held before.
    released_room: Vec<(Name, Demand)>,
    granted_addresses: Vec<(Name, Ipv4Addr)>,
}

impl Ledger {
    pub fn new(fleet: Fleet) -> Self {
        Self {
            rooms: FxHashMap::default(),
            addresses: Pool::for_pods(&fleet),
            fake_addresses: Pool::for_pods_of_fake_nodes(),
            granted_room: Vec::new(),
            released_room: Vec::new(),
            granted_addresses: Vec::new(),
            fleet,
        }
    }

    pub fn room(&mut self, node: &Name) -> &mut Room {
        self.rooms.entry(node.clone()).or_default()
    }

    fn pool(&mut self, node: &str) -> &mut Pool {
        if self.fleet.number_of(node).is_some() { &mut self.addresses } else { &mut self.fake_addresses }
    }

    pub fn note_node(&mut self, node: &Node) {
        self.room(&node.metadata.name).set_allocatable(&node.status.allocatable);
    }

    /// For a node that is gone and has no Pods left.
    pub fn forget_node(&mut self, node: &Name) {
        self.rooms.remove(node);
    }

    pub fn note_pod(&mut self, update: &Update<Pod>) {
        let address = |pod: &Pod| pod.status.pod_ip.parse::<Ipv4Addr>().ok();
        if let (None, Some(found)) = (&update.old, &update.new)
            && let Some(address) = address(found)
        {
            self.pool(&found.node).resume_after(address);
        }
        let holding = update.only(|pod| pod.status.start_time.is_some() && !pod.status.is_finished());
        if let Some(pod) = &holding.old {
            self.room(&pod.node).remove(pod.held());
            address(pod).into_iter().for_each(|address| self.pool(&pod.node).release(address));
        }
        if let Some(pod) = &holding.new {
            self.room(&pod.node).add(pod.held());
            address(pod).into_iter().for_each(|address| self.pool(&pod.node).hold(address));
        }
    }

    pub fn grant_room(&mut self, pod: &Pod) {
        self.room(&pod.node).add(&pod.spec.demand);
        self.granted_room.push((pod.node.clone(), pod.spec.demand.clone()));
    }

    pub fn grant_resize(&mut self, pod: &Pod) {
        self.room(&pod.node).remove(pod.held());
        self.released_room.push((pod.node.clone(), pod.held().clone()));
        self.grant_room(pod);
    }

    pub fn grant_address(&mut self, node: &Name) -> Option<Ipv4Addr> {
        let pool = self.pool(node);
        let address = pool.next_free()?;
        pool.hold(address);
        self.granted_addresses.push((node.clone(), address));
        Some(address)
    }

    /// What the last round granted is either in the stored Pods by now, or was never written.
    pub fn drop_grants(&mut self) {
        while let Some((node, demand)) = self.released_room.pop() {
            self.room(&node).add(&demand);
        }
        while let Some((node, demand)) = self.granted_room.pop() {
            self.room(&node).remove(&demand);
        }
        while let Some((node, address)) = self.granted_addresses.pop() {
            self.pool(&node).release(address);
        }
    }
}
