//! What the controller remembers of one autoscaler. Losing it delays a scale-down, and restarts the policies' periods.

use std::time::Duration;

use muster_controller::Clock;
use muster_model::Time;

/// No window or period that a manifest can ask for is longer.
const LONGEST: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct History {
    /// Each with the last time at which it held. Nothing is evaluated while nothing changes, so it holds until then.
    recommendations: Vec<(i64, Time)>,
    is_last_standing: bool,
    /// The changes of size that it made.
    steps: Vec<(i64, Time)>,
    /// No evaluation comes before this, so that the last one's effect can show.
    pub quiet_until: Time,
    /// Why the store last refused to scale the target.
    pub refusal: Option<String>,
}

fn within(entries: &[(i64, Time)], window: Duration, clock: Clock) -> impl Iterator<Item = i64> {
    entries.iter().filter(move |(_, time)| !clock.has_reached(clock.deadline(*time, window))).map(|(count, _)| *count)
}

impl History {
    pub fn is_blank(&self) -> bool {
        self.recommendations.is_empty()
    }

    /// Opens an evaluation.
    pub fn advance(&mut self, clock: Clock) {
        if let Some((_, until)) = self.recommendations.last_mut().filter(|_| self.is_last_standing) {
            *until = clock.now;
        }
        self.is_last_standing = false;
        for entries in [&mut self.recommendations, &mut self.steps] {
            entries.retain(|(_, time)| !clock.has_reached(clock.deadline(*time, LONGEST)));
        }
    }

    pub fn recommend(&mut self, replicas: i64, now: Time) {
        self.recommendations.pop_if(|(last, _)| *last == replicas);
        self.recommendations.push((replicas, now));
        self.is_last_standing = true;
    }

    pub fn recommended(&self, window: Duration, clock: Clock) -> impl Iterator<Item = i64> {
        within(&self.recommendations, window, clock)
    }

    pub fn note_step(&mut self, change: i64, now: Time) {
        self.steps.push((change, now));
    }

    pub fn take_back_step(&mut self) {
        self.steps.pop();
    }

    pub fn steps(&self, period: Duration, clock: Clock) -> impl Iterator<Item = i64> {
        within(&self.steps, period, clock)
    }
}
