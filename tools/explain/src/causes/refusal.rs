//! A controller that wants to create something, and a store that will not have it.

use muster_controller::{Action, Plan, Waiting};
use muster_model::Json;
use muster_proto::{CreateRequest, Encoding, WriteOptions};

use super::{Finding, Inquiry, Weight::Fault};
use crate::{CauseKind, Object, Target, object::condition};

const CREATE_FAILURES: [&str; 2] = ["FailedCreate", "ReplicaSetCreateError"];

/// The word that follows a phrase.
fn word_after<'a>(message: &'a str, phrase: &str) -> Option<&'a str> {
    message.split_once(phrase)?.1.split([' ', ',']).next().map(|word| word.trim_matches(['"', ':']))
}

/// The first create of each resource. Those that follow it are like it.
fn dry_runs(plan: &Plan) -> Vec<CreateRequest> {
    let mut requests = Vec::<CreateRequest>::new();
    for write in &plan.writes {
        if let Action::Create(json) = &write.action
            && requests.iter().all(|request| request.resource != write.resource)
        {
            requests.push(CreateRequest {
                json: json.clone(),
                resource: write.resource.to_string(),
                namespace: write.namespace.to_string(),
                options: Some(WriteOptions { dry_run: true, ..WriteOptions::default() }),
                encoding: Encoding::None.into(),
                ..CreateRequest::default()
            });
        }
    }
    requests
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn refusal(&self, owner: &'a Object, plan: &Plan) -> Option<Finding> {
        if let Some(Waiting::Refused { message }) = &plan.waiting {
            return Some(self.refused(owner, message));
        }
        let creates = Some(dry_runs(plan)).filter(|creates| !creates.is_empty())?;
        let message = self.explainer.tried.get(&owner.meta.uid).cloned().unwrap_or_else(|| {
            self.explainer.untried.borrow_mut().insert(owner.meta.uid.clone(), creates);
            self.recorded_refusal(owner)
        })?;
        Some(self.refused(owner, &message))
    }

    /// An Event is newer than a condition, which keeps the first refusal. It stands until a create succeeds.
    fn recorded_refusal(&self, owner: &Object) -> Option<String> {
        let value = owner.value();
        let conditions = ["ReplicaFailure", "Progressing"].map(|kind| condition(&value, kind));
        let standing = conditions.into_iter().find(|it| CREATE_FAILURES.contains(&it["reason"].str()));
        let mut events = self.explainer.events().iter().filter(|event| event.about.uid == owner.meta.uid);
        let last = events.find(|event| event.reason == "SuccessfulCreate" || CREATE_FAILURES.contains(&&*event.reason));
        let told = last.filter(|event| event.reason != "SuccessfulCreate").map(|event| event.message());
        told.or(standing.map(|it| it["message"].str())).map(String::from)
    }

    /// The store words its refusals as Kubernetes does, and the words name the rule.
    fn refused(&self, owner: &'a Object, message: &str) -> Finding {
        let why = message.split_once(" is forbidden: ").map_or(message, |(_, why)| why);
        let (template, says) = (self.template_of(owner), format!("{} is refused: {why}", owner.target()));
        if let Some(quota) = word_after(why, "exceeded quota: ").map(|name| owner.beside("ResourceQuota", name)) {
            let surge = if self.author_of(owner).is("Deployment") { ", with room for a rollout's surge" } else { "" };
            let fix = format!("raise the quota{surge} ({}), or ask for less", quota.kubectl("edit"));
            Fault.finding(CauseKind::Quota, quota, says, fix)
        } else if let Some(name) = word_after(why, "failed quota: ") {
            let fix = format!("set those requests and limits in {template}, or add a LimitRange with defaults");
            Fault.finding(CauseKind::Quota, owner.beside("ResourceQuota", name), says, fix)
        } else if let Some(range) = self.limit_range_behind(owner, why) {
            let fix =
                format!("bring the resources in {template} within the range, or widen it: {}", range.kubectl("edit"));
            Fault.finding(CauseKind::LimitRange, range, says, fix)
        } else if let Some(name) = word_after(why, ": serviceaccount ") {
            let fix = format!("kubectl -n {} create serviceaccount {name}", owner.meta.namespace);
            Fault.finding(CauseKind::MissingServiceAccount, owner.beside("ServiceAccount", name), says, fix)
        } else if let Some(name) = word_after(why, "no PriorityClass with name ") {
            let class = Target::new("PriorityClass", "", name).in_group("scheduling.k8s.io");
            Fault.finding(
                CauseKind::MissingPriorityClass,
                class,
                says,
                format!("kubectl create priorityclass {name} --value=NUMBER"),
            )
        } else {
            let fix = format!("remove the obstacle, or change {template}");
            Fault.finding(CauseKind::Refused, owner.target(), format!("it cannot create what it needs: {why}"), fix)
        }
    }

    /// The message names no range, only a bound, as in `maximum cpu usage per Container is 500m, but limit is 1`.
    fn limit_range_behind(&self, owner: &Object, why: &str) -> Option<Target> {
        const DEFAULT_BELOW_REQUEST: &str = "must be less than or equal to";
        let ranges = || self.snapshot.in_namespace("LimitRange", &owner.meta.namespace);
        let states = |item: &serde_json::Value| {
            let kind = item["type"].str();
            ["min", "max", "maxLimitRequestRatio", "default"].into_iter().any(|field| {
                item[field].entries().map(|(resource, bound)| (resource, bound.str())).any(|(resource, bound)| {
                    why.contains(&match field {
                        "min" | "max" => format!("{field}imum {resource} usage per {kind} is {bound}"),
                        "default" => format!("{DEFAULT_BELOW_REQUEST} {resource} limit of {bound}"),
                        _ => format!("{resource} max limit to request ratio per {kind} is {bound}"),
                    })
                })
            })
        };
        ranges().find(|range| range.value()["spec"]["limits"].items().iter().any(states)).map(Object::target)
    }
}
