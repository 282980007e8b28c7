//! Holding back an owner that loses its dependents as fast as it makes them.
//!
//! A Pod can be evicted as soon as it is placed, or lose its labels or its owner. Its replacement then meets the same end.
//! So each owner's losses are counted while they follow closely on its creations. Past an allowance, it waits before it
//! creates again, twice as long each time. Ordinary ends are no losses: the owner's own deletions, a client's deletion, and a
//! client's eviction of a ready Pod. A restart forgets the counts, which costs one more allowance.

use std::time::Duration;

use muster_controller::{
    Action, Backoff, Clock, Event, Kind, Outcome, Plan, Update, View, Waiting, Write, parse_field,
};
use muster_model::{Labels, Time, Uid, schema::fields};
use rustc_hash::FxHashMap;

use crate::{Owner, hold_until};

/// An owner may lose this many dependents without waiting, and `FREE_TURNOVERS` more for each that it wants.
const FREE_LOSSES: usize = 10;
const FREE_TURNOVERS: usize = 3;
/// A loss that comes later than this after the owner's last creation starts the count afresh.
pub(crate) const SOON: Duration = Duration::from_secs(5);
const PAUSE: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(60) };
/// `--speed` shortens no wait here below this, because making and losing a Pod takes real time.
const SHORTEST_SCALED_WAIT: Duration = Duration::from_secs(1);

/// An object that its owner replaces when it is lost.
pub trait Dependent: View {
    /// Whether it fills one of its owner's places.
    fn fills_place(&self) -> bool;

    /// Whether it gave up its place in the ordinary way. `next` is its new state, or `None` if it is gone.
    fn ends_normally(&self, next: Option<&Self>) -> bool;
}

/// The losses of each owner that has created something since its spec last changed.
#[derive(Default)]
pub struct Churn(FxHashMap<Uid, Record>);

#[derive(Default)]
struct Record {
    last_creation: Time,
    round: Round,
    losses: usize,
    pauses: u32,
    paused_until: Time,
}

/// What has happened since the owner's last plan.
#[derive(Default)]
struct Round {
    created: usize,
    /// A dependent that is created and does not arrive was lost before the controller could see it.
    arrived: usize,
    lost: usize,
    /// The owner's own deletions, which explain as many losses.
    deleted: usize,
}

impl Churn {
    /// A new spec is tried at once.
    pub fn note_owner<O: Owner>(&mut self, update: &Update<O>) {
        if let Some(old) = &update.old
            && update.changes(|owner| owner.meta().generation)
        {
            self.0.remove(&old.meta().uid);
        }
    }

    pub fn note_dependent<D: Dependent>(&mut self, update: &Update<D>) {
        fn served_owner<D: Dependent>(state: Option<&D>) -> Option<&Uid> {
            let dependent = state.filter(|dependent| dependent.fills_place())?;
            Some(&dependent.meta().controller()?.uid)
        }
        let old = update.old.as_deref();
        let new = update.new.as_deref();
        if served_owner(old) == served_owner(new) {
            return;
        }
        if let Some(record) = served_owner(new).and_then(|owner| self.0.get_mut(owner)) {
            record.round.arrived += 1;
        }
        let Some(record) = served_owner(old).and_then(|owner| self.0.get_mut(owner)) else { return };
        if old.is_some_and(|old| old.ends_normally(new)) {
            // A client that deletes faster than the controller reads makes a few ordinary ends look like losses.
            // Each end that is seen to be ordinary takes one back, so that those never add up.
            record.losses = record.losses.saturating_sub(1);
        } else {
            record.round.lost += 1;
        }
    }

    /// Counts the owner's creations and deletions of one kind.
    pub fn note_writes(&mut self, owner: &Uid, kind: &Kind, outcomes: &[Outcome], clock: Clock) {
        for Outcome { write, result } in outcomes {
            if result.is_err() || write.resource != kind.resource {
                continue;
            }
            if is_creation(write, kind) {
                let record = self.0.entry(owner.clone()).or_default();
                record.round.created += 1;
                record.last_creation = clock.now;
            } else if let (Action::Delete { .. }, Some(record)) = (&write.action, self.0.get_mut(owner)) {
                record.round.deleted += 1;
            }
        }
    }

