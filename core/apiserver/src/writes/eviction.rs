//! The `eviction` subresource: a deletion that a PodDisruptionBudget can refuse.
//!
//! The budget is charged and the Pod deleted in one commit, so parallel evictions never overdraw it.

use muster_model::{
    Cause, Json, Reason, Status,
    schema::{Parsed, table},
    selector::Selector,
};
use muster_proto::{Conditions, DeleteRequest, Encoding, PatchType, Propagation, write::Request};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attempt, Done, Writer};
use crate::{admission::patch_request, object::Object};

const BUDGETS: &str = "poddisruptionbudgets.policy";
const ALLOWED: &str = "DisruptionAllowed";

impl Writer {
    pub(super) fn evict(&mut self, attempt: &Attempt, body: Parsed) -> Result<Done, Status> {
        let message =
            table().kind("policy/v1", "Eviction").ok_or_else(|| Status::internal("the field table has no Eviction"))?;
        if body.value.is_object() && body.value["metadata"]["name"] != attempt.name.as_str() {
            return Err(Status::bad_request("name in URL does not match name in Eviction object"));
        }
        let version = if body.value["apiVersion"] == "policy/v1beta1" { "policy/v1beta1" } else { "policy/v1" };
        let deletion = deletion(attempt, &attempt.decode_as(body, version, message)?["deleteOptions"]);
        let current = self.current(attempt)?;
        let charge = self.charge_for(&current.stored, &current.value, attempt)?;
        // Whatever could refuse the deletion does so before anything is written.
        let trial = Request::Delete(DeleteRequest { dry_run: true, ..deletion.clone() });
        self.serve(trial, &mut Vec::new(), attempt.now)?;
        if !deletion.dry_run {
            let client = Some(attempt.field_manager.as_str()).filter(|name| !name.is_empty()).unwrap_or("a client");
            self.record_departure(attempt, &current.stored.meta, "Evicted", client);
            let target = json!({"status": {"conditions": [{
                "type": "DisruptionTarget",
                "status": "True",
                "reason": "EvictionByEvictionAPI",
                "message": "Eviction API: evicting",
                "lastTransitionTime": attempt.now,
            }]}});
            let mark = (!current.stored.meta.is_deleting())
                .then(|| patch_request("pods", &current.stored, "status", PatchType::Strategic, &target));
            for request in
                charge.into_iter().chain(mark).chain([Request::Delete(DeleteRequest { conditions: None, ..deletion })])
            {
                self.serve(request, &mut Vec::new(), attempt.now)?;
            }
        }
        let reply = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201});
        Ok(Done { effect: muster_proto::Effect::Created, object: current.stored, reply: Some(reply) })
    }

    /// The write that takes one disruption from the Pod's budget, if it costs one.
    fn charge_for(&self, stored: &Object, pod: &Value, attempt: &Attempt) -> Result<Option<Request>, Status> {
        if stored.meta.is_deleting() || matches!(pod["status"]["phase"].str(), "Pending" | "Succeeded" | "Failed") {
            return Ok(None);
        }
        let budgets =
            self.cluster.objects.in_namespace(BUDGETS, &attempt.namespace).map(|found| (found, found.value()));
        let mut budgets = budgets.filter(|(_, budget)| {
            let selector = Option::<Selector>::deserialize(&budget["spec"]["selector"]).unwrap_or_default();
            selector.is_some_and(|selector| selector.matches(&stored.meta.labels))
        });
        let Some((found, budget)) = budgets.next() else { return Ok(None) };
        if budgets.next().is_some() {
            let message =
                "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(Status::new(Reason::Unknown, message));
        }
        if is_free_to_go(pod, &budget) {
            return Ok(None);
        }
        let left = disruptions_allowed(&budget)? - 1;
        let mut status = json!({"disruptionsAllowed": left});
        if left == 0 {
            let spent = json!({"type": ALLOWED, "status": "False", "reason": "InsufficientPods", "message": "", "lastTransitionTime": attempt.now});
            status.list("conditions").push(spent);
        }
        Ok(Some(patch_request(BUDGETS, found, "status", PatchType::Strategic, &json!({"status": status}))))
    }
}

fn deletion(attempt: &Attempt, options: &Value) -> DeleteRequest {
    let wanted = |field: &str| options["preconditions"][field].str().to_owned();
    let propagation = Propagation::from_str_name(&options["propagationPolicy"].str().to_uppercase());
    DeleteRequest {
        resource: "pods".into(),
        namespace: attempt.namespace.to_string(),
        name: attempt.name.to_string(),
        propagation: propagation.unwrap_or_default().into(),
        grace_period_seconds: options["gracePeriodSeconds"].as_i64(),
        conditions: Some(Conditions {
            uid: wanted("uid"),
            resource_version: wanted("resourceVersion"),
            ..Conditions::default()
        }),
        dry_run: attempt.dry_run || options["dryRun"].is_set(),
        encoding: Encoding::None.into(),
        client: String::new(),
    }
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// A Pod that is not ready adds nothing to what its budget guards.
fn is_free_to_go(pod: &Value, budget: &Value) -> bool {
    let [healthy, desired] = ["currentHealthy", "desiredHealthy"].map(|field| budget["status"][field].int());
    condition(pod, "Ready")["status"] != "True"
        && (budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow" || (healthy >= desired && desired > 0))
}

/// Fails unless there is at least one.
fn disruptions_allowed(budget: &Value) -> Result<i64, Status> {
    let (metadata, status, allowed) = (&budget["metadata"], &budget["status"], condition(budget, ALLOWED));
    let refusal =
        Status::new(Reason::TooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.");
    let (refusal, why) = if status["observedGeneration"].int() < metadata["generation"].int() {
        (refusal.retry_after(10), "is still being processed by the server.".into())
    } else if status["disruptionsAllowed"].int() > 0 {
        return Ok(status["disruptionsAllowed"].int());
    } else if allowed["reason"] == "SyncFailed" {
        (
            refusal,
            format!("does not allow evicting pods currently because it failed sync: {}", allowed["message"].str()),
        )
    } else {
        let [desired, healthy] = ["desiredHealthy", "currentHealthy"].map(|field| status[field].int());
        (refusal, format!("needs {desired} healthy pods and has {healthy} currently"))
    };
    let message = format!("The disruption budget {} {why}", metadata["name"].str());
    Err(refusal.caused_by(Cause { reason: "DisruptionBudget".into(), message, field: String::new() }))
}
