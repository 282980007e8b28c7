//! How long a node has been silent.

use std::time::Duration;

use muster_model::Time;

const CHECKS: u32 = 5;
/// How long kubelets may take to find a store that has come back.
const RECONNECTION: Duration = Duration::from_secs(2);

/// Silence is counted in checks that were really made, and not read from the clock. So a pause of this process,
/// however long, counts as one check, and the kubelets have the time of the others to speak again.
#[derive(Debug)]
pub struct Pulse {
    checks_left: u32,
    next_check: Time,
}

impl Pulse {
    /// For a node that was heard from just now.
    pub fn new(grace: Duration, connected_at: Time, now: Time) -> Self {
        Self { checks_left: CHECKS, next_check: (now + grace / CHECKS).max(connected_at + RECONNECTION) }
    }

    pub fn has_stopped(&mut self, grace: Duration, now: Time) -> bool {
        if self.next_check().is_some_and(|due| due <= now) {
            self.checks_left -= 1;
            self.next_check = now + grace / CHECKS;
        }
        self.checks_left == 0
    }

    pub fn next_check(&self) -> Option<Time> {
        (self.checks_left > 0).then_some(self.next_check)
    }
}
