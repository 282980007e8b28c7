//! An object that has been deleted and is still there.

use muster_model::{FOREGROUND_FINALIZER, Json, ORPHAN_FINALIZER};

use super::{Finding, Inquiry, Weight, awaiting, passing, scheduling::claims_of};
use crate::{CauseKind, Object, Target};

const COLLECTOR: &str = "garbage-collector";

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn deletion(&mut self, object: &'a Object) -> Vec<Finding> {
        let mut findings = Vec::new();
        if object.is("Pod") && object.meta.deletion_grace_period_seconds.is_some_and(|grace| grace > 0) {
            findings.push(self.dead_node_under(object).unwrap_or_else(|| self.stopping(object)));
        }
        for finalizer in &object.meta.finalizers {
            findings.extend(self.finalizer(object, finalizer));
        }
        if object.is("Namespace") {
            findings.extend(self.namespace(object));
        }
        findings.push(awaiting(COLLECTOR, object, "finish its deletion"));
        findings
    }

    fn stopping(&self, pod: &Object) -> Finding {
        let left = pod.meta.deletion_timestamp.unwrap_or_default().since(self.explainer.now).as_secs();
        passing(pod, format!("it is stopping, with {left} s of its grace period left"))
    }

    /// Muster's own finalizers wait for something else, which is then the thing to look at.
    fn finalizer(&mut self, object: &'a Object, finalizer: &str) -> Vec<Finding> {
        let snapshot = self.snapshot;
        let uid = &object.meta.uid;
        match finalizer {
            FOREGROUND_FINALIZER => {
                let blocks = |dependent: &&Object| {
                    dependent.meta.owner_references.iter().any(|owner| owner.uid == *uid && owner.block_owner_deletion)
                };
                self.leaving(snapshot.dependents(uid).filter(blocks))
            }
            ORPHAN_FINALIZER => Vec::new(),
            "batch.kubernetes.io/job-tracking"
                if object.is("Pod") && object.meta.controller().is_none_or(|owner| owner.kind == "Job") =>
            {
                vec![self.tracked(object, finalizer)]
            }
            "customresourcecleanup.apiextensions.k8s.io" if object.is("CustomResourceDefinition") => {
                let spec = &object.value()["spec"];
                let instances = snapshot.of_kind(spec["names"]["kind"].str());
                self.leaving(instances.filter(|instance| spec["group"] == instance.group()))
            }
            "kubernetes.io/pvc-protection" if object.is("PersistentVolumeClaim") => {
                let mounts = |pod: &&Object| claims_of(&pod.value()).iter().any(|name| *name == object.meta.name);
                let pods = snapshot.in_namespace("Pod", &object.meta.namespace);
                let user = pods.filter(|pod| !pod.state().node.is_empty()).find(mounts);
                self.protected(object, finalizer, user)
            }
            "kubernetes.io/pv-protection" if object.is("PersistentVolume") => {
                let claim = &object.value()["spec"]["claimRef"];
                let claim = Target::new("PersistentVolumeClaim", claim["namespace"].str(), claim["name"].str());
                self.protected(object, finalizer, snapshot.find(&claim))
            }
            _ => {
                let place = object.meta.finalizers.iter().position(|it| it == finalizer).unwrap_or_default();
                let fix = format!(
                    r#"run the controller that owns the finalizer, or skip its clean-up: {} --type=json -p '[{{"op":"remove","path":"/metadata/finalizers/{place}"}}]'"#,
                    object.target().kubectl("patch")
                );
                vec![held(object, finalizer, "", fix)]
            }
        }
    }

    /// A Job with a limit for each index keeps a failed Pod until it has made the next, which it cannot always do.
    fn tracked(&self, pod: &'a Object, finalizer: &str) -> Finding {
        let namespace = self.snapshot.find(&Target::new("Namespace", "", &pod.meta.namespace));
        let is_closed = namespace.is_some_and(|namespace| namespace.meta.is_deleting());
        let keeps_it = |job: &&Object| !job.meta.is_deleting() && job.value()["spec"]["backoffLimitPerIndex"].is_set();
        match self.snapshot.controller(pod).filter(|_| is_closed && pod.state().has_finished()).filter(keeps_it) {
            Some(job) => {
                let reason = format!(" until {} replaces it, and the namespace takes no new Pods", job.target());
                held(pod, finalizer, &reason, job.target().kubectl("delete"))
            }
            None => awaiting("job", pod, "count it"),
        }
    }

    fn protected(&mut self, object: &Object, finalizer: &str, user: Option<&'a Object>) -> Vec<Finding> {
        match user {
            None => vec![awaiting("volumes", object, "release it")],
            Some(user) if user.meta.is_deleting() => self.about(user),
            Some(user) => {
                let reason = format!(" while {} uses it", user.target());
                let fix = user.target().kubectl("delete");
                vec![held(object, finalizer, &reason, fix)]
            }
        }
    }

    fn namespace(&mut self, namespace: &'a Object) -> Vec<Finding> {
        let mut findings =
            self.leaving(self.snapshot.all().filter(|object| object.meta.namespace == namespace.meta.name));
        let value = namespace.value();
        let foreign = value["spec"]["finalizers"].items().iter().map(Json::str).filter(|name| *name != "kubernetes");
        let fix = "run the controller that owns the finalizer, or remove it from spec.finalizers through the finalize subresource";
        findings.extend(foreign.map(|finalizer| held(namespace, finalizer, "", fix.into())));
        findings
    }

    /// The rest are about to be deleted, so their health is of no account.
    fn leaving(&mut self, objects: impl Iterator<Item = &'a Object>) -> Vec<Finding> {
        self.about_all(objects.filter(|object| object.meta.is_deleting()))
    }
}

fn held(object: &Object, finalizer: &str, reason: &str, fix: String) -> Finding {
    let message = format!("the finalizer {finalizer} holds its deletion{reason}");
    Weight::Fault.finding(CauseKind::Finalizer, object.target(), message, fix)
}
