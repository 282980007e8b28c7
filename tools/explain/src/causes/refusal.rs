//! A controller that wants to create something, and a store that will not have it.
//!
//! What is at fault comes as data, from a dry run or from the controller's Event. A refusal's message is only shown.

use muster_controller::{Action, Culprit, Plan, Waiting};
use muster_model::Json;
use serde_json::Value;

use super::{Finding, Inquiry, Weight::Fault, resources};
use crate::{
    CauseKind, Object, Refusal, Target,
    object::condition,
    trial::{TrialKey, dry_runs, is_create},
};

pub(super) const CREATE_FAILURES: [&str; 2] = ["FailedCreate", "ReplicaSetCreateError"];

/// The first Pod that the plan creates, or `null`.
fn new_pod(plan: &Plan) -> Value {
    let pod = plan.writes.iter().find_map(|write| match &write.action {
        Action::Create(json) if write.resource == "pods" => serde_json::from_slice(json).ok(),
        _ => None,
    });
    pod.unwrap_or_default()
}

pub(super) fn configuration_of(culprit: &Culprit) -> Target {
    Target::new(&culprit.kind, "", &culprit.name).in_group("admissionregistration.k8s.io")
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn refusal(&self, owner: &'a Object, plan: &Plan) -> Option<Finding> {
        self.refused_create(owner, plan).or_else(|| self.refused_change(owner, &plan.writes))
    }

    fn refused_create(&self, owner: &'a Object, plan: &Plan) -> Option<Finding> {
        if let Some(Waiting::Refused { message }) = &plan.waiting {
            return Some(self.unattributed(owner, message));
        }
        let creates = dry_runs(plan.writes.iter().filter(|write| is_create(write)));
        if creates.is_empty() {
            return None;
        }
        let key = TrialKey::Creates(owner.meta.uid.clone());
        let Refusal { message, culprit } = self.explainer.tried.get(&key).cloned().unwrap_or_else(|| {
            self.explainer.untried.borrow_mut().insert(key, creates);
            self.recorded_refusal(owner)
        })?;
        match culprit.unwrap_or_default() {
            culprit if culprit.webhook.is_empty() => Some(self.by_store(owner, &new_pod(plan), &message, &culprit)),
            culprit => self.by_webhook(owner, &message, &culprit, true),
        }
    }

    /// An Event is newer than a condition, which keeps the first refusal. It stands until a create succeeds.
    fn recorded_refusal(&self, owner: &Object) -> Option<Refusal> {
        let mut events = self.explainer.events().iter().filter(|event| event.about.uid == owner.meta.uid);
        let last = events.find(|event| event.reason == "SuccessfulCreate" || CREATE_FAILURES.contains(&&*event.reason));
        if let Some(event) = last.filter(|event| event.reason != "SuccessfulCreate") {
            return Some(Refusal { message: event.message().into(), culprit: event.culprit() });
        }
        let value = owner.value();
        let conditions = ["ReplicaFailure", "Progressing"].map(|kind| condition(&value, kind));
        let standing = conditions.into_iter().find(|it| CREATE_FAILURES.contains(&it["reason"].str()))?;
        Some(Refusal { message: standing["message"].str().into(), culprit: None })
    }

    /// `None` if the webhook has been removed since it refused.
    pub(super) fn by_webhook(
        &self,
        owner: &'a Object,
        message: &str,
        culprit: &Culprit,
        is_create: bool,
    ) -> Option<Finding> {
        let configuration = configuration_of(culprit);
        let value = self.snapshot.find(&configuration)?.value();
        let webhook = value["webhooks"].items().iter().find(|it| it["name"].str() == culprit.webhook)?;
        let subject = owner.target();
        let name = &culprit.webhook;
        if !culprit.call_failed {
            let edit = configuration.kubectl("edit");
            let (what, fix) = if is_create {
                let template = self.template_of(owner);
                (
                    format!("what {subject} creates"),
                    format!("change {template} as the webhook asks, or exempt it: {edit}"),
                )
            } else {
                (format!("a controller's write for {subject}"), format!("exempt that write: {edit}"))
            };
            let says = format!("its webhook {name} denies {what}: {message}");
            return Some(Fault.finding(CauseKind::WebhookDenied, configuration, says, fix));
        }
        let service = &webhook["clientConfig"]["service"];
        let remedy = if service.is_set() {
            let namespace = service["namespace"].str();
            let name = service["name"].str();
            format!("run its server, and give muster up --webhook-route {namespace}/{name}=127.0.0.1:PORT")
        } else {
            format!("check its server at {}", webhook["clientConfig"]["url"].str())
        };
        let says = format!("its webhook {name} cannot be called, so {subject} is refused: {message}");
        let fix = format!("{remedy}, or do without it: {}", configuration.kubectl("delete"));
        Some(Fault.finding(CauseKind::WebhookUnreachable, configuration, says, fix))
    }

    fn by_store(&self, owner: &'a Object, pod: &Value, message: &str, culprit: &Culprit) -> Finding {
        // The refused object was never made, so its name would only distract.
        let why = message.split_once(" is forbidden: ").map_or(message, |(_, why)| why);
        let name = &culprit.name;
        let namespace = &owner.meta.namespace;
        let at_fault = owner.beside(&culprit.kind, name);
        let (kind, object, fix) = match (culprit.plugin.as_str(), culprit.kind.as_str()) {
            (_, "ResourceQuota") => (CauseKind::Quota, at_fault.clone(), self.quota_fix(owner, pod, &at_fault)),
            (_, "LimitRange") => (CauseKind::LimitRange, at_fault.clone(), self.range_fix(owner, &at_fault)),
            ("PodSecurity", _) => {
                let guarded = Target::new("Namespace", "", namespace);
                (CauseKind::PodSecurity, guarded, self.pod_security_fix(owner))
            }
            (_, "ValidatingAdmissionPolicy") => {
                let policy = configuration_of(culprit);
                let fix = format!(
                    "change {} as the policy asks, or change its binding, its parameters or the policy itself: {}",
                    self.template_of(owner),
                    policy.kubectl("edit")
                );
                (CauseKind::PolicyDenied, policy, fix)
            }
            (_, "RuntimeClass") if !name.is_empty() => {
                let class = Target::new("RuntimeClass", "", name).in_group("node.k8s.io");
                let template = self.template_of(owner);
                if self.snapshot.find(&class).is_some() {
                    let fix = format!("take the overhead or the node selector that differs from it out of {template}");
                    (CauseKind::RuntimeClassConflict, class, fix)
                } else {
                    let fix = format!("create the RuntimeClass {name}, or take runtimeClassName out of {template}");
                    (CauseKind::MissingRuntimeClass, class, fix)
                }
            }
            // An account that exists refuses a Pod only for a Secret that it does not list.
            (_, "ServiceAccount") if self.snapshot.find(&at_fault).is_some() => {
                let fix = format!("list the Secret in the account: {}", at_fault.kubectl("edit"));
                (CauseKind::SecretNotMountable, at_fault, fix)
            }
            (_, "ServiceAccount") => {
                let fix = format!("kubectl -n {namespace} create serviceaccount {name}");
                (CauseKind::MissingServiceAccount, at_fault, fix)
            }
            (_, "PriorityClass") => {
                let class = Target::new("PriorityClass", "", name).in_group("scheduling.k8s.io");
                // A Pod is also refused for a priority of its own that differs from its class's.
                if name.is_empty() || self.snapshot.find(&class).is_some() {
                    return self.unattributed(owner, why);
                }
                (CauseKind::MissingPriorityClass, class, format!("kubectl create priorityclass {name} --value=NUMBER"))
            }
            ("PodLimit", _) => return cannot_create(owner, why, "delete some Pods, or raise --max-pods"),
            ("StoredBytes", _) => return cannot_create(owner, why, "delete some objects, or raise --max-stored-bytes"),
            ("", _) => match resources::range_with_low_default(self.snapshot, pod, namespace) {
                Some(range) => (CauseKind::LimitRange, range.target(), self.range_fix(owner, &range.target())),
                None => return self.unattributed(owner, why),
            },
            _ => return self.unattributed(owner, why),
        };
        Fault.finding(kind, object, format!("{} is refused: {why}", owner.target()), fix)
    }

    fn pod_security_fix(&self, owner: &'a Object) -> String {
        format!(
            "change those fields in {}, or relax the namespace: kubectl label --overwrite namespace {} \
             pod-security.kubernetes.io/enforce=LEVEL",
            self.template_of(owner),
            owner.meta.namespace
        )
    }

    fn quota_fix(&self, owner: &'a Object, pod: &Value, quota: &Target) -> String {
        if self.snapshot.find(quota).is_some_and(|quota| resources::omits_what_is_counted(self.snapshot, pod, quota)) {
            let template = self.template_of(owner);
            return format!("set those requests and limits in {template}, or add a LimitRange with defaults");
        }
        let surge = if self.author_of(owner).is("Deployment") { ", with room for a rollout's surge" } else { "" };
        format!("raise the quota{surge} ({}), or ask for less", quota.kubectl("edit"))
    }

    fn range_fix(&self, owner: &'a Object, range: &Target) -> String {
        let template = self.template_of(owner);
        format!("bring the resources in {template} within the range, or widen it: {}", range.kubectl("edit"))
    }

    fn unattributed(&self, owner: &'a Object, why: &str) -> Finding {
        cannot_create(owner, why, &format!("remove the obstacle, or change {}", self.template_of(owner)))
    }
}

fn cannot_create(owner: &Object, why: &str, fix: &str) -> Finding {
    Fault.finding(CauseKind::Refused, owner.target(), format!("it cannot create what it needs: {why}"), fix)
}
