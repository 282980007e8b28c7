use std::{collections::BTreeSet, net::Ipv4Addr, ops::Range, time::Duration};

use muster_controller::{Cache, Change, Clock, Controller, Kind, Outcome, Plan, Queue, Source, Unreadable, Write};
use muster_model::{Name, Reason, Time};
use muster_workload::BURST;

use super::{Node, plan};
use crate::{
    COMPONENT, Config,
    addresses::{self, Pool},
    fleet::{Fleet, node_name},
    records::Records,
};

/// Two kubelets that were given the same first node by mistake overwrite each other's record no more often than this.
const RECORD_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// The removal of surplus nodes, and the fleet's record.
    Fleet,
    Status(Name),
    Lease(Name),
}

pub struct Nodes {
    /// It is taken when the caches are first current, and gives the fleet.
    config: Option<Config>,
    fleet: Fleet,
    records: Records,
    next_record_at: Time,
    /// The nodes of the last run that this one does not have, until they are deleted.
    surplus: Range<u32>,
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
            fleet: config.certain_fleet(),
            records: Records::default(),
            next_record_at: Time::default(),
            surplus: 0..0,
            nodes: Cache::default(),
            played: 0,
            unregistered: BTreeSet::new(),
            leaseless: BTreeSet::new(),
            fake_addresses: Pool::for_fake_nodes(),
            beats: true,
            config: Some(config),
        }
    }

    pub fn without_heartbeats(self) -> Self {
        Self { beats: false, ..self }
    }

    /// Settles which nodes this run plays, and which of the last run's are surplus.
    fn start(&mut self, config: &Config, queue: &mut Queue<Key>) {
        let earlier = self.earlier_fleet(config);
        self.fleet = config.fleet(earlier.as_ref());
        self.unregistered = self.fleet.nodes.clone().collect();
        self.surplus = earlier.map_or(0..0, |earlier| self.fleet.nodes.end..earlier.nodes.end);
        self.played = self.nodes.iter().filter(|node| self.fleet.plays(&node.metadata)).count();
        let played = self.nodes.iter().filter(|node| self.fleet.speaks_for(&node.metadata));
        queue.extend(played.map(|node| Key::Lease(node.metadata.name.clone())));
    }

    fn queue_unregistered(&self, queue: &mut Queue<Key>) {
        queue.extend(self.unregistered.iter().map(|&number| Key::Status(node_name(number))));
    }

    fn earlier_fleet(&self, config: &Config) -> Option<Fleet> {
        let recorded = match config.is_alone && config.count.is_none() {
            true => self.records.joined_from(config.first_node),
            false => self.records.starting_at(config.first_node).cloned(),
        };
        if recorded.is_some() || !config.is_alone {
            return recorded;
        }
        // Without a record, the Nodes themselves say what a lone kubelet played.
        let registered = self.nodes.iter().filter_map(|node| Some((node.registered_number()?, node)));
        let (last, node) =
            registered.filter(|(number, _)| *number < Config::MAX_NODES).max_by_key(|(number, _)| *number)?;
        let node_pods = node.status.capacity.get("pods").and_then(|pods| u32::try_from(pods.value()).ok());
        let node_pods = node_pods.filter(|pods| *pods > 0).unwrap_or(Config::DEFAULT_NODE_PODS);
        Some(Fleet { nodes: config.first_node..config.first_node.max(last + 1), node_pods })
    }

    /// The record shrinks only once the surplus is gone, so that a crash before then abandons no node.
    /// The Pods of a surplus node go as those of any deleted Node do.
    fn plan_fleet(&mut self, clock: Clock) -> Plan {
        let surplus = self.surplus.clone().filter_map(|number| self.surplus_node(number));
        let deletions: Vec<_> = surplus.take(BURST).map(|node| Write::delete(&Kind::NODE, &node.metadata)).collect();
        if !deletions.is_empty() {
            return deletions.into();
        }
        self.surplus = 0..0;
        match self.records.record(&self.fleet) {
            Some(_) if !clock.has_reached(self.next_record_at) => Plan::default().wake_at(self.next_record_at),
            write => write.into(),
        }
    }

    /// The Node with this number, unless it is gone, or a user or another kubelet has taken it over.
    fn surplus_node(&self, number: u32) -> Option<&Node> {
        let node = self.nodes.named("", &node_name(number))?;
        let is_own = node.registered_number().is_some() && !self.records.is_anothers(number, &self.fleet);
        (is_own && !node.metadata.is_deleting()).then_some(node)
    }

    fn plan_status(&mut self, name: &Name, clock: Clock) -> Plan {
        let number = self.fleet.number_of(name);
        let node_pods = self.fleet.node_pods;
        let Some(node) = self.nodes.named("", name) else {
            let Some(number) = number.filter(|number| self.unregistered.contains(number)) else {
                return Plan::default();
            };
            self.leaseless.insert(name.clone());
            return Plan::from(plan::register(number, node_pods, clock.now)).and(plan::lift_first_taint(name));
        };
        if let Some(number) = number.filter(|number| self.unregistered.contains(number)) {
            match plan::resize(node, node_pods) {
                Some(resize) => return resize.into(),
                // Another kubelet that still has the node on record may be about to delete it as surplus.
                None if self.records.is_anothers(number, &self.fleet) => {}
                None => drop(self.unregistered.remove(&number)),
            }
        }
        let complaints = Plan::from(plan::malformed_annotations(&node.metadata));
        if !self.fleet.speaks_for(&node.metadata) {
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
        let interval = plan::heartbeat_interval(self.played.max(self.fleet.nodes.len()), clock);
        let exists = !self.leaseless.contains(name);
        let renew = |interval| Plan::from(plan::renew_lease(&node.metadata, exists, interval, clock.now));
        match (self.fleet.speaks_for(&node.metadata), self.beats) {
            (true, true) => renew(interval).wake_at(clock.now + interval),
            (true, false) => renew(plan::NO_HEARTBEAT),
            (false, false) if exists => renew(interval),
            (false, _) => Plan::default(),
        }
    }

    fn observe_node(&mut self, change: &Change, queue: &mut Queue<Key>) {
        let update = self.nodes.apply(change);
        let Some(name) = update.latest().map(|node| &node.metadata.name) else { return };
        if let Some(old) = &update.old {
            self.played -= usize::from(self.fleet.plays(&old.metadata));
            old.ipv4().into_iter().for_each(|address| self.fake_addresses.release(address));
        }
        match &update.new {
            Some(new) => {
                self.played += usize::from(self.fleet.plays(&new.metadata));
                new.ipv4().into_iter().for_each(|address| self.fake_addresses.hold(address));
                if self.fleet.plays(&new.metadata) || self.fleet.plays_fake_nodes() {
                    queue.add(Key::Status(name.clone()));
                }
            }
            None => {
                self.leaseless.remove(name);
                queue.add(Key::Status(name.clone()));
            }
        }
        if update.changes(|node| self.fleet.speaks_for(&node.metadata)) {
            queue.add(Key::Lease(name.clone()));
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Nodes,
    Records,
}

impl Controller for Nodes {
    type Key = Key;
    type Input = Input;
    const NAME: &'static str = COMPONENT;
    const IS_PERIODIC: bool = true;
    const ACCOUNT: &'static str = "system:node:";

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![(Input::Nodes, Source::of(&Kind::NODE)), (Input::Records, Records::source())]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Key>) {
        match input {
            Input::Nodes => self.observe_node(change, queue),
            Input::Records => {
                self.records.observe(change);
                queue.add(Key::Fleet);
                self.queue_unregistered(queue);
            }
        }
    }

    fn connected(&mut self, _: Clock, queue: &mut Queue<Key>) {
        queue.add(Key::Fleet);
        if let Some(config) = self.config.take() {
            self.start(&config, queue);
        }
        self.queue_unregistered(queue);
    }

    /// Heartbeats go on, since without them the node would lose its Pods.
    fn depends_on(&self, key: &Key, _: &Input, object: &Unreadable) -> bool {
        matches!(key, Key::Status(name) if *name == object.metadata.name)
    }

    fn plan(&mut self, key: &Key, clock: Clock) -> Plan {
        match key {
            Key::Fleet => self.plan_fleet(clock),
            Key::Status(name) => self.plan_status(name, clock),
            Key::Lease(name) => self.plan_lease(name, clock),
        }
    }

    fn settled(&mut self, key: &Key, outcomes: &[Outcome], clock: Clock, queue: &mut Queue<Key>) {
        if *key == Key::Fleet && outcomes.iter().all(|outcome| outcome.result.is_ok()) {
            match self.surplus.is_empty() {
                true => self.next_record_at = clock.now + RECORD_INTERVAL,
                false => queue.add(Key::Fleet),
            }
        }
        let Key::Lease(name) = key else { return };
        if outcomes.iter().any(|outcome| outcome.result.as_ref().is_err_and(|status| status.reason == Reason::NotFound))
        {
            self.leaseless.insert(name.clone());
        } else {
            self.leaseless.remove(name);
        }
    }
}
