use muster_model::{Json, Reason, Status, field::Errors, names, schema::Parsed};
use serde_json::Value;

use super::{Attempt, Done, Writer};
use crate::registry::Resource;

/// With 14 million suffixes, this many collisions in a row mean that the prefix is nearly used up.
const NAME_TRIES: usize = 64;

impl Writer {
    pub(super) fn post(&mut self, attempt: &Attempt, body: Parsed) -> Result<Done, Status> {
        match attempt.subresource.as_str() {
            "" => self.create(attempt, attempt.decode_owned(body, None)?),
            "binding" => self.bind(attempt, body),
            "eviction" => self.evict(attempt, body),
            _ => Err(Resource::method_not_allowed()),
        }
    }

    pub(super) fn create(&mut self, attempt: &Attempt, mut object: Value) -> Result<Done, Status> {
        self.create_in(attempt, &mut object)
    }

    /// Leaves the object as it was admitted.
    pub(super) fn create_in(&mut self, attempt: &Attempt, object: &mut Value) -> Result<Done, Status> {
        let (resource, rules) = (&attempt.resource, attempt.resource.rules());
        let metadata = object.field("metadata");
        for owned_by_the_store in ["selfLink", "deletionTimestamp", "deletionGracePeriodSeconds"] {
            metadata.unset(owned_by_the_store);
        }
        metadata.set("uid", names::new_uid(&mut self.rng).as_str());
        metadata.set("creationTimestamp", attempt.now);
        self.mutate(attempt, object, None)?;

        let name = self.choose_name(attempt, object["metadata"]["generateName"].str());
        object.field("metadata").set("name", Some(name.as_str()).filter(|name| !name.is_empty()));
        if rules.has_generation() {
            object.field("metadata").set("generation", 1);
        }
        rules.prepare_create(object);
        self.complete(attempt, object, None)?;
        let mut errors = Errors::default();
        rules.validate(object, None, &mut errors);
        if !errors.is_empty() {
            return Err(Status::invalid(resource.kind(), &name, &errors));
        }
        rules.warnings(object, None).into_iter().for_each(|warning| attempt.warn(warning));
        self.admit(attempt, object, None)?;

        // Kubernetes checks this only as it stores, which a dry run never does.
        let has_version = !matches!(object["metadata"]["resourceVersion"].str(), "" | "0");
        if attempt.verb == "create" && has_version && !attempt.dry_run {
            return Err(Status::new(Reason::Unknown, "resourceVersion should not be set on objects to be created"));
        }
        if let Some(holder) = self.cluster.objects.get(&resource.table, &attempt.namespace, &name) {
            let mut taken = Status::already_exists(resource.name(), &name);
            if holder.meta.is_deleting() {
                taken.message.insert_str(0, "object is being deleted: ");
            }
            return Err(taken);
        }
        self.save_new(attempt, object)
    }

    pub(super) fn choose_name(&mut self, attempt: &Attempt, prefix: &str) -> String {
        let mut name = attempt.name.to_string();
        if name.is_empty() && !prefix.is_empty() {
            for _ in 0..NAME_TRIES {
                name = names::generate(prefix, &mut self.rng);
                if self.cluster.objects.get(&attempt.resource.table, &attempt.namespace, &name).is_none() {
                    break;
                }
            }
        }
        name
    }
}
