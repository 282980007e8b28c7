//! Objects that make Pods, or make what makes them.

use muster_catalog::Runs;
use muster_controller::{Action, Plan, Waiting};
use muster_model::Json;

use super::{
    Finding, Inquiry,
    Weight::{Fault, Passing, Remark, Symptom},
    awaiting, passing,
};
use crate::{CauseKind, Health, Object, object::condition, planners::service_for, tree::own_revision};

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn workload(&mut self, owner: &'a Object) -> Vec<Finding> {
        let is_whole = owner.state().health == Health::Healthy;
        let plan = self.explainer.plan(owner);
        let mut findings = Vec::from_iter(self.own_reason(owner, &plan));
        findings.extend(self.refusal(owner, &plan));
        findings.extend(self.autoscalers_of(owner));

        // Failed Pods are kept for inspection, and matter only while others have not taken their place.
        let is_current = |it: &&Object| !is_whole || !it.state().has_finished() || it.meta.is_deleting();
        let mut dependents: Vec<_> = self.controlled_by(owner).filter(is_current).collect();
        dependents.sort_by_key(|it| (it.state().has_finished(), std::cmp::Reverse(own_revision(it))));
        let below = self.about_all(dependents);
        // Pods that are on their way out do not unsettle an owner that has all that it wants.
        findings.extend(below.into_iter().filter(|finding| !is_whole || finding.weight != Passing));

        findings.extend(next_step(owner, &plan));
        findings.extend((!is_whole).then(|| passing(owner, unsettled(&plan))));
        if owner.is("DaemonSet") && is_whole && owner.value()["status"]["desiredNumberScheduled"].int() == 0 {
            let fix = "change its nodeSelector, affinity or tolerations";
            findings.push(Remark.finding(CauseKind::Unschedulable, owner.target(), "no node suits its Pods", fix));
        }
        findings
    }

    pub(super) fn job(&mut self, job: &'a Object) -> Vec<Finding> {
        if job.state().health == Health::Healthy {
            return Vec::new();
        }
        let value = job.value();
        let target = job.target();
        let plan = self.explainer.plan(job);
        let failure = condition(&value, "Failed");
        let has_failed = failure["status"] == "True";
        if value["spec"]["suspend"].is_true() && !has_failed {
            return vec![suspended(job)];
        }
        let mut findings = Vec::from_iter(self.refusal(job, &plan));
        findings.extend(self.about_all(self.controlled_by(job)));
        findings.extend(has_failed.then(|| {
            let message = format!("it failed for good ({}): {}", failure["reason"].str(), failure["message"].str());
            Symptom.finding(
                CauseKind::JobFailed,
                target,
                message,
                "mend the cause, then delete the Job and create it again",
            )
        }));
        findings.extend(next_step(job, &plan));
        findings.push(passing(job, if plan.waiting.is_some() { unsettled(&plan) } else { "it is running".into() }));
        findings
    }

    /// It is as healthy as its newest Job. One that merely runs is no trouble.
    pub(super) fn cron_job(&mut self, cron_job: &'a Object) -> Vec<Finding> {
        let plan = self.explainer.plan(cron_job);
        let mut findings = Vec::from_iter(self.own_reason(cron_job, &plan));
        findings.extend(self.refusal(cron_job, &plan));
        // A Job that runs now holds its share of any quota, so a second Pod's refusal would prove nothing.
        if plan.writes.is_empty() && cron_job.value()["status"]["active"].items().is_empty() && findings.is_empty() {
            findings.extend(self.next_pod_refusal(cron_job));
        }
        let newest = self.controlled_by(cron_job).max_by_key(|job| (job.meta.creation_timestamp, &job.meta.name));
        findings.extend(self.about_all(newest).into_iter().filter(|finding| finding.weight != Passing));
        findings
    }

    fn controlled_by(&self, owner: &'a Object) -> impl Iterator<Item = &'a Object> + use<'a> {
        let is_work = |it: &&Object| ["Pod", "ReplicaSet", "Job"].contains(&it.built_in_kind());
        self.snapshot.dependents(&owner.meta.uid).filter(is_work).filter(move |it| it.is_controlled_by(owner))
    }

    /// The reasons for waiting that lie in the owner itself.
    fn own_reason(&self, owner: &Object, plan: &Plan) -> Option<Finding> {
        let target = owner.target();
        match plan.waiting.as_ref()? {
            Waiting::Paused if owner.workload().is_some_and(|kind| kind.runs == Runs::OnSchedule) => {
                Some(suspended(owner))
            }
            Waiting::Paused => {
                let fix = target.kubectl("rollout resume");
                Some(Fault.finding(
                    CauseKind::Paused,
                    target,
                    "its rollout is paused, so changes to its template wait",
                    fix,
                ))
            }
            Waiting::TimedOut => {
                let seconds = owner.value()["spec"]["progressDeadlineSeconds"].int();
                let message = format!("its rollout timed out: it made no progress within the deadline of {seconds} s");
                let fix = format!("raise progressDeadlineSeconds, or go back: {}", target.kubectl("rollout undo"));
                Some(Symptom.finding(CauseKind::ProgressDeadline, target, message, fix))
            }
            _ => None,
        }
    }
}

fn suspended(object: &Object) -> Finding {
    let fix = format!(r#"{} -p '{{"spec":{{"suspend":false}}}}'"#, object.target().kubectl("patch"));
    Fault.finding(CauseKind::Suspended, object.target(), "it is suspended", fix)
}

/// What the controller would do now, other than report.
fn next_step(owner: &Object, plan: &Plan) -> Option<Finding> {
    let write = plan.writes.iter().find(|write| write.subresource.is_empty())?;
    let verb = match write.action {
        Action::Create(_) => "create",
        Action::Delete { .. } => "delete",
        Action::Update(_) | Action::Patch(..) => "update",
    };
    let resource = write.resource.split('.').next().unwrap_or_default();
    Some(awaiting(service_for(owner), owner, &format!("{verb} {resource} for it")))
}

fn unsettled(plan: &Plan) -> String {
    match plan.waiting {
        Some(Waiting::PodsNotReady { ready, wanted }) if ready < wanted => {
            format!("{ready} of {wanted} Pods are available")
        }
        Some(Waiting::PodsTerminating { count }) => format!("it waits for Pods to stop, of which {count} remain"),
        Some(Waiting::Backoff { .. }) => "its Pods failed or were lost, and the next try is held back".into(),
        _ if plan.wake_at.is_some() => "its Pods have yet to be ready for minReadySeconds".into(),
        _ => "its status has yet to catch up with its spec".into(),
    }
}
