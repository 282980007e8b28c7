use std::{collections::BTreeSet, net::Ipv4Addr};

use muster_model::{Name, Reason};
use muster_runtime::{Cache, Change, Clock, Controller, Kind, Outcome, Plan, Queue, Source};

use super::{Node, plan};
use crate::{
    COMPONENT, Config,
    addresses::{self, Pool},
    config::node_name,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Status(Name),
    Lease(Name),
}

pub struct Nodes {
    config: Config,
    nodes: Cache<Node>,
    played: usize,
    /// As with a real kubelet, a node is registered once: one that is deleted stays away until the next start.
    unregistered: BTreeSet<u32>,
    /// The nodes whose Lease is thought not to exist. A wrong guess costs one failed write.
    leaseless: BTreeSet<Name>,
    fake_addresses: Pool,
    beats: bool,
}

impl Nodes {
    pub fn new(config: Config) -> Self {
        Self {
            nodes: Cache::default(),
            played: 0,
            unregistered: config.nodes.clone().collect(),
            leaseless: BTreeSet::new(),
            fake_addresses: Pool::for_fake_nodes(),
            beats: true,
            config,
        }
    }

    pub fn without_heartbeats(self) -> Self {
        Self { beats: false, ..self }
    }

    fn plan_status(&mut self, name: &Name, clock: Clock) -> Plan {
        let (number, node_pods) = (self.config.number_of(name), self.config.node_pods);
        let Some(node) = self.nodes.named("", name) else {
            let Some(number) = number.filter(|number| self.unregistered.contains(number)) else {
                return Plan::default();
            };
            self.leaseless.insert(name.clone());
            return plan::register(number, node_pods, clock.now).into();
        };
        if let Some(number) = number.filter(|number| self.unregistered.contains(number)) {
            match plan::resize(node, node_pods) {
                Some(resize) => return resize.into(),
                None => self.unregistered.remove(&number),
            };
        }
        let complaints = Plan::from(plan::malformed_annotations(&node.metadata));
        if !self.config.speaks_for(&node.metadata) {
            return complaints;
        }
        let address: Option<Ipv4Addr> = match node.internal_ip() {
            Some(_) => None,
            None => number.map(addresses::of_node).or_else(|| self.fake_addresses.next_free()),
        };
        complaints.and(plan::report(node, node_pods, address, clock.now)).and(plan::add_labels(&node.metadata))
    }

    fn plan_lease(&self, name: &Name, clock: Clock) -> Plan {
        let Some(node) = self.nodes.named("", name) else { return Plan::default() };
        let interval = plan::heartbeat_interval(self.played.max(self.config.nodes.len()), clock);
        let exists = !self.leaseless.contains(name);
        let renew = |interval| Plan::from(plan::renew_lease(&node.metadata, exists, interval, clock.now));
        match (self.config.speaks_for(&node.metadata), self.beats) {
            (true, true) => renew(interval).wake_at(clock.now + interval),
            (true, false) => renew(plan::NO_HEARTBEAT),
            (false, false) if exists => renew(interval),
            (false, _) => Plan::default(),
        }
    }
}

impl Controller for Nodes {
    type Key = Key;
    const NAME: &'static str = COMPONENT;

    fn sources(&self) -> Vec<Source> {
        vec![Source::of(&Kind::NODE)]
    }

    fn observe(&mut self, change: &Change, _: Clock, queue: &mut Queue<Key>) {
        let update = self.nodes.apply(change);
        let Some(name) = update.latest().map(|node| &node.metadata.name) else { return };
        if let Some(old) = &update.old {
            self.played -= usize::from(self.config.plays(&old.metadata));
            old.ipv4().into_iter().for_each(|address| self.fake_addresses.release(address));
        }
        match &update.new {
            Some(new) => {
                self.played += usize::from(self.config.plays(&new.metadata));
                new.ipv4().into_iter().for_each(|address| self.fake_addresses.hold(address));
                if self.config.plays(&new.metadata) || self.config.plays_fake_nodes {
                    queue.add(Key::Status(name.clone()));
                }
            }
            None => drop(self.leaseless.remove(name)),
        }
        if update.changes(|node| self.config.speaks_for(&node.metadata)) {
            queue.add(Key::Lease(name.clone()));
        }
    }

    fn connected(&mut self, _: Clock, queue: &mut Queue<Key>) {
        queue.extend(self.unregistered.iter().map(|&number| Key::Status(node_name(number))));
    }

    fn plan(&mut self, key: &Key, clock: Clock) -> Plan {
        match key {
            Key::Status(name) => self.plan_status(name, clock),
            Key::Lease(name) => self.plan_lease(name, clock),
        }
    }

    fn settled(&mut self, key: &Key, outcomes: &[Outcome], _: Clock, _: &mut Queue<Key>) {
        let Key::Lease(name) = key else { return };
        if outcomes.iter().any(|outcome| outcome.result.as_ref().is_err_and(|status| status.reason == Reason::NotFound))
        {
            self.leaseless.insert(name.clone());
        } else {
            self.leaseless.remove(name);
        }
    }
}
