//! The caches of an owner that has both Pods and a history: a StatefulSet or a DaemonSet.
//!
//! Its controller follows the owners, [`Lineage::pod_source`] and [`Lineage::revision_source`], and gives each change to
//! the matching `observe_` method.

use std::collections::BTreeMap;

use muster_controller::{Change, Clock, Kind, Queue, Source, Update};
use muster_model::{Meta, Name, Uid};

use crate::{Churn, Family, History, Pod, Revision, Streak, Versioned};

/// The failures in each place where an owner keeps one Pod, such as a node or an ordinal.
pub type Streaks = BTreeMap<Name, Streak>;

pub struct Lineage<O> {
    pub pods: Family<O, Pod>,
    pub churn: Churn,
    revisions: Family<O, Revision>,
    streaks: BTreeMap<Uid, Streaks>,
    place_of: fn(&Pod) -> &Name,
}

impl<O: Versioned> Lineage<O> {
    pub fn new(place_of: fn(&Pod) -> &Name) -> Self {
        Self {
            pods: Family::default(),
            churn: Churn::default(),
            revisions: Family::default(),
            streaks: BTreeMap::new(),
            place_of,
        }
    }

    /// While there are no owners, nothing but the owners needs to be followed.
    pub fn has_owners(&self) -> bool {
        !self.pods.owners.is_empty()
    }

    pub fn pod_source(&self) -> Source {
        Source::of(&Kind::POD).claimable_by(&O::KIND).only_if(self.has_owners())
    }

    /// Follows the revisions of every kind of owner, because any of them may hold the name that a new one would take.
    pub fn revision_source(&self) -> Source {
        Source::of(&Revision::KIND).only_if(self.has_owners())
    }

    pub fn observe_owner(&mut self, change: &Change, queue: &mut Queue<Uid>) -> Update<O> {
        self.revisions.observe_owner(change, queue);
        let update = self.pods.observe_owner(change, queue);
        self.churn.note_owner(&update);
        if update.changes(O::template) {
            self.streaks.remove(&change.uid);
        }
        update
    }

    pub fn observe_pod(&mut self, change: &Change, clock: Clock, queue: &mut Queue<Uid>) -> Update<Pod> {
        let update = self.pods.observe_dependent(change, queue);
        self.churn.note_dependent(&update);
        self.note_streak(&update, clock);
        if let Update { old: Some(gone), new: None } = &update {
            queue.extend(self.heir(&gone.metadata));
        }
        update
    }

    pub fn observe_revision(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        if let Update { old: Some(gone), new: None } = self.revisions.observe_dependent(change, queue) {
            queue.extend(self.heir(&gone.metadata));
        }
    }

    pub fn history<'a>(&'a self, owner: &'a O) -> Result<History<'a>, muster_controller::Plan> {
        History::of(owner, &self.revisions)
    }

    pub fn streaks(&self, owner: &O) -> &Streaks {
        static NONE: Streaks = Streaks::new();
        self.streaks.get(&owner.meta().uid).unwrap_or(&NONE)
    }

    /// The owner that may be waiting for the name of an object that is gone.
    fn heir(&self, gone: &Meta) -> Option<Uid> {
        let owner = self.pods.owners.named(&gone.namespace, gone.name.rsplit_once('-')?.0)?;
        Some(owner.meta().uid.clone())
    }

    fn note_streak(&mut self, update: &Update<Pod>, clock: Clock) {
        let Some(pod) = &update.new else { return };
        let Some(owner) = pod.metadata.controller().filter(|owner| self.pods.owners.get(&owner.uid).is_some()) else {
            return;
        };
        let streaks = self.streaks.entry(owner.uid.clone()).or_default();
        let place = (self.place_of)(pod);
        if let Some(streak) = Streak::after(streaks.remove(place), update, clock) {
            streaks.insert(place.clone(), streak);
        }
    }
}
