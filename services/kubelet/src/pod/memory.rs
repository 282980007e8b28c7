//! What the kubelet remembers of a Pod that waits for something. Losing it moves a wait by less than a second.

use std::{
    hash::{BuildHasher, Hash},
    time::Duration,
};

use muster_controller::{Backoff, Event, Plan};
use muster_model::Time;
use rustc_hash::FxBuildHasher;

/// On the wall clock, as are the recorder's limits.
const REPEAT: Backoff = Backoff { first: Duration::from_secs(10), longest: Duration::from_secs(300) };

#[derive(Debug, Default)]
pub struct Memory {
    pub admitted: Moment,
    /// When a container last started or exited.
    pub ran: Moment,
    pub told_to_stop: Moment,
    complained: Option<Complained>,
}

/// The fraction of a second that a stored timestamp lacks. At a high speed, that is most of a wait.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment(pub Option<Time>);

impl Moment {
    pub fn refine(self, stored: Time) -> Time {
        self.0.map_or(stored, |exact| exact.clamp(stored, stored.plus_seconds(1)))
    }
}

#[derive(Debug)]
struct Complained {
    about: u64,
    times: u32,
    again_at: Time,
}

impl Memory {
    /// Reports a lasting trouble at once, and then less and less often.
    pub fn complain(&mut self, complaints: Vec<Event>, now: Time) -> Plan {
        if complaints.is_empty() {
            self.complained = None;
            return Plan::default();
        }
        let about = fingerprint(complaints.iter().map(|event| &event.message).collect::<Vec<_>>());
        let times = match self.complained.as_ref().filter(|last| last.about == about) {
            Some(last) if now < last.again_at => return Plan::default().wake_at(last.again_at),
            Some(last) => last.times.saturating_add(1),
            None => 1,
        };
        let again_at = now + REPEAT.after(times);
        self.complained = Some(Complained { about, times, again_at });
        Plan::from(complaints).wake_at(again_at)
    }
}

fn fingerprint(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
