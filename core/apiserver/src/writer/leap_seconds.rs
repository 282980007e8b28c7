//! Mends stored times that have a second 60.
//!
//! No write can store one, but data folders, etcd keys and snapshots of format 1 may hold them. Go cannot read such a
//! time, so one object would break every typed client that lists its kind, and no patch of it would pass.

use std::sync::Arc;

use memchr::memmem::Finder;
use muster_model::{
    Json, Time,
    schema::{Shape, Type, ValueType, Wrapper, table},
};
use serde_json::Value;

use super::Writer;
use crate::object::{Object, with_revision};

const LEAP_SECOND: &str = ":60Z";
const SECOND_BEFORE: &str = ":59Z";
const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

impl Writer {
    /// Moves each leap second to the second before it, in a change of its own. Text that only looks like one stays.
    pub fn mend_leap_seconds(&mut self, now: Time) {
        let finder = Finder::new(LEAP_SECOND);
        let suspects = self.cluster.objects.all().filter(|(_, object)| finder.find(&object.json.bytes()).is_some());
        let suspects: Vec<_> = suspects.map(|(table, object)| (table.clone(), object.clone())).collect();
        for (table, object) in suspects {
            if let Some(mended) = self.without_leap_seconds(&table, &object) {
                self.log(&table, object.key.clone(), Some(Arc::new(mended)), now);
            }
        }
    }

    /// The object's next state, if it has anything to mend.
    fn without_leap_seconds(&self, resource: &str, object: &Object) -> Option<Object> {
        let resource = self.cluster.registry.named(resource).ok()?;
        let stored = object.value_or_log()?;
        let mut value = stored.clone();
        match table().kind(value["apiVersion"].str(), value["kind"].str()) {
            Some(built_in) => mend(&mut value, built_in),
            None => mend(value.field("metadata"), table().named(OBJECT_META)?),
        }
        if value == stored {
            return None;
        }
        let mut json = Vec::new();
        resource.encode_stored(&value, &mut json);
        let revision = self.revision() + 1;
        Object::new(&value, with_revision(&json, revision), revision, resource.indexing_rules()).ok()
    }
}

fn mend(value: &mut Value, message: &Type) {
    match value {
        Value::String(time) if message.wrapper == Some(Wrapper::Time) => {
            *time = time.replace(LEAP_SECOND, SECOND_BEFORE)
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mend(item, message)),
        Value::Object(fields) if message.wrapper.is_none() => {
            for (name, value) in fields {
                let Some(field) = message.field(name) else { continue };
                let ValueType::Message(inner) = field.value_type() else { continue };
                match (field.shape, value) {
                    (Shape::Map, Value::Object(entries)) => entries.values_mut().for_each(|entry| mend(entry, inner)),
                    (_, value) => mend(value, inner),
                }
            }
        }
        _ => {}
    }
}
