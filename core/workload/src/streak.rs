//! Holding back an owner whose Pods fail as fast as it makes them.

use std::time::Duration;

use muster_controller::{Backoff, Clock, Plan, Update, Waiting};
use muster_model::Time;

use crate::{Phase, Pod};

const AFTER_FAILURE: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(300) };
/// Failures further apart than this are not one streak.
const STREAK_GAP: Duration = Duration::from_secs(600);

/// Pods that failed in a row without ever having been ready. Losing one costs an early try, and nothing else.
#[derive(Clone, Debug)]
pub struct Streak {
    /// The first failure is replaced at once. After the second, Pods that fail during one wait count once.
    rounds: u32,
    retry_at: Time,
    pub why: String,
}

impl Streak {
    /// The streak after one more failure.
    pub fn extended(earlier: Option<Self>, why: String, clock: Clock) -> Self {
        let rounds = match earlier {
            Some(streak) if streak.is_lasting() && !clock.has_reached(streak.retry_at) => return streak,
            Some(streak) if !clock.has_reached(clock.deadline(streak.retry_at, STREAK_GAP)) => {
                streak.rounds.saturating_add(1)
            }
            _ => 1,
        };
        Self { rounds, retry_at: clock.after(AFTER_FAILURE.after(rounds)), why }
    }

    /// The streak after a change to a Pod: a failure extends it, and readiness ends it.
    pub fn after(earlier: Option<Self>, update: &Update<Pod>, clock: Clock) -> Option<Self> {
        let Some(pod) = &update.new else { return earlier };
        let was = |state: fn(&Pod) -> bool| update.old.as_deref().is_some_and(state);
        if pod.phase == Phase::Failed && !pod.metadata.is_deleting() && !was(Pod::is_finished) && !was(Pod::is_ready) {
            let why = pod.failure.as_deref().unwrap_or("no reason given");
            return Some(Self::extended(earlier, format!("pod {} failed: {why}", pod.metadata.name), clock));
        }
        earlier.filter(|_| !pod.is_ready() || was(Pod::is_ready))
    }

    /// Whether Pods have failed more than once running, which is a fault of the owner and not bad luck.
    pub fn is_lasting(&self) -> bool {
        self.rounds > 1
    }

    /// The wait before the next try, unless that is due.
    pub fn hold(&self, clock: Clock) -> Option<Plan> {
        hold_until(self.retry_at, clock).filter(|_| self.is_lasting())
    }
}

/// A plan that only waits out a back-off, unless that has passed.
pub fn hold_until(until: Time, clock: Clock) -> Option<Plan> {
    (!clock.has_reached(until)).then(|| Plan::from(Waiting::Backoff { until }).wake_at(until))
}
