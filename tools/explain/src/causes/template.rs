//! A workload whose next Pod could not run, though nothing is wrong with those that it has.
//!
//! A Secret that is deleted under running Pods, or a CronJob's misspelt image, shows in no status until much later. So the
//! kubelet is asked what it would make of a new Pod from the template.

use muster_catalog::Runs;
use muster_controller::{Defect, Kind, Lack, Plan, Waiting, Write};
use muster_model::{Json, quote};
use serde_json::{Value, json};

use super::{Finding, Inquiry, Weight, assumed};
use crate::{CauseKind, Health, Object};

/// The one field whose defect keeps no Pod from turning ready.
const LIVENESS: &str = "livenessProbe";

impl<'a> Inquiry<'_, 'a> {
    /// For a workload or a Pod that no workload controls. Others have none.
    pub(super) fn template_flaws(&self, author: &'a Object) -> Vec<Finding> {
        if !self.snapshot.is_author(author) {
            return Vec::new();
        }
        let preview = self.explainer.preview(author);
        let template = author.template();
        let mut findings: Vec<_> = preview.events.iter().map(|event| assumed(author, &event.message)).collect();
        for reference in template["spec"]["imagePullSecrets"].items() {
            let secret = author.beside("Secret", reference["name"].str());
            if !secret.name.is_empty() && self.snapshot.find(&secret).is_none() {
                findings.push(assumed(
                    author,
                    &format!("the pull secret {} does not exist, but its images may be public", secret.name),
                ));
            }
        }
        // The Pods of a workload that is not healthy tell their own story.
        if author.state().health != Health::Healthy {
            return findings;
        }
        let fault = if author.is("Pod") {
            // Its start is behind it, but a liveness probe that cannot run leaves it unguarded for good.
            let is_lasting = |it: &Waiting| matches!(it, Waiting::Defect(defect) if defect.field == LIVENESS);
            preview.waiting.filter(is_lasting).and_then(|waiting| self.obstacle(author, &template, waiting))
        } else {
            self.missing_account(author, &template).or_else(|| self.obstacle(author, &template, preview.waiting?))
        };
        let is_scheduled = author.workload().is_some_and(|kind| kind.runs == Runs::OnSchedule);
        let is_in_use = is_scheduled || author.is("Pod") || author.wants_pods();
        findings.extend(fault.map(|fault| fault.at_most(if is_in_use { Weight::Conflict } else { Weight::Remark })));
        findings
    }

    /// Whether it is a Pod that looks to be on its way, and will not arrive. One that lacks a volume's Secret shows
    /// ContainerCreating like any other, and one whose probe cannot run is merely not ready.
    pub fn is_held_up(&self, object: &'a Object) -> bool {
        let state = object.state();
        let is_starting = state.health == Health::Progressing && !state.node.is_empty() && !object.meta.is_deleting();
        is_starting
            && match self.explainer.preview(self.author_of(object)).waiting {
                Some(Waiting::Lacks(_)) => true,
                Some(Waiting::Defect(defect)) => defect.field != LIVENESS,
                _ => false,
            }
    }

    /// Whether the store would take the Pod of a CronJob's next Job. It takes a dry run to tell.
    pub(super) fn next_pod_refusal(&self, cron_job: &'a Object) -> Option<Finding> {
        let mut pod = cron_job.template();
        pod.set("apiVersion", "v1");
        pod.set("kind", "Pod");
        pod.field("metadata").unset("name");
        pod.field("metadata").set("generateName", json!(format!("{}-", cron_job.meta.name)));
        self.refusal(cron_job, &Plan::from(Write::create(&Kind::POD, &cron_job.meta.namespace, &pod)))
    }

    fn missing_account(&self, author: &'a Object, template: &Value) -> Option<Finding> {
        let account = author.beside("ServiceAccount", template["spec"]["serviceAccountName"].as_str()?);
        self.snapshot.find(&account).is_none().then(|| {
            let says = format!("it does not exist, so the next Pod of {} will be refused", author.target());
            let fix = format!("kubectl -n {} create serviceaccount {}", account.namespace, account.name);
            Weight::Fault.finding(CauseKind::MissingServiceAccount, account, says, fix)
        })
    }

    /// Words a reason for waiting that lies in the spec. `object` is a Pod or a workload, and `pod` has that spec.
    pub(super) fn obstacle(&self, object: &'a Object, pod: &Value, waiting: Waiting) -> Option<Finding> {
        let author = self.author_of(object).target();
        Some(match waiting {
            Waiting::ImagePull { container } => self.bad_image(object, pod, &container, "cannot pull the image"),
            Waiting::Defect(defect) if defect.field == "image" => {
                self.bad_image(object, pod, &defect.container, "has an invalid image name,")
            }
            Waiting::Defect(defect) => self.defect(object, &defect),
            Waiting::Lacks(lack) => {
                let Lack { kind, name, message } = *lack;
                let when = if object.is("Pod") {
                    String::new()
                } else {
                    format!(", so the next Pod of {author} cannot start")
                };
                let fix =
                    format!("give the namespace that {kind} with the keys that {author} uses, or mark it optional");
                Weight::Fault.finding(CauseKind::MissingConfiguration, object.beside(kind, &name), message + &when, fix)
            }
            _ => return None,
        })
    }

    fn bad_image(&self, object: &'a Object, pod: &Value, container: &str, trouble: &str) -> Finding {
        let image = quote(super::pod::container(pod, container).0["image"].str());
        let command = self.author_of(object).target().kubectl("set image");
        let fix = format!("name an image that exists: {command} {container}=IMAGE{}", self.undo(object));
        Weight::Fault.finding(
            CauseKind::ImagePull,
            object.target(),
            format!("container {container} {trouble} {image}"),
            fix,
        )
    }

    fn defect(&self, object: &'a Object, Defect { container, field, message }: &Defect) -> Finding {
        // A kubelet's own words for these two do not name the cause.
        let plainly = match *field {
            "resources.limits.memory" => "the memory limit is too small to start: ",
            _ if field.ends_with("Probe") => "a probe names a port that the container does not declare: ",
            _ => "",
        };
        let whose = if container.is_empty() { String::new() } else { format!("container {container}: ") };
        let fix = format!("correct {field} in {}{}", self.template_of(object), self.undo(object));
        Weight::Fault.finding(CauseKind::PodDefect, object.target(), format!("{whose}{plainly}{message}"), fix)
    }
}
