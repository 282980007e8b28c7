//! Replicas come as a run of equal requests. The first goes through every rule, and the rest are copies of its Pod.

use std::sync::{Arc, LazyLock};

use muster_model::{Json, Meta, Time, names, schema::Paths};
use muster_proto::{CreateRequest, Effect, ObjectResponse};
use serde_json::{Value, json};

use super::{Attempt, Done, Writer};
use crate::object::{Object, key_of};

static IDENTITY: LazyLock<Paths> =
    LazyLock::new(|| Paths::from_iter(["metadata.name", "metadata.uid", "metadata.resourceVersion"]));

/// The Pod that was just created, and how.
pub struct Original {
    pub request: CreateRequest,
    pub attempt: Attempt,
    pub admitted: Value,
    pub stored: Arc<Object>,
}

/// Whether the same request again would differ only in the name and the UID that it gets.
pub fn can_repeat(attempt: &Attempt) -> bool {
    attempt.is_for("pods") && attempt.name.is_empty() && attempt.field_manager.is_empty() && !attempt.dry_run
}

impl Writer {
    /// `None` leaves the request to the rules, which is also how it gets any refusal.
    pub(super) fn copy_original(&mut self, request: &CreateRequest, now: Time) -> Option<ObjectResponse> {
        let original = self.original.take()?;
        let Original { attempt, admitted, stored, .. } = &original;
        // With no change since, the rules would decide as they did. Only those that count Pods can now object.
        let is_current = stored.meta.revision == self.revision && attempt.now.seconds() == now.seconds();
        if !is_current || original.request != *request || self.admit(attempt, admitted, None).is_err() {
            return None;
        }
        let (message, revision) = (attempt.resource.served_type()?, self.revision + 1);
        let uid = names::new_uid(&mut self.rng);
        let name = self.choose_name(attempt, admitted["metadata"]["generateName"].str());
        let key = key_of(&attempt.namespace, &name);
        if self.cluster.objects.at(&attempt.resource.table, &key).is_some() {
            return None;
        }
        let identity = json!({"metadata": {"name": name, "uid": uid, "resourceVersion": revision.to_string()}});
        self.scratch.clear();
        IDENTITY.splice(&stored.json, message, &identity, &mut self.scratch);
        let object = Arc::new(Object {
            key: key.clone(),
            meta: Meta { name: name.into(), uid, revision, ..stored.meta.clone() },
            json: bytes::Bytes::copy_from_slice(&self.scratch),
            fields: stored.fields.clone(),
        });
        self.commit(&attempt.resource.table, key, Some(object.clone()), now);
        let response = attempt.respond(Done { effect: Effect::Created, object: object.clone(), reply: None });
        self.original = Some(Original { stored: object, ..original });
        Some(response)
    }
}
