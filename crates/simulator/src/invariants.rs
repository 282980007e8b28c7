//! What must hold after every write.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, ORPHAN_FINALIZER, Quantity};
use serde_json::Value;

use crate::mirror::{Mirror, Object, Transition};

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}

#[derive(Default)]
pub struct Invariants {
    /// The owners that were deleted with the orphan policy.
    orphaning: BTreeSet<String>,
    /// For each Job, the Pods that have succeeded and the Pods that it has ever had.
    job_pods: BTreeMap<String, (BTreeSet<String>, BTreeSet<String>)>,
}

impl Invariants {
    /// `cluster` already has the change, which `author` made.
    pub fn check(&mut self, author: &str, change: &Transition, cluster: &Mirror) -> Verdict {
        self.remember(change);
        if let Some(condemned) = change.condemned().filter(|_| author != "user") {
            self.check_deletion(author, condemned, cluster)?;
        }
        match (change.new.as_deref(), change.latest()["kind"].str()) {
            (Some(pod), "Pod") => check_pod(pod, change.old.is_none(), cluster),
            (Some(job), "Job") => self.check_job(job),
            _ => Ok(()),
        }
    }

    fn remember(&mut self, change: &Transition) {
        let Some(object) = change.new.as_deref() else { return };
        let is_orphaning = object["metadata"]["finalizers"].items().iter().any(|name| name == ORPHAN_FINALIZER);
        // A later change of policy comes too late for what the collector has already read.
        if is_orphaning && change.condemned().is_some() {
            self.orphaning.insert(object.uid().into());
        } else if object.is_deleting() && !is_orphaning {
            self.orphaning.remove(object.uid());
        }
        if let Some(owner) = object.controller().filter(|_| object["kind"] == "Pod") {
            let (succeeded, all) = self.job_pods.entry(owner.into()).or_default();
            all.insert(object.uid().into());
            succeeded.extend((object["status"]["phase"] == "Succeeded").then(|| object.uid().into()));
        }
    }

    fn check_deletion(&self, author: &str, object: &Value, cluster: &Mirror) -> Verdict {
        let title = object.title();
        if author == "garbage-collector" {
            require(object.owners().next().is_some(), || format!("{title} was collected, and had no owner"))?;
            let live = object.owners().filter_map(|owner| cluster.get(owner)).find(|owner| !owner.is_deleting());
            require(live.is_none(), || format!("{title} was collected while it had a live owner"))?;
        }
        // A dead node's Pods are evicted whoever owns them.
        let is_orphaned = object.controller().map_or(object["kind"] == "Pod", |owner| {
            cluster.get(owner).is_some_and(|found| self.orphaning.contains(found.uid()))
        });
        require(!is_orphaned || author == "node-lifecycle", || format!("{author} deleted {title}, which was orphaned"))
    }

    fn check_job(&self, job: &Value) -> Verdict {
        let (succeeded, all) =
            self.job_pods.get(job.uid()).map_or((0, 0), |(succeeded, all)| (succeeded.len(), all.len()));
        let (counted, failed) = (job["status"]["succeeded"].int(), job["status"]["failed"].int());
        require(counted <= succeeded as i64 && counted + failed <= all as i64, || {
            format!(
                "{} counts {counted} successes and {failed} failures, of {succeeded} and {all} Pods in all",
                job.title()
            )
        })
    }
}

fn check_pod(pod: &Value, is_new: bool, cluster: &Mirror) -> Verdict {
    let controllers = pod["metadata"]["ownerReferences"].items().iter().filter(|owner| owner["controller"].is_true());
    require(controllers.count() <= 1, || format!("{} has two controllers", pod.title()))?;
    if !is_new {
        return Ok(());
    }
    let identity =
        |pod: &'_ Value| pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"].as_str().map(String::from);
    let twins = cluster.of_kind("Pod").filter(|other| identity(other).is_some() && identity(other) == identity(pod));
    require(twins.count() <= 1, || format!("{} shares its identity", pod.title()))?;
    // A Pod past its grace period is no longer charged, so those that are leaving are left out here.
    let charged = cluster.of_kind("Pod").filter(|pod| !pod.is_finished_pod() && !pod.is_deleting()).count() as i64;
    let mut limits = cluster.of_kind("ResourceQuota").map(|quota| Quantity::of(&quota["spec"]["hard"]["pods"]).value());
    require(limits.all(|most| charged <= most), || format!("{} was admitted over a quota", pod.title()))
}
