//! The Pods of one top-level workload, counted at every revision.

use std::time::Duration;

use crate::{Id, MaxUnavailable, Sample, standing::Standing};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Terminating ones aside, here and below.
    pub pods: i64,
    pub ready: i64,
    /// Ready for `minReadySeconds`.
    pub available: i64,
}

pub struct Tally {
    pub id: Id,
    pub counts: Counts,
    pub standing: Standing,
    pub replicas: Option<i64>,
    pub max_unavailable: MaxUnavailable,
    pub is_gone: bool,
    /// The rest covers the change only.
    pub replicas_before: Option<i64>,
    pub min_available: i64,
    pub peak_pods: i64,
    /// Whether its spec or its Pods changed.
    pub is_touched: bool,
    pub has_new_spec: bool,
    /// Its available Pods at the start, if it had not settled then.
    pub available_while_unsettled: Option<i64>,
    pub old_pods_ended: i64,
    pub pods_made: i64,
    pub ready: Vec<Sample>,
}

impl Tally {
    pub fn new(id: Id) -> Self {
        Self {
            id,
            counts: Counts::default(),
            standing: Standing::Underway,
            replicas: None,
            max_unavailable: MaxUnavailable::default(),
            is_gone: false,
            replicas_before: None,
            min_available: 0,
            peak_pods: 0,
            is_touched: true,
            has_new_spec: true,
            available_while_unsettled: None,
            old_pods_ended: 0,
            pods_made: 0,
            ready: vec![Sample { at: Duration::ZERO, pods: 0 }],
        }
    }

    /// Forgets all before the change.
    pub fn begin(&mut self) {
        self.min_available = self.counts.available;
        self.peak_pods = self.counts.pods;
        self.replicas_before = self.replicas;
        self.is_touched = false;
        self.has_new_spec = false;
        self.available_while_unsettled = (self.standing != Standing::Settled).then_some(self.counts.available);
        self.old_pods_ended = 0;
        self.pods_made = 0;
        self.ready = vec![Sample { at: Duration::ZERO, pods: self.counts.ready }];
    }

    /// Whether it was in trouble before, and the change has neither altered it nor made it worse.
    pub fn is_as_broken_as_before(&self) -> bool {
        !self.has_new_spec && self.available_while_unsettled.is_some_and(|before| self.min_available >= before)
    }

    /// One Pod counted as `old`, and now counts as `new`.
    pub fn replace(&mut self, old: Counts, new: Counts, at: Duration) {
        self.counts.pods += new.pods - old.pods;
        self.counts.ready += new.ready - old.ready;
        self.counts.available += new.available - old.available;
        self.min_available = self.min_available.min(self.counts.available);
        self.peak_pods = self.peak_pods.max(self.counts.pods);
        self.is_touched |= old != new;
        if old.ready != new.ready {
            self.ready.push(Sample { at, pods: self.counts.ready });
        }
    }
}
