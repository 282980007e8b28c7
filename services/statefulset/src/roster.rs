//! Which of a set's Pods a plan must read.
//!
//! An ordered set makes or replaces one Pod at a time, so plans that read them all would cost the square of their number.
//! A Pod is steady once a plan has found it available and with nothing to mend. From then on it is only counted, until
//! it, one of its claims or the set's spec changes.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::Name;

use crate::ordinals::Ordinals;

#[derive(Default)]
pub struct Roster {
    /// The ordinals of all the Pods that the set controls.
    pub members: BTreeSet<u32>,
    /// The members that are not steady.
    pub open: BTreeSet<u32>,
    pub steady: Ordinals,
    steady_by_revision: BTreeMap<Name, Ordinals>,
}

impl Roster {
    /// All the members start open.
    pub fn of(members: BTreeSet<u32>) -> Self {
        Self { open: members.clone(), members, ..Self::default() }
    }

    /// Has the next plan look at this ordinal, which may have gained or lost its Pod.
    pub fn reopen(&mut self, ordinal: u32) {
        self.members.insert(ordinal);
        self.open.insert(ordinal);
        self.steady.remove(ordinal);
        self.steady_by_revision.retain(|_, steady| {
            steady.remove(ordinal);
            steady.count() > 0
        });
    }

    /// Drops the open ordinals that have no Pod of the set's.
    pub fn drop_vacant(&mut self, has_pod: impl Fn(u32) -> bool) {
        for vacant in self.open.extract_if(.., |ordinal| !has_pod(*ordinal)) {
            self.members.remove(&vacant);
        }
    }

    pub fn settle(&mut self, ordinal: u32, revision: &str) {
        self.open.remove(&ordinal);
        self.steady.insert(ordinal);
        self.steady_by_revision.entry(revision.into()).or_default().insert(ordinal);
    }

    /// `None` if no steady Pod has this revision.
    pub fn steady_at(&self, revision: &str) -> Option<&Ordinals> {
        self.steady_by_revision.get(revision)
    }
}
