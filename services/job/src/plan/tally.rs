//! Counting each Pod exactly once.
//!
//! A Pod that ends is first listed in `uncountedTerminatedPods`, then loses its finalizer, and only then moves to a
//! counter. Whichever step a crash interrupts, the status and the Pod together show what is left to do. Successes of
//! an Indexed Job need no list, because adding an index to a set twice does no harm.

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::Condition;
use muster_model::Uid;
use muster_workload::BURST;

use crate::{
    indexes::Indexes,
    pod::Pod,
    policy::{Action, judge},
    view::{FAILURE_TARGET, Job, Status},
};

/// Where a Job stands, with the Pods that its status does not hold yet.
pub struct Tally<'a> {
    pub active: Vec<&'a Pod>,
    pub terminating: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub completed_indexes: Indexes,
    pub failed_indexes: Indexes,
    /// Indexes that have a Pod in the way of another.
    pub busy_indexes: Indexes,
    /// With a limit for each index, the last failed Pod of an index stays tracked until it is replaced,
    /// because it alone holds the index's count.
    pub awaiting_retry: BTreeMap<usize, &'a Pod>,
    listed: BTreeSet<&'a Uid>,
}

impl<'a> Tally<'a> {
    pub fn of(job: &'a Job, pods: &[&'a Pod]) -> Self {
        let status = &job.status;
        let end = job.spec.completions.unwrap_or(0);
        let mut tally = Self {
            active: pods.iter().copied().filter(|pod| pod.is_active()).collect(),
            terminating: pods.iter().filter(|pod| pod.is_terminating()).count(),
            succeeded: status.succeeded + status.uncounted.succeeded.len(),
            failed: status.failed + status.uncounted.failed.len(),
            completed_indexes: status.completed_indexes.below(end),
            failed_indexes: status.failed_indexes.as_ref().map(|indexes| indexes.below(end)).unwrap_or_default(),
            busy_indexes: Indexes::default(),
            awaiting_retry: BTreeMap::new(),
            listed: status.uncounted.succeeded.iter().chain(&status.uncounted.failed).collect(),
        };
        for pod in pods {
            let is_news = pod.is_tracked() && !tally.listed.contains(&pod.metadata.uid);
            if is_news && pod.has_succeeded() {
                tally.note_success(job, pod);
            } else if is_news && pod.has_failed(job) {
                tally.note_failure(job, pod);
            } else if let Some(index) = pod.index(job).filter(|_| !pod.is_finished() && !pod.has_failed(job)) {
                tally.busy_indexes.insert(index);
            }
        }
        if job.is_indexed() {
            tally.succeeded = tally.completed_indexes.count();
            let taken = tally.taken_indexes();
            tally.awaiting_retry.retain(|index, _| !taken.contains(*index));
        }
        tally
    }

    /// The indexes that need no new Pod.
    pub fn taken_indexes(&self) -> Indexes {
        self.completed_indexes.union(&self.failed_indexes).union(&self.busy_indexes)
    }

    fn note_success(&mut self, job: &Job, pod: &Pod) {
        self.succeeded += 1;
        if let Some(index) = pod.index(job).filter(|index| !self.failed_indexes.contains(*index)) {
            self.completed_indexes.insert(index);
        }
    }

    fn note_failure(&mut self, job: &Job, pod: &'a Pod) {
        self.failed += usize::from(counts_as_failure(job, pod));
        let Some((index, limit)) = pod.index(job).zip(job.spec.backoff_limit_per_index) else { return };
        let is_final = match judge(job, pod).0 {
            Action::Ignore => false,
            Action::FailIndex => true,
            Action::Count | Action::FailJob => pod.earlier_failures().0 >= limit,
        };
        if is_final && !self.completed_indexes.contains(index) {
            self.failed_indexes.insert(index);
        } else if self.awaiting_retry.get(&index).is_none_or(|last| last.earlier_failures() < pod.earlier_failures()) {
            self.awaiting_retry.insert(index, pod);
        }
    }

    /// The next status, and the Pods that may lose their finalizer once it is stored.
    pub fn record(&self, job: &Job, pods: &[&'a Pod], outcome: Option<&Condition>) -> (Status, Vec<&'a Pod>) {
        let mut status = Status {
            active: self.active.len(),
            ready: Some(self.active.iter().filter(|pod| pod.is_ready()).count()),
            terminating: Some(self.terminating),
            ..job.status.clone()
        };
        let tracked = || pods.iter().copied().filter(|pod| pod.is_tracked());
        let still_tracked: BTreeSet<_> = tracked().map(|pod| &pod.metadata.uid).collect();
        status.succeeded += status.uncounted.succeeded.extract_if(.., |uid| !still_tracked.contains(uid)).count();
        status.failed += status.uncounted.failed.extract_if(.., |uid| !still_tracked.contains(uid)).count();

        let is_over = outcome.is_some() || job.metadata.is_deleting();
        let is_awaited = |pod: &Pod| {
            let awaited = pod.index(job).and_then(|index| self.awaiting_retry.get(&index));
            awaited.is_some_and(|awaited| awaited.metadata.uid == pod.metadata.uid)
        };
        let is_listed = |pod: &Pod| self.listed.contains(&pod.metadata.uid);
        let has_ended = |pod: &Pod| pod.has_succeeded() || (pod.has_failed(job) && !is_awaited(pod));
        let counted: Vec<_> = tracked().filter(|pod| is_over || is_listed(pod) || has_ended(pod)).take(BURST).collect();

        // A Job that fails takes its running Pods with it, and they count as failed.
        let is_doomed = outcome.is_some_and(|outcome| outcome.kind == FAILURE_TARGET);
        for pod in counted.iter().filter(|pod| !is_listed(pod)) {
            if pod.has_succeeded() {
                status.uncounted.succeeded.extend((!job.is_indexed()).then(|| pod.metadata.uid.clone()));
            } else if (is_doomed || pod.has_failed(job)) && counts_as_failure(job, pod) {
                status.uncounted.failed.push(pod.metadata.uid.clone());
            }
        }
        if job.is_indexed() {
            status.succeeded = self.succeeded;
            status.completed_indexes = self.completed_indexes.clone();
            status.failed_indexes = job.spec.backoff_limit_per_index.map(|_| self.failed_indexes.clone());
        }
        (status, counted)
    }
}

fn counts_as_failure(job: &Job, pod: &Pod) -> bool {
    (!job.is_indexed() || pod.index(job).is_some()) && judge(job, pod).0 != Action::Ignore
}
