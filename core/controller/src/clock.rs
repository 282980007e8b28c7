//! The time that a planner is given, and waits that grow.

use std::time::Duration;

use muster_model::Time;

/// The present, and the cluster's `--speed`.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Time,
    pub speed: f64,
}

impl Clock {
    /// A clock at ordinary speed.
    pub fn at(now: Time) -> Self {
        Self { now, speed: 1.0 }
    }

    /// How long a simulated or controller wait really takes.
    pub fn scaled(self, wait: Duration) -> Duration {
        Duration::try_from_secs_f64(wait.as_secs_f64() / self.speed).unwrap_or(wait)
    }

    /// When a wait that began at `start` ends.
    pub fn deadline(self, start: Time, wait: Duration) -> Time {
        start + self.scaled(wait)
    }

    /// When a wait that begins now ends.
    pub fn after(self, wait: Duration) -> Time {
        self.deadline(self.now, wait)
    }

    pub fn has_reached(self, time: Time) -> bool {
        self.now >= time
    }
}

/// When a controller may first remove a Job that started at this time.
///
/// A real Job takes some seconds to pull and run its container, and clients count on that: Helm creates a hook and only
/// then starts to watch it. A simulated Job can be over before that. The time is for clients, so no speed divides it.
pub fn earliest_job_removal(start_time: Time) -> Time {
    // A start time is rounded down to the second, so this is at least three seconds.
    start_time.plus_seconds(4)
}

/// A wait that doubles with each failure.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait after this many failures in a row.
    pub fn after(self, failures: u32) -> Duration {
        match failures.checked_sub(1) {
            None => Duration::ZERO,
            Some(doublings) => self.first.saturating_mul(2u32.saturating_pow(doublings)).min(self.longest),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backoff_doubles_up_to_its_longest() {
        let backoff = Backoff { first: Duration::from_secs(10), longest: Duration::from_secs(60) };
        let waits = [0, 1, 2, 3, 4, u32::MAX].map(|failures| backoff.after(failures).as_secs());
        assert_eq!(waits, [0, 10, 20, 40, 60, 60]);
    }

    #[test]
    fn speed_divides_a_wait() {
        let clock = Clock { now: Time::from_seconds(100), speed: 20.0 };
        assert_eq!(clock.after(Duration::from_secs(60)), Time::from_seconds(103));
    }
}
