//! A Job counts each Pod once: never twice, and never lets a success go uncounted.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, keys::TRACKING};
use serde_json::Value;

use super::{Verdict, require};
use crate::mirror::{Mirror, Object, Transition};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// By the Job's UID.
#[derive(Default)]
pub struct Counts(BTreeMap<String, Count>);

#[derive(Default)]
struct Count {
    /// Each Pod that the Job has had, and whether it succeeded.
    pods: BTreeMap<String, bool>,
    succeeded_indexes: BTreeSet<usize>,
    /// The Pods that have passed through `uncountedTerminatedPods`.
    listed: BTreeSet<String>,
}

impl Counts {
    pub fn check(&mut self, author: &str, change: &Transition, cluster: &Mirror) -> Verdict {
        let old = change.old.as_deref().unwrap_or(&Value::Null);
        let new = change.latest();
        let job = new.controller().and_then(|uid| cluster.get(uid)).filter(|owner| owner["kind"] == "Job");
        match (new["kind"].str(), job) {
            ("Job", _) => {
                let count = self.0.entry(new.uid().into()).or_default();
                count.check_status(old, new).and_then(|()| count.check_unlisting(old, new, cluster))
            }
            ("Pod", Some(job)) => {
                let count = self.0.entry(job.uid().into()).or_default();
                count.note_pod(old, new);
                let is_let_go = old.has_finalizer(TRACKING) && (change.new.is_none() || !new.has_finalizer(TRACKING));
                // A release that ends a Pod's deletion shows only its last state, in which it still has the owner.
                if is_let_go && author == "job" && job.selects(new) { count.check_release(new, job) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }
}

impl Count {
    fn note_pod(&mut self, old: &Value, pod: &Value) {
        // As in Kubernetes, a Pod that is taken from its Job by hand and then adopted is a new one to it.
        if old.controller() != pod.controller() {
            self.listed.remove(pod.uid());
        }
        let has_succeeded = pod["status"]["phase"] == "Succeeded";
        self.pods.insert(pod.uid().into(), has_succeeded);
        self.succeeded_indexes.extend(index_of(pod).filter(|_| has_succeeded));
    }

    fn check_status(&mut self, old: &Value, job: &Value) -> Verdict {
        let title = job.title();
        let status = &job["status"];
        if !is_indexed(job) {
            return ["succeeded", "failed"].into_iter().try_for_each(|counter| self.check_counter(counter, old, job));
        }
        let completed = indexes(&status["completedIndexes"]);
        require(
            status["succeeded"].int() == completed.len() as i64 && completed.is_subset(&self.succeeded_indexes),
            || format!("{title} reports {status}, and only {:?} succeeded", self.succeeded_indexes),
        )?;
        self.check_counter("failed", old, job)
    }

    /// A counter grows by just the Pods that leave its list, which each Pod enters once.
    fn check_counter(&mut self, counter: &str, old: &Value, job: &Value) -> Verdict {
        let [before, after] = [old, job].map(|job| job["status"]["uncountedTerminatedPods"][counter].items());
        let mut total = old["status"][counter].int() + before.len() as i64;
        for uid in after.iter().filter(|uid| !before.contains(uid)).map(Json::str) {
            let is_due = self.pods.get(uid).is_some_and(|has_succeeded| *has_succeeded || counter == "failed");
            require(is_due, || format!("{} counts {uid} as {counter}, which no Pod of it is", job.title()))?;
            require(self.listed.insert(uid.into()), || format!("{} counts the Pod {uid} twice", job.title()))?;
            total += 1;
        }
        let counted = job["status"][counter].int() + after.len() as i64;
        require(counted == total, || format!("{} counts {counted} Pods as {counter}, of {total}", job.title()))
    }

    /// A Pod that leaves the list while it has its finalizer is one crash away from being counted again.
    fn check_unlisting(&self, old: &Value, job: &Value, cluster: &Mirror) -> Verdict {
        ["succeeded", "failed"].into_iter().try_for_each(|counter| {
            let [before, after] = [old, job].map(|job| job["status"]["uncountedTerminatedPods"][counter].items());
            let left = before.iter().filter(|uid| !after.contains(uid) && self.listed.contains(uid.str()));
            left.filter_map(|uid| cluster.get(uid.str())).try_for_each(|pod| {
                let is_tracked = pod.has_finalizer(TRACKING) && pod.controller() == Some(job.uid());
                require(!is_tracked, || format!("{} counted {}, and still tracks it", job.title(), pod.title()))
            })
        })
    }

    fn check_release(&self, pod: &Value, job: &Value) -> Verdict {
        let is_decided = job.is_deleting() || job.holds("FailureTarget") || job.holds("SuccessCriteriaMet");
        let is_counted = match index_of(pod).filter(|_| is_indexed(job)) {
            Some(index) => {
                ["completedIndexes", "failedIndexes"].iter().any(|set| indexes(&job["status"][set]).contains(&index))
            }
            // One that is adopted again before its count has moved on is still in the list.
            None => {
                let uncounted = job["status"]["uncountedTerminatedPods"]["succeeded"].items();
                self.listed.contains(pod.uid()) || uncounted.iter().any(|uid| uid == pod.uid())
            }
        };
        require(is_counted || is_decided || pod["status"]["phase"] != "Succeeded", || {
            format!("{} let go of {} without counting it", job.title(), pod.title())
        })
    }
}

fn is_indexed(job: &Value) -> bool {
    job["spec"]["completionMode"] == "Indexed"
}

fn index_of(pod: &Value) -> Option<usize> {
    pod["metadata"]["annotations"][INDEX].str().parse().ok()
}

/// Reads a list such as `0,2-4`.
fn indexes(list: &Value) -> BTreeSet<usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.str().split(',').filter_map(range).flatten().collect()
}
