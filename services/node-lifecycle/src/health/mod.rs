//! Turns a silent node's conditions to Unknown, and keeps each node's taints in step with its conditions.

mod plan;
mod pulse;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{Cache, Change, Clock, Controller, Kind, Plan, Queue, Source, Unreadable};
use muster_model::{Name, Time};

use self::{
    plan::{LEASE, Lease},
    pulse::Pulse,
};
use crate::view::Node;

const LEASES: &str = "kube-node-lease";

#[derive(Default)]
pub struct Health {
    nodes: Cache<Node>,
    leases: Cache<Lease>,
    /// A node without one has just been heard from.
    pulses: BTreeMap<Name, Pulse>,
    /// The nodes that have appeared, and have had no RegisteredNode event yet.
    newcomers: BTreeSet<Name>,
    ready_nodes: usize,
    connected_at: Time,
}

impl Health {
    fn queue_all(&self, queue: &mut Queue<Name>) {
        queue.extend(self.nodes.iter().map(|node| node.metadata.name.clone()));
    }

    fn observe_node(&mut self, change: &Change, queue: &mut Queue<Name>) {
        let update = self.nodes.apply(change);
        let Some(name) = update.latest().map(|node| &node.metadata.name) else { return };
        let report = |node: &Node| node.readiness().filter(|ready| ready.status != "Unknown").cloned();
        if update.new.as_deref().is_none_or(|node| report(node).is_some() && update.changes(report)) {
            self.pulses.remove(name);
        }
        if update.new.is_none() {
            self.newcomers.remove(name);
        } else if update.old.is_none() {
            self.newcomers.insert(name.clone());
        }
        let was_all_down = self.ready_nodes == 0;
        self.ready_nodes += usize::from(update.new.as_deref().is_some_and(Node::is_ready));
        self.ready_nodes -= usize::from(update.old.as_deref().is_some_and(Node::is_ready));
        queue.add(name.clone());
        if was_all_down != (self.ready_nodes == 0) {
            self.queue_all(queue);
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Nodes,
    Leases,
}

impl Controller for Health {
    type Key = Name;
    type Input = Input;
    const NAME: &'static str = "node-controller";
    const IS_PERIODIC: bool = true;

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes)),
            (Input::Leases, Source::of(&LEASE).in_namespace(LEASES)),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Name>) {
        match input {
            Input::Nodes => self.observe_node(change, queue),
            Input::Leases => {
                let update = self.leases.apply(change);
                if let Some(lease) = &update.new
                    && update.changes(|lease| &lease.spec.renew_time)
                {
                    self.pulses.remove(&lease.metadata.name);
                    queue.add(lease.metadata.name.clone());
                }
            }
        }
    }

    /// No node could be heard while the store was away.
    fn connected(&mut self, clock: Clock, queue: &mut Queue<Name>) {
        self.connected_at = clock.now;
        self.pulses.clear();
        self.queue_all(queue);
    }

    fn depends_on(&self, name: &Name, _: &Input, object: &Unreadable) -> bool {
        object.metadata.name == *name
    }

    fn plan(&mut self, name: &Name, clock: Clock) -> Plan {
        let Some(node) = self.nodes.named("", name) else { return Plan::default() };
        let lease = self.leases.named(LEASES, name);
        let grace = plan::grace(node, lease, self.nodes.len(), clock);
        let pulse = self.pulses.entry(name.clone()).or_insert_with(|| Pulse::new(grace, self.connected_at, clock.now));
        let verdict =
            pulse.has_stopped(grace, clock.now).then(|| plan::declare_silent(node, lease, clock.now)).flatten();
        let mut plan = verdict.unwrap_or_else(|| plan::taints(node, self.ready_nodes > 0, clock.now).into());
        if self.newcomers.remove(name) {
            plan.events.push(plan::registration(node));
        }
        plan.wake_at(pulse.next_check())
    }
}
