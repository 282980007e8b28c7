//! What the controller remembers of one set. Losing it costs one early try, and nothing else.

use std::time::Duration;

use muster_model::Time;
use muster_runtime::{Backoff, Clock};

const AFTER_FAILURE: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(300) };
/// Failures further apart than this are not one streak.
const STREAK_GAP: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The store's refusal of the last round of writes.
    pub refusal: Option<Refusal>,
    /// Pods that failed without ever having been ready.
    pub streak: Option<Streak>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// `FailedCreate` or `FailedDelete`.
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Streak {
    /// Pods that fail together count once.
    rounds: u32,
    pub retry_at: Time,
    pub why: String,
}

impl Memory {
    pub fn note_failed_pod(&mut self, why: String, clock: Clock) {
        let rounds = match &self.streak {
            Some(streak) if !clock.has_reached(streak.retry_at) => return,
            Some(streak) if !clock.has_reached(clock.deadline(streak.retry_at, STREAK_GAP)) => {
                streak.rounds.saturating_add(1)
            }
            _ => 1,
        };
        self.streak = Some(Streak { rounds, retry_at: clock.after(AFTER_FAILURE.after(rounds)), why });
    }

    /// Whether Pods have failed more than once running, which is a fault of the set and not bad luck.
    pub fn lasting_streak(&self) -> Option<&Streak> {
        self.streak.as_ref().filter(|streak| streak.rounds > 1)
    }
}
