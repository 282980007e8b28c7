//! Events go when they are old, or when there are too many.

use std::{collections::BTreeMap, time::Duration};

use muster_model::{Name, Revision, Time};

use super::{FollowUp, Reactor};
use crate::{
    Cluster, Limits,
    object::{Change, Key},
};

pub struct EventExpiry {
    most: usize,
    lifetime: Duration,
    /// Each Event with the time when it expires, in the order of their last writes.
    events: BTreeMap<Revision, (Time, Key)>,
}

impl EventExpiry {
    pub fn new(limits: &Limits) -> Self {
        Self { most: limits.events, lifetime: limits.event_lifetime, events: BTreeMap::new() }
    }
}

impl Reactor for EventExpiry {
    fn observe(&mut self, change: &Change, _: &Cluster, now: Time) {
        if change.table != "events" {
            return;
        }
        if let Some(old) = &change.old {
            self.events.remove(&old.meta.revision);
        }
        if let Some(new) = &change.new {
            self.events.insert(new.meta.revision, (now + self.lifetime, change.key.clone()));
        }
    }

    fn follow_ups(&mut self, _: &Cluster, now: Time) -> Vec<FollowUp> {
        let excess = self.events.len().saturating_sub(self.most);
        let due = self.events.values().enumerate().take_while(|(place, (expiry, _))| *place < excess || *expiry <= now);
        due.map(|(_, (_, key))| FollowUp::Remove { table: Name::new_static("events"), key: key.clone() }).collect()
    }

    fn next_due(&self) -> Option<Time> {
        self.events.first_key_value().map(|(_, (expiry, _))| *expiry)
    }
}
