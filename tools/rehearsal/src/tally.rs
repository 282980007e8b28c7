//! The Pods of one top-level workload, counted at every revision.

use std::time::Duration;

use crate::{Id, Sample, standing::Standing};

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
    pub is_gone: bool,
    /// The rest covers the change only.
    pub replicas_before: Option<i64>,
    pub min_available: i64,
    pub peak_pods: i64,
    pub is_touched: bool,
    pub ready: Vec<Sample>,
}

impl Tally {
    pub fn new(id: Id) -> Self {
        Self {
            id,
            counts: Counts::default(),
            standing: Standing::Underway,
            replicas: None,
            is_gone: false,
            replicas_before: None,
            min_available: 0,
            peak_pods: 0,
            is_touched: true,
            ready: vec![Sample { at: Duration::ZERO, pods: 0 }],
        }
    }

    /// Forgets all before the change.
    pub fn begin(&mut self) {
        (self.min_available, self.peak_pods) = (self.counts.available, self.counts.pods);
        (self.replicas_before, self.is_touched) = (self.replicas, false);
        self.ready = vec![Sample { at: Duration::ZERO, pods: self.counts.ready }];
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