    /// The time before which the owner must create nothing. Ask at the start of each plan. It wants `wanted` dependents.
    pub fn paused_until(&mut self, owner: &Uid, wanted: usize, clock: Clock) -> Option<Time> {
        let record = self.0.get_mut(owner)?;
        let Round { created, arrived, lost, deleted } = std::mem::take(&mut record.round);
        let new_losses = (lost + created.saturating_sub(arrived)).saturating_sub(deleted);
        if new_losses > 0 {
            record.add_losses(new_losses, wanted, clock);
        }
        (!clock.has_reached(record.paused_until)).then_some(record.paused_until)
    }
}

impl Record {
    fn add_losses(&mut self, count: usize, wanted: usize, clock: Clock) {
        if clock.now.since(self.last_creation) > real_length(SOON, clock) {
            *self = Self { last_creation: self.last_creation, ..Self::default() };
        }
        self.losses += count;
        let allowance = wanted.saturating_mul(FREE_TURNOVERS).saturating_add(FREE_LOSSES);
        // Losses during a pause do not lengthen it.
        if self.losses > allowance && clock.has_reached(self.paused_until) {
            self.pauses = self.pauses.saturating_add(1);
            self.paused_until = clock.now + real_length(PAUSE.after(self.pauses), clock);
        }
    }
}

fn real_length(wait: Duration, clock: Clock) -> Duration {
    clock.scaled(wait).max(wait.min(SHORTEST_SCALED_WAIT))
}

fn is_creation(write: &Write, kind: &Kind) -> bool {
    write.resource == kind.resource && write.subresource.is_empty() && matches!(write.action, Action::Create(_))
}

/// The plan of an owner that would create something during a pause.
pub fn pause<O: Owner>(owner: &O, kind: &Kind, until: Time, clock: Clock) -> Plan {
    let message =
        format!("Waiting to create the next {}: the last ones were lost as soon as they were made", kind.name);
    Plan::from(hold_until(until, clock)).and(Event::warning(&O::KIND, owner.meta(), "ReplacementBackOff", message))
}

/// The plan without its creations of one kind, if the owner is in a pause.
pub fn hold_creations<O: Owner>(owner: &O, kind: &Kind, mut plan: Plan, until: Option<Time>, clock: Clock) -> Plan {
    match until {
        Some(until) if remove_writes(&mut plan, |write| is_creation(write, kind)) => {
            pause(owner, kind, until, clock).and(plan)
        }
        _ => plan,
    }
}

/// The plan without the Pods that the owner's selector would not match, because of labels that its controller adds.
/// The owner would release each of them at once, and make another.
pub fn refuse_unselected_pods<O: Owner>(owner: &O, mut plan: Plan) -> Plan {
    let is_unselected = |write: &Write| {
        let Action::Create(json) = &write.action else { return false };
        let [metadata] = fields(str::from_utf8(json).unwrap_or_default(), ["metadata"]);
        let [labels] = fields(metadata, ["labels"]);
        is_creation(write, &Kind::POD)
            && parse_field::<Labels>(labels).is_ok_and(|labels| !owner.selector().matches(&labels))
    };
    if !remove_writes(&mut plan, is_unselected) {
        return plan;
    }
    let message = "the selector does not match the labels that the controller gives a Pod";
    let warning = Event::warning(&O::KIND, owner.meta(), "FailedCreate", format!("Error creating: {message}"));
    Plan::from(Waiting::Refused { message: message.into() }).and(warning).and(plan)
}

/// Removes some writes, and those that depend on them. Returns whether there were any.
fn remove_writes(plan: &mut Plan, is_removed: impl Fn(&Write) -> bool) -> bool {
    let count = plan.writes.len();
    let mut was_removed = false;
    plan.writes.retain(|write| {
        was_removed = (was_removed && write.after_previous) || is_removed(write);
        !was_removed
    });
    plan.writes.len() < count
}
