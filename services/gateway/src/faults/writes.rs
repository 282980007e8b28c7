//! The faults of writes.

use std::sync::Arc;

use muster_client::StoreClient;
use muster_grpc::from_grpc;
use muster_model::{Json, Status};
use muster_proto::{Effect, Encoding, GetRequest, PatchRequest, PatchType};
use serde_json::{Value, json};

use super::{ActiveRule, Fault, FaultRule, Faults, rule::Subject};
use crate::{
    Written,
    reply::{Outcome, Reply, errors},
    request::Call,
    resources::Target,
};

/// The field manager whose entry [`touch`] rewrites.
const TOUCHER: &str = "muster-fault";

impl Faults {
    /// Serves a request with `serve`, or makes it go wrong.
    pub async fn around<F: Future<Output = Outcome>>(
        &self,
        call: &Call,
        target: &Target<'_>,
        serve: impl FnOnce() -> F,
    ) -> Outcome {
        // No rule is about the rules themselves, so that each can always be deleted.
        let is_about_rules = target.resource.group == "muster.sim" && target.resource.plural == "faultrules";
        let rules = if target.verb.is_write() && !is_about_rules { self.rules_about(call) } else { Vec::new() };
        let mut unhit = Vec::new();
        for rule in &rules {
            match rule.spec.fault {
                Fault::Refuse if self.hits(rule, call).await => {
                    return Err(Status::internal(format!("the FaultRule {} refuses this write", rule.name)));
                }
                Fault::Conflict if !target.name.is_empty() && self.hits(rule, call).await => {
                    // An object that is not there cannot be changed, and the write then fails by itself.
                    touch(self.client.store(), &target.store_resource(), target.namespace, target.name).await.ok();
                }
                _ => unhit.push(rule),
            }
        }

        let reply = serve().await?;
        let Some(written) = reply.extensions().get::<Written>() else { return Ok(reply) };
        call.observed.wrote(written);
        if written.effect == Effect::Unchanged {
            return Ok(reply);
        }
        if is_about_rules {
            self.catch_up().await;
        }
        self.after_commit(call, &unhit, reply).await
    }

    fn rules_about(&self, call: &Call) -> Vec<Arc<ActiveRule>> {
        let rules = self.rules.borrow();
        if rules.by_uid.is_empty() {
            return Vec::new();
        }
        let subject = Subject::of(call);
        rules.by_uid.values().filter(|rule| rule.spec.is_about(&subject)).cloned().collect()
    }

    async fn after_commit(&self, call: &Call, rules: &[&Arc<ActiveRule>], reply: Reply) -> Outcome {
        let mut is_lost = false;
        for rule in rules {
            match rule.spec.fault {
                Fault::LoseReply if self.hits(rule, call).await => is_lost = true,
                Fault::HoldReply if self.hits(rule, call).await => rule.deleted.cancelled().await,
                _ => rule.let_through(),
            }
        }
        if is_lost { Err(errors::timed_out()) } else { Ok(reply) }
    }

    /// Whether it is this write's turn to go wrong. If so, the rule's status says so before the client can notice.
    async fn hits(&self, rule: &ActiveRule, call: &Call) -> bool {
        if !rule.take_turn() {
            return false;
        }
        call.observed.hit(rule.spec.fault);
        // Otherwise an older count could overwrite a newer one.
        let _one_at_a_time = self.status_writes.lock().await;
        let patch = merge_patch(FaultRule::RESOURCE, "", &rule.name, &json!({"status": {"hits": rule.hits()}}));
        if let Err(error) = self.client.store().patch(PatchRequest { subresource: "status".into(), ..patch }).await {
            tracing::debug!(rule = rule.name, error = error.message(), "cannot record a FaultRule's hit");
        }
        true
    }
}

/// Gives an object a new `resourceVersion`, as any other client's write would.
///
/// Only `managedFields` changes. A label or an annotation would do too, but operators copy those to what they make.
async fn touch(mut store: StoreClient, resource: &str, namespace: &str, name: &str) -> Result<(), Status> {
    let request = GetRequest {
        resource: resource.into(),
        namespace: namespace.into(),
        name: name.into(),
        encoding: Encoding::Bytes.into(),
        ..GetRequest::default()
    };
    let found = store.get(request).await.map_err(|error| from_grpc(&error))?.into_inner();
    let mut object: Value = serde_json::from_slice(&found.json).map_err(Status::internal)?;
    let entry = json!({
        "manager": TOUCHER,
        "operation": "Update",
        "apiVersion": object["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {format!("f:muster.sim/touched-{}", found.revision): {}}}},
    });
    let entries = object.field("metadata").list("managedFields");
    entries.retain(|entry| entry["manager"] != TOUCHER);
    entries.push(entry);
    let patch = json!({"metadata": {"resourceVersion": found.revision.to_string(), "managedFields": entries}});
    store.patch(merge_patch(resource, namespace, name, &patch)).await.map_err(|error| from_grpc(&error))?;
    Ok(())
}

fn merge_patch(resource: &str, namespace: &str, name: &str, patch: &Value) -> PatchRequest {
    PatchRequest {
        resource: resource.into(),
        namespace: namespace.into(),
        name: name.into(),
        r#type: PatchType::Merge.into(),
        json: patch.to_string().into(),
        encoding: Encoding::None.into(),
        ..PatchRequest::default()
    }
}
