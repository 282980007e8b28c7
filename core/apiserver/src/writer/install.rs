//! Stores the objects that every cluster has. They are known to be valid, so a start does not take them through the pipeline.

use bytes::Bytes;
use fastrand::Rng;
use muster_model::{Json, Name, Time, Uid, names};
use serde_json::Value;

use super::Writer;
use crate::{object::Object, reactors::BuiltIn};

impl Writer {
    pub(super) fn install(&mut self, built_in: &BuiltIn, now: Time) {
        let object = built_in.stored_as(&self.next_uid(), self.cluster.revision + 1, now);
        self.log_new(built_in.table, object, now);
    }

    pub(super) fn put(&mut self, table: &'static str, mut value: Value, now: Time) {
        let Some(resource) = self.cluster.registry.of_table(table) else { return };
        let revision = self.cluster.revision + 1;
        if let Err(mismatch) = resource.conform(&mut value) {
            return tracing::error!(%mismatch, "a built-in object has a value of the wrong type");
        }
        let metadata = value.field("metadata");
        metadata.set("uid", self.next_uid().as_str());
        metadata.set("resourceVersion", revision.to_string());
        metadata.set("creationTimestamp", now);

        let mut text = Vec::new();
        resource.encode_stored(&value, &mut text);
        let object = Object::new(&value, Bytes::copy_from_slice(&text), revision, resource.indexing_rules());
        self.log_new(table, object, now);
    }

    /// Drawing from the writer's own numbers would make every generated name depend on how many objects are built in.
    fn next_uid(&self) -> Uid {
        names::new_uid(&mut Rng::with_seed(self.rng.get_seed() ^ (self.cluster.revision + 1)))
    }

    fn log_new(&mut self, table: &'static str, object: serde_json::Result<Object>, now: Time) {
        match object {
            Ok(object) => self.log(&Name::new_static(table), object.key.clone(), Some(object.into()), now),
            Err(error) => tracing::error!(%error, "a built-in object cannot be read"),
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_model::field::Errors;

    use super::*;
    use crate::Settings;

    #[test]
    fn all_that_a_start_stores_is_valid_and_is_what_the_pipeline_would_store() {
        let mut writer = Writer::new(&Settings::default(), 0, Rng::with_seed(1));
        writer.tick(Time::from_seconds(1_000_000));
        let cluster = writer.cluster();
        for (table, stored) in cluster.objects.all() {
            let resource = cluster.registry.of_table(table).unwrap();
            let mut value = stored.value().unwrap();
            resource.conform(&mut value).unwrap();
            resource.rules().set_defaults(&mut value);
            assert_eq!(resource.encode_served(&value), stored.json.bytes());

            let mut errors = Errors::default();
            resource.rules().validate(&value, Some(&value), &mut errors);
            assert!(errors.is_empty(), "{table} {}: {errors}", stored.key);
        }
    }
}
