//! What the controller remembers of one Job. After a restart it is rebuilt from the Job and its Pods.

use std::time::Duration;

use muster_controller::{Backoff, Clock, Update};
use muster_model::Time;

use crate::{pod::Pod, view::Job};

pub const AFTER_FAILURE: Backoff = Backoff { first: Duration::from_secs(10), longest: Duration::from_secs(600) };
/// The back-off has stopped growing long before this many failures.
const FAILURES_KEPT: usize = 16;

#[derive(Debug, Default)]
pub struct Memory {
    /// `startTime` and the time of the ending, with the fractions of a second that matter under `--speed`.
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    last_success: Time,
    /// Since the last success, in order.
    failures: Vec<Time>,
}

impl Memory {
    pub fn note_job(&mut self, update: &Update<Job>, clock: Clock) {
        let Some(job) = &update.new else { return };
        if update.changes(|job| job.status.start_time) {
            self.started_at = job.status.start_time.map(|stamp| sharpen(stamp, clock));
        }
        if update.changes(Job::ending) {
            self.ended_at = job.ending().and_then(|ending| Some(sharpen(ending.last_transition_time?, clock)));
        }
    }

    pub fn note_pod(&mut self, job: &Job, update: &Update<Pod>, clock: Clock) {
        let Some(pod) = &update.new else { return };
        let has_ended = |pod: &Pod| pod.has_succeeded() || pod.has_failed(job);
        let was_dismissed = pod.metadata.is_deleting() && !pod.is_tracked();
        if has_ended(pod) && !was_dismissed && !update.old.as_deref().is_some_and(has_ended) {
            self.note_ending(pod.has_succeeded(), sharpen(pod.ended_at(), clock));
        }
    }

    /// Endings may come in any order.
    pub fn note_ending(&mut self, has_succeeded: bool, time: Time) {
        match has_succeeded {
            true => self.last_success = self.last_success.max(time),
            false => self.failures.push(time),
        }
        self.failures.retain(|failure| *failure > self.last_success);
        self.failures.sort();
        self.failures.drain(..self.failures.len().saturating_sub(FAILURES_KEPT));
    }

    /// When the next Pod may be made.
    pub fn retry_at(&self, clock: Clock) -> Option<Time> {
        Some(clock.deadline(*self.failures.last()?, AFTER_FAILURE.after(self.failures.len() as u32)))
    }
}

/// The latest instant that a timestamp in whole seconds can stand for, now that it is seen.
fn sharpen(stamp: Time, clock: Clock) -> Time {
    clock.now.clamp(stamp, stamp.plus_seconds(1))
}
