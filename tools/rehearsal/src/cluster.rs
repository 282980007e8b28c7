//! A whole cluster in which no message is late or lost, and the clock moves only when all is at rest.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use muster_apiserver::{Limits, Settings};
use muster_catalog::{Controller, Nodes};
use muster_lockstep::{Actor, Store};
use muster_model::{Name, Status, Time};
use muster_proto::{BatchResponse, Encoding, GetRequest, Resource, Write};
use serde_json::Value;

use crate::{Budget, census::Census};

/// Midnight on Monday, 6 January 2025, in UTC.
const START: i64 = 1_736_121_600;
/// More rounds than these in one instant are controllers that undo each other's work.
const ROUNDS: usize = 2000;
const ROUNDS_FOR_EACH_POD: usize = 20;

pub struct RehearsalCluster {
    pub(crate) now: Time,
    pub(crate) census: Census,
    pub(crate) store: Store,
    actors: Vec<Actor>,
    /// Once it is used up, whatever would run the controllers fails.
    pub budget: Budget,
    steps: u64,
}

impl RehearsalCluster {
    pub fn new(nodes: &Nodes, seed: u64) -> Result<Self, Status> {
        let now = Time::from_seconds(START);
        // The budget limits what is stored. A refusal by the store would look like a fault in the change.
        let limits = Limits { stored_bytes: usize::MAX, ..Limits::default() };
        let store = Store::open(&Settings { limits, ..Settings::default() }, [], 0, Rng::with_seed(seed), now)?;
        let services = Controller::all_without_heartbeats();
        let census = Census::new(&store)?;
        // Registering the nodes is bounded by their number, and is not counted.
        let budget = Budget { steps: u64::MAX, stored_bytes: usize::MAX };
        let mut cluster = Self { now, census, actors: Actor::all(services, nodes), store, budget, steps: 0 };
        cluster.come_to_rest(&mut |_| {})?;
        Ok(Self { budget: Budget::DEFAULT, steps: 0, ..cluster })
    }

    pub fn resources(&self) -> Vec<Resource> {
        self.store.published.resources()
    }

    /// `None` if there is no such object, or no such resource.
    pub fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Value> {
        let request = GetRequest {
            resource: resource.into(),
            namespace: namespace.into(),
            name: name.into(),
            encoding: Encoding::Bytes.into(),
            ..GetRequest::default()
        };
        serde_json::from_slice(&self.store.published.get(&request, self.now).ok()?.json).ok()
    }

    /// Lets time pass, so that what goes wrong only after a while has done so.
    pub fn stand(&mut self, time: Duration, on_round: &mut dyn FnMut(&Self)) -> Result<(), Status> {
        let end = self.now.whole_seconds() + time;
        while self.now < end {
            self.now = self.next_wake().map_or(end, |wake| wake.min(end));
            if !self.come_to_rest(on_round)? {
                break;
            }
        }
        Ok(())
    }

    pub fn write(&mut self, writes: Vec<Write>) -> Result<BatchResponse, Status> {
        self.steps += writes.len() as u64;
        let response = self.store.batch(writes, self.now);
        self.check_budget()?;
        self.census.catch_up(&self.store.published, self.now)?;
        Ok(response)
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.census.nodes.values().any(|node| node.name == name)
    }

    /// The time since the change, or before it, since the start.
    pub fn elapsed(&self) -> Duration {
        self.census.elapsed()
    }

    pub fn pod_count(&self) -> usize {
        self.census.pods.len()
    }

    /// The webhooks that would have been asked since this was last called.
    pub(crate) fn take_webhooks_not_asked(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.store.passed_over)
    }

    pub(crate) fn next_wake(&self) -> Option<Time> {
        self.actors.iter().filter_map(|actor| actor.wake_at).chain(self.store.next_tick()).min()
    }

    /// Does all that is due at this instant. Returns false if there is no end to it.
    pub(crate) fn come_to_rest(&mut self, on_round: &mut dyn FnMut(&Self)) -> Result<bool, Status> {
        self.store.tick(self.now);
        self.census.catch_up(&self.store.published, self.now)?;
        let mut rounds = 0;
        while self.round()? {
            on_round(self);
            rounds += 1;
            if rounds % ROUNDS == 0 && rounds > ROUNDS_FOR_EACH_POD.saturating_mul(self.census.pods_wanted()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives each controller one step. Returns whether any had something to do.
    fn round(&mut self) -> Result<bool, Status> {
        let mut has_moved = false;
        for actor in &mut self.actors {
            while actor.fill_stream(&self.store.published) {
                actor.hear_frame();
            }
            has_moved |= actor.think(self.now);
            if let Some(request) = actor.request.take() {
                self.steps += request.writes.len() as u64;
                let reply = self.store.batch(request.writes, self.now);
                actor.batch_ended(reply.revision);
                actor.hear_reply(Some(reply), self.now);
                self.census.catch_up(&self.store.published, self.now)?;
            }
        }
        self.steps += 1;
        self.check_budget()?;
        Ok(has_moved)
    }

    fn check_budget(&self) -> Result<(), Status> {
        self.budget.check(self.steps, self.store.published.objects().weight())
    }
}
