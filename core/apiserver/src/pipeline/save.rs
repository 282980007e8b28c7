//! The last steps of a write: from a value that has passed every rule to a stored object and a reply.

use std::sync::Arc;

use bytes::Bytes;
use muster_model::{Json, Reason, Revision, Status};
use muster_proto::{Effect, ObjectResponse};
use serde_json::Value;

use super::{Outcome, Preparation, Prepared, partial_update::PartialUpdate};
use crate::{
    Attributes, Halt, MAX_OBJECT_BYTES, Verb,
    object::{Object, parse_stored, with_revision},
    reads::{carry, render_written},
};

impl Preparation<'_> {
    pub(super) fn save_new(&self, value: &mut Value) -> Result<Outcome, Halt> {
        let resource = &self.attributes.resource;
        value.field("metadata").unset("resourceVersion");
        let mut converted = self.in_storage_version(value)?;
        let value = converted.as_mut().unwrap_or(value);
        // The text needs a place for the revision.
        value.field("metadata").set("resourceVersion", (!self.attributes.dry_run).then_some("0"));

        let mut text = self.pipeline.scratch.borrow_mut();
        text.clear();
        resource.encode_stored(value, &mut text);
        let (json, revision) = self.stamp(&text, 0)?;
        let object = Object::new(value, json, revision, resource.indexing_rules()).map_err(Status::internal)?;
        Ok(self.store(object, Effect::Created)?)
    }

    /// Replaces `old`, or the part of it that `value` is, unless nothing differs. `value` is in the stored form.
    pub(super) fn save(
        &self,
        mut value: Value,
        old: &Arc<Object>,
        partial: Option<&PartialUpdate>,
    ) -> Result<Outcome, Status> {
        let resource = &self.attributes.resource;
        let partial = partial.zip(resource.served_type());
        let old_text = old.json.bytes();
        let mut text = self.pipeline.scratch.borrow_mut();
        text.clear();
        if let Some((partial, message)) = partial {
            partial.written.splice(&old_text, message, &value, &mut text);
        } else {
            value.field("metadata").set("resourceVersion", old.meta.revision.to_string());
            resource.encode_stored(&value, &mut text);
        }
        if old_text == *text {
            return Ok(Outcome::unchanged(old.clone()));
        }
        let (json, revision) = self.stamp(&text, old.meta.revision)?;
        let object = match partial {
            Some((partial, _)) => old.revised((&value, &partial.written), json, revision, resource.rules()),
            None => Object::new(&value, json, revision, resource.indexing_rules()),
        };
        self.store(object.map_err(Status::internal)?, Effect::Updated)
    }

    /// The encoded text with the revision that it gets. A dry run keeps the last one.
    fn stamp(&self, text: &[u8], last: Revision) -> Result<(Bytes, Revision), Status> {
        // Marking an object for deletion adds a little, and must never fail for that.
        if self.attributes.verb != Verb::Delete {
            check_size(self.attributes, text)?;
        }
        if self.attributes.dry_run {
            return Ok((Bytes::copy_from_slice(text), last));
        }
        Ok((with_revision(text, self.revision), self.revision))
    }

    pub(super) fn store(&self, object: Object, effect: Effect) -> Result<Outcome, Status> {
        self.check_space(&object)?;
        let mut outcome = Outcome { effect, ..Outcome::unchanged(Arc::new(object)) };
        outcome.edit.stores = true;
        Ok(outcome)
    }

    /// Renders the reply, and for a dry run leaves out every change.
    pub(super) fn finish(&self, Outcome { mut edit, effect, reply }: Outcome) -> Result<Prepared, Halt> {
        let attributes = self.attributes;
        let json = match reply {
            _ if !attributes.wants_reply() => Bytes::new(),
            Some(reply) => reply.to_string().into(),
            None => self.render(&edit.object)?,
        };
        let (json, columns) = render_written(attributes, json)?;
        let (object, json) = carry(json, attributes.encoding)?;
        let meta = &edit.object.meta;
        let response = ObjectResponse {
            object,
            json,
            name: meta.name.to_string(),
            uid: meta.uid.to_string(),
            revision: meta.revision,
            effect: effect.into(),
            warnings: attributes.take_warnings(),
            columns,
        };
        if attributes.dry_run {
            edit.stores = false;
            edit.removes = false;
            edit.own_writes.clear();
        }
        Ok(Prepared { table: attributes.resource.table.clone(), edit, response, template: None })
    }

    fn render(&self, object: &Object) -> Result<Bytes, Halt> {
        let resource = &self.attributes.resource;
        let converted = resource.needs_webhook_for(object).then(|| self.read_back(object)).transpose()?;
        Ok(match (self.attributes.scale_paths(), converted) {
            (Some(paths), Some(value)) => paths.scale_of(&value).to_string().into(),
            (Some(paths), None) => paths.scale_of(&resource.read(object)?).to_string().into(),
            (None, Some(value)) => resource.encode_served(&value),
            (None, None) => resource.present(object)?,
        })
    }
}

/// Kubernetes stores protobuf, which has no escapes, so they are not counted here while the text fits a request.
fn check_size(attributes: &Attributes, json: &[u8]) -> Result<(), Status> {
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
    let object = parse_stored(json)?;
    if text_bytes <= 2 * MAX_OBJECT_BYTES && unescaped(&object) <= MAX_OBJECT_BYTES {
        return Ok(());
    }
    let message =
        format!("Request entity too large: an object of {text_bytes} bytes is over the limit of {MAX_OBJECT_BYTES}");
    Err(Status::new(Reason::RequestEntityTooLarge, message)
        .about(attributes.resource.name(), object["metadata"]["name"].str()))
}
