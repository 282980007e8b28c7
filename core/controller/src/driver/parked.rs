//! The plans whose writes must wait for a webhook, while the controller goes on with its other keys.
//!
//! A round's batch may not wait, so the store turns such writes back at once. Each plan's are then sent in a batch of
//! their own. Its key is not planned again until that is answered, so a plan still sees every earlier write of its key.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use muster_model::Reason;
use muster_proto::WriteResult;

use super::ApartId;
use crate::{Action, Outcome};

/// The most plans that are with the store at once. Further ones wait here for their turn.
const MOST_IN_FLIGHT: usize = 8;
/// The most writes in one such batch, so that even a slow webhook lets it end in time. The next plan has the rest.
const MOST_WRITES: usize = 128;

pub(super) struct ParkedPlans<K> {
    unsent: VecDeque<ParkedPlan<K>>,
    in_flight: BTreeMap<ApartId, ParkedPlan<K>>,
    keys: BTreeSet<K>,
    /// The keys that came up for planning meanwhile.
    wanted: BTreeSet<K>,
    /// Events are best effort, so they share one batch at a time and what does not fit is dropped.
    events: Vec<muster_proto::Write>,
    events_in_flight: Option<ApartId>,
    last_id: ApartId,
}

pub(super) struct ParkedPlan<K> {
    pub key: K,
    /// One for each write of the plan. Those that wait have the store's refusal to wait, or were skipped for it.
    pub outcomes: Vec<Outcome>,
    /// The positions of the writes that wait.
    waiting: Vec<usize>,
}

impl<K> ParkedPlan<K> {
    /// Takes the results of the writes that waited.
    pub fn complete(&mut self, results: Vec<WriteResult>) {
        for (position, result) in self.waiting.iter().zip(results) {
            self.outcomes[*position].result = Outcome::result_of(result);
        }
    }

    fn requests(&self) -> Vec<muster_proto::Write> {
        let mut requests = Vec::new();
        for position in &self.waiting {
            let outcome = &self.outcomes[*position];
            // A write that was turned back was reached, so whatever it came after has succeeded already.
            requests.push(muster_proto::Write { after_previous: !would_wait(outcome), ..outcome.write.to_request() });
        }
        requests
    }
}

pub(super) fn would_wait(outcome: &Outcome) -> bool {
    outcome.result.as_ref().is_err_and(|status| status.reason == Reason::WouldWait && status.refuser.is_none())
}

impl<K: Clone + Ord> ParkedPlans<K> {
    pub fn new() -> Self {
        Self {
            unsent: VecDeque::new(),
            in_flight: BTreeMap::new(),
            keys: BTreeSet::new(),
            wanted: BTreeSet::new(),
            events: Vec::new(),
            events_in_flight: None,
            last_id: 0,
        }
    }

    /// Takes a plan of which the store has turned back some writes.
    pub fn park(&mut self, key: K, all: Vec<Outcome>) {
        let mut outcomes = Vec::new();
        let mut waiting = Vec::new();
        let mut waits = false;
        for outcome in all {
            waits = would_wait(&outcome) || (waits && outcome.write.after_previous);
            if waits && waiting.len() == MOST_WRITES {
                self.wanted.insert(key.clone());
                continue;
            }
            if waits {
                waiting.push(outcomes.len());
            }
            outcomes.push(outcome);
        }
        self.keys.insert(key.clone());
        self.unsent.push_back(ParkedPlan { key, outcomes, waiting });
    }

    pub fn park_event(&mut self, event: muster_proto::Write) {
        if self.events.len() < MOST_WRITES {
            self.events.push(event);
        }
    }

    /// Returns whether the key has a parked plan. If so, [`ParkedPlans::release`] will say that it is wanted.
    pub fn holds(&mut self, key: &K) -> bool {
        let is_held = self.keys.contains(key);
        if is_held {
            self.wanted.insert(key.clone());
        }
        is_held
    }

    /// Whether some parked write would take something up, as a binding takes room on a node. A deletion takes nothing.
    pub fn may_take_something(&self) -> bool {
        let mut plans = self.unsent.iter().chain(self.in_flight.values());
        plans
            .any(|plan| plan.waiting.iter().any(|at| !matches!(plan.outcomes[*at].write.action, Action::Delete { .. })))
    }

    /// The next batch to send, if there is room for one.
    pub fn next_batch(&mut self) -> Option<(ApartId, Vec<muster_proto::Write>)> {
        let id = self.last_id + 1;
        let requests = if self.in_flight.len() < MOST_IN_FLIGHT
            && let Some(plan) = self.unsent.pop_front()
        {
            self.in_flight.entry(id).or_insert(plan).requests()
        } else if self.events_in_flight.is_none() && !self.events.is_empty() {
            self.events_in_flight = Some(id);
            std::mem::take(&mut self.events)
        } else {
            return None;
        };
        self.last_id = id;
        Some((id, requests))
    }

    /// Ends a batch. Unless it held only Events, it gives the plan and whether its key came up meanwhile.
    pub fn release(&mut self, id: ApartId) -> Option<(ParkedPlan<K>, bool)> {
        self.events_in_flight.take_if(|events| *events == id);
        let plan = self.in_flight.remove(&id)?;
        self.keys.remove(&plan.key);
        let is_wanted = self.wanted.remove(&plan.key);
        Some((plan, is_wanted))
    }
}
