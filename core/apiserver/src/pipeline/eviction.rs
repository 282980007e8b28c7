//! The `eviction` subresource: a deletion that a PodDisruptionBudget can refuse.
//!
//! The budget is charged and the Pod deleted in one commit, so parallel evictions never overdraw it.

use muster_model::{
    Cause, GroupName, Json, Reason, Status,
    schema::{Parsed, table},
    selector::Selector,
};
use muster_proto::{Conditions, DeleteRequest, Effect, Encoding, PatchType, Propagation, write::Request};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Outcome, Preparation, binding::created};
use crate::{Attributes, Halt, object::Object, plugins::Operation::Create, reactors::patch_request, request};

const BUDGETS: &str = "poddisruptionbudgets.policy";
const ALLOWED: &str = "DisruptionAllowed";
const MAX_DISRUPTED_PODS: usize = 2000;

impl Preparation<'_> {
    pub(super) fn evict(&self, body: Parsed) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let message =
            table().kind("policy/v1", "Eviction").ok_or_else(|| Status::internal("the field table has no Eviction"))?;
        if body.value.is_object() && body.value["metadata"]["name"] != attributes.name.as_str() {
            return Err(Status::bad_request("name in URL does not match name in Eviction object").into());
        }
        let version = if body.value["apiVersion"] == "policy/v1beta1" { "policy/v1beta1" } else { "policy/v1" };
        let mut eviction = attributes.decode_as(body, version, message)?;
        self.mutate(Create, &mut eviction, None)?;
        self.validate(Create, &eviction, None)?;

        let current = self.current()?;
        let charge = self.charge_for(&current.stored, &current.value)?;
        let deletion = deletion(attributes, &eviction["deleteOptions"]);
        // Only its preconditions could refuse the deletion, and they must do so before the budget is charged.
        let request = Request::Delete(deletion.clone());
        request::parse(&request, &attributes.caller, &self.cluster.registry, attributes.now)?.0.target(self.cluster)?;

        let pod = current.stored;
        let mut own_writes = Vec::new();
        if !deletion.dry_run {
            let client = if attributes.field_manager.is_empty() { "a client" } else { &attributes.field_manager };
            own_writes.extend(self.departure_event(&pod.meta, "Evicted", client));
            charge.iter().try_for_each(|charge| self.admit_own_write(charge))?;
            own_writes.extend(charge);
            own_writes.extend((!pod.meta.is_deleting()).then(|| disruption_target(&pod, attributes)));
            own_writes.push(Request::Delete(DeleteRequest { conditions: None, ..deletion }));
        }
        let mut outcome = Outcome { effect: Effect::Created, reply: Some(created()), ..Outcome::unchanged(pod) };
        outcome.edit.own_writes = own_writes;
        Ok(outcome)
    }

    /// The write that takes one disruption from the Pod's budget, if it costs one.
    fn charge_for(&self, stored: &Object, pod: &Value) -> Result<Option<Request>, Status> {
        let attributes = self.attributes;
        if stored.meta.is_deleting() || matches!(pod["status"]["phase"].str(), "Pending" | "Succeeded" | "Failed") {
            return Ok(None);
        }
        let mut budgets = Vec::new();
        for found in self.cluster.objects.in_namespace(BUDGETS, &attributes.namespace) {
            let budget = found.value()?;
            let selector = Option::<Selector>::deserialize(&budget["spec"]["selector"]).unwrap_or_default();
            if selector.is_some_and(|selector| selector.matches(&stored.meta.labels)) {
                budgets.push((found, budget));
            }
        }
        let Some((found, budget)) = budgets.pop() else { return Ok(None) };
        if !budgets.is_empty() {
            let message =
                "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(Status::new(Reason::Unknown, message));
        }
        if is_free_to_go(pod, &budget) {
            return Ok(None);
        }
        let left =
            disruptions_allowed(&budget).map_err(|status| status.due_to("PodDisruptionBudget", &found.meta.name))? - 1;
        if budget["status"]["disruptedPods"].entries().count() > MAX_DISRUPTED_PODS {
            let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
            let budgets = GroupName { group: "policy", name: "poddisruptionbudget" };
            return Err(Status::forbidden(budgets, &found.meta.name, why));
        }
        // The disruption controller takes the entry out again when it sees the Pod go.
        let mut status =
            json!({"disruptionsAllowed": left, "disruptedPods": {stored.meta.name.as_str(): attributes.now}});
        if left == 0 {
            let spent = json!({"type": ALLOWED, "status": "False", "reason": "InsufficientPods", "message": "", "lastTransitionTime": attributes.now});
            status.list("conditions").push(spent);
        }
        Ok(Some(patch_request(BUDGETS, found, "status", PatchType::Strategic, &json!({"status": status}))))
    }
}

fn disruption_target(pod: &Object, attributes: &Attributes) -> Request {
    let condition = json!({
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "EvictionByEvictionAPI",
        "message": "Eviction API: evicting",
        "lastTransitionTime": attributes.now,
    });
    patch_request("pods", pod, "status", PatchType::Strategic, &json!({"status": {"conditions": [condition]}}))
}

fn deletion(attributes: &Attributes, options: &Value) -> DeleteRequest {
    let wanted = |field: &str| options["preconditions"][field].str().to_owned();
    let propagation = Propagation::from_str_name(&options["propagationPolicy"].str().to_uppercase());
    DeleteRequest {
        resource: "pods".into(),
        namespace: attributes.namespace.to_string(),
        name: attributes.name.to_string(),
        propagation: propagation.unwrap_or_default().into(),
        grace_period_seconds: options["gracePeriodSeconds"].as_i64(),
        conditions: Some(Conditions {
            uid: wanted("uid"),
            resource_version: wanted("resourceVersion"),
            ..Conditions::default()
        }),
        dry_run: attributes.dry_run || options["dryRun"].is_set(),
        encoding: Encoding::None.into(),
        ..DeleteRequest::default()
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
    let metadata = &budget["metadata"];
    let status = &budget["status"];
    let allowed = condition(budget, ALLOWED);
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
