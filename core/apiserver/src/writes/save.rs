//! The last step of a write: from a value that has passed every rule to a stored object.

use std::sync::Arc;

use bytes::Bytes;
use muster_model::{Json, Reason, Revision, Status};
use muster_proto::Effect;
use serde_json::Value;

use super::{Attempt, Done, Writer, part::Part};
use crate::{
    MAX_OBJECT_BYTES,
    object::{Object, parse_stored, with_revision},
};

impl Writer {
    pub(super) fn save_new(&mut self, attempt: &Attempt, value: &mut Value) -> Result<Done, Status> {
        attempt.resource.check_storable(value)?;
        value.field("metadata").set("resourceVersion", (!attempt.dry_run).then_some("0"));
        self.scratch.clear();
        attempt.resource.encode_stored(value, &mut self.scratch);
        let (json, revision) = self.stamp(attempt, 0)?;
        self.keep(attempt, Object::new(value, json, revision, attempt.resource.indexing_rules()), Effect::Created)
    }

    /// Replaces `old`, or the part of it that `value` is, unless nothing differs.
    pub(super) fn save(
        &mut self,
        attempt: &Attempt,
        mut value: Value,
        old: &Arc<Object>,
        part: Option<&Part>,
    ) -> Result<Done, Status> {
        let (resource, last) = (&*attempt.resource, old.meta.revision);
        resource.check_readable(old)?;
        resource.check_storable(&value)?;
        let part = part.zip(resource.served_type());
        self.scratch.clear();
        if let Some((part, message)) = part {
            part.written.splice(&old.json, message, &value, &mut self.scratch);
        } else {
            value.field("metadata").set("resourceVersion", last.to_string());
            resource.encode_stored(&value, &mut self.scratch);
        }
        if old.json == self.scratch {
            return Ok(Done { effect: Effect::Unchanged, object: old.clone(), reply: None });
        }
        let (json, revision) = self.stamp(attempt, last)?;
        let object = match part {
            Some((part, _)) => old.revised((&value, &part.written), json, revision, resource.rules()),
            None => Object::new(&value, json, revision, resource.indexing_rules()),
        };
        self.keep(attempt, object, Effect::Updated)
    }

    /// The text that was just encoded, with the revision that it gets.
    fn stamp(&self, attempt: &Attempt, last: Revision) -> Result<(Bytes, Revision), Status> {
        // Marking an object for deletion adds a little, and must never fail for that.
        if attempt.verb != "delete" {
            check_size(attempt, &self.scratch)?;
        }
        Ok(match attempt.dry_run {
            true => (Bytes::copy_from_slice(&self.scratch), last),
            false => (with_revision(&self.scratch, self.revision + 1), self.revision + 1),
        })
    }

    fn keep(&mut self, attempt: &Attempt, object: serde_json::Result<Object>, effect: Effect) -> Result<Done, Status> {
        let object = Arc::new(object.map_err(Status::internal)?);
        self.check_space(attempt, &object)?;
        if !attempt.dry_run {
            self.commit(&attempt.resource.table, object.key.clone(), Some(object.clone()), attempt.now);
        }
        Ok(Done { effect, object, reply: None })
    }
}

/// Kubernetes stores protobuf, which has no escapes, so they are not counted here while the text fits a request.
fn check_size(attempt: &Attempt, json: &[u8]) -> Result<(), Status> {
    fn unescaped(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len() + 2,
            Value::Array(items) => items.iter().map(unescaped).sum::<usize>() + 2,
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| name.len() + 4 + unescaped(value)).sum::<usize>() + 2
            }
            _ => 4,
        }
    }
    let text_bytes = json.len();
    if text_bytes <= MAX_OBJECT_BYTES {
        return Ok(());
    }
    let object = parse_stored(json);
    if text_bytes <= 2 * MAX_OBJECT_BYTES && unescaped(&object) <= MAX_OBJECT_BYTES {
        return Ok(());
    }
    let message =
        format!("Request entity too large: an object of {text_bytes} bytes is over the limit of {MAX_OBJECT_BYTES}");
    Err(Status::new(Reason::RequestEntityTooLarge, message)
        .about(attempt.resource.name(), object["metadata"]["name"].str()))
}
