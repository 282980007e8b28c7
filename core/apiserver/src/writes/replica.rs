//! Replicas come as equal requests. The first goes through every rule, and the rest are copies of its Pod.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use muster_model::{Json, Meta, Time, names, schema::Paths};
use muster_proto::{CreateRequest, Effect, ObjectResponse};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Attempt, Done, Writer};
use crate::object::{Object, key_of};

static IDENTITY: LazyLock<Paths> = LazyLock::new(|| {
    Paths::from_iter(["metadata.name", "metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp"])
});

/// Tables that change all the time, and that no rule reads to shape a Pod. A change to any other ends the copying.
const BESIDE_THE_RULES: [&str; 11] = [
    "pods",
    "events",
    "replicasets.apps",
    "deployments.apps",
    "daemonsets.apps",
    "jobs.batch",
    "nodes",
    "leases.coordination.k8s.io",
    "endpoints",
    "endpointslices.discovery.k8s.io",
    "resourcequotas",
];

/// Of the requests that are remembered. Each takes some ten times its size.
const MAX_REQUEST_BYTES: usize = 192 << 10;

/// A Pod that was created, and how.
pub struct Original {
    pub request: CreateRequest,
    pub attempt: Attempt,
    pub admitted: Value,
    pub stored: Arc<Object>,
}

/// By the text of their requests.
#[derive(Default)]
pub struct Originals {
    all: FxHashMap<Bytes, Original>,
    request_bytes: usize,
}

impl Originals {
    pub fn remember(&mut self, mut original: Original) {
        // The text is a slice of its whole batch, which it must not keep alive.
        original.request.json = Bytes::copy_from_slice(&original.request.json);
        if self.request_bytes >= MAX_REQUEST_BYTES {
            *self = Self::default();
        }
        self.request_bytes += original.request.json.len();
        self.all.insert(original.request.json.clone(), original);
    }

    pub fn note_change(&mut self, table: &str) {
        if !BESIDE_THE_RULES.contains(&table) {
            *self = Self::default();
        }
    }
}

/// Whether the same request again would differ only in the name, the UID and the time that it gets.
pub fn can_repeat(attempt: &Attempt) -> bool {
    attempt.is_for("pods") && attempt.name.is_empty() && attempt.field_manager.is_empty() && !attempt.dry_run
}

impl Writer {
    /// `None` leaves the request to the rules, which is also how it gets any refusal.
    pub(super) fn copy_original(&mut self, request: &CreateRequest, now: Time) -> Option<ObjectResponse> {
        let (text, original) = self.originals.all.remove_entry(&request.json)?;
        let Original { attempt, admitted, stored, .. } = &original;
        // A gated Pod is born with a condition, which has the time in it.
        let is_dated = admitted["status"]["conditions"].is_set() && attempt.now.seconds() != now.seconds();
        // The rules would shape the Pod as they did. Only its owner, and those that count Pods, can now object.
        if is_dated
            || original.request != *request
            || attempt.check_owner(&self.cluster).is_err()
            || self.admit(attempt, admitted, None).is_err()
        {
            return None;
        }
        let (message, revision) = (attempt.resource.served_type()?, self.revision + 1);
        let uid = names::new_uid(&mut self.rng);
        let name = self.choose_name(attempt, admitted["metadata"]["generateName"].str());
        let key = key_of(&attempt.namespace, &name);
        if self.cluster.objects.at(&attempt.resource.table, &key).is_some() {
            return None;
        }
        let creation_timestamp = Time::from_seconds(now.seconds());
        let identity = json!({"metadata": {
            "name": name, "uid": uid, "resourceVersion": revision.to_string(), "creationTimestamp": creation_timestamp,
        }});
        self.scratch.clear();
        IDENTITY.splice(&stored.json, message, &identity, &mut self.scratch);
        let object = Arc::new(Object {
            key: key.clone(),
            meta: Meta { name: name.into(), uid, revision, creation_timestamp, ..stored.meta.clone() },
            json: Bytes::copy_from_slice(&self.scratch),
            fields: stored.fields.clone(),
        });
        self.check_space(attempt, &object).ok()?;
        self.commit(&attempt.resource.table, key, Some(object.clone()), now);
        let response = attempt.respond(Done { effect: Effect::Created, object, reply: None });
        self.originals.all.insert(text, original);
        Some(response)
    }
}
