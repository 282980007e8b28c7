//! Creating an object.

use fastrand::Rng;
use muster_model::{Json, Reason, Status, Uid, names};
use serde_json::Value;

use super::{Outcome, Preparation};
use crate::{Halt, Verb, plugins::Operation::Create};

/// With 14 million suffixes, this many collisions in a row mean that the prefix is nearly used up.
const NAME_TRIES: usize = 64;
const SET_BY_THE_STORE: [&str; 5] =
    ["uid", "creationTimestamp", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds"];

impl Preparation<'_> {
    /// Leaves the object as it was admitted.
    pub(super) fn create(&self, object: &mut Value) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let rules = attributes.resource.rules();
        clear_system_fields(object);
        self.mutate(Create, object, None)?;

        // A webhook may have set some of them, or have changed the name.
        clear_system_fields(object);
        self.keep_namespace(object)?;
        let (uid, name) = self.identity(object["metadata"]["name"].str(), object["metadata"]["generateName"].str());
        let metadata = object.field("metadata");
        metadata.set("uid", uid.as_str());
        metadata.set("creationTimestamp", attributes.now);
        if !name.is_empty() {
            metadata.set("name", name.as_str());
        }
        if rules.has_generation() {
            metadata.set("generation", 1);
        }
        rules.prepare_create(object);
        // A LimitRange that comes without a name has just been given one.
        let name = if name.is_empty() { object["metadata"]["name"].str().to_owned() } else { name };
        self.allocate(Create, object, None)?;
        self.check_rules(&name, object, None)?;
        attributes.authorize_creation(&self.cluster.policy)?;
        self.validate(Create, object, None)?;
        self.check_capacity(Create, object, None)?;

        // Kubernetes checks this only as it stores, which a dry run never does.
        let has_version = !matches!(object["metadata"]["resourceVersion"].str(), "" | "0");
        if attributes.verb == Verb::Create && has_version && !attributes.dry_run {
            return Err(
                Status::new(Reason::Unknown, "resourceVersion should not be set on objects to be created").into()
            );
        }
        self.check_name_is_free(&name)?;
        self.save_new(object)
    }

    /// The new object's UID and name. They are the same at every preparation, unless the name is taken meanwhile.
    pub(super) fn identity(&self, given: &str, prefix: &str) -> (Uid, String) {
        let mut rng = Rng::with_seed(self.seed);
        let uid = names::new_uid(&mut rng);
        let mut name = given.to_owned();
        if name.is_empty() && !prefix.is_empty() {
            for _ in 0..NAME_TRIES {
                name = names::generate(prefix, &mut rng);
                if self.check_name_is_free(&name).is_ok() {
                    break;
                }
            }
        }
        (uid, name)
    }

    pub(super) fn check_name_is_free(&self, name: &str) -> Result<(), Status> {
        let resource = &self.attributes.resource;
        let Some(holder) = self.cluster.objects.get(&resource.table, &self.attributes.namespace, name) else {
            return Ok(());
        };
        let mut taken = Status::already_exists(resource.name(), name);
        if holder.meta.is_deleting() {
            taken.message.insert_str(0, "object is being deleted: ");
        }
        Err(taken)
    }

    /// Admission has judged the write for one namespace, so no webhook may move the object to another.
    pub(super) fn keep_namespace(&self, object: &mut Value) -> Result<(), Status> {
        self.attributes.place_in_namespace(object.field("metadata"))
    }
}

fn clear_system_fields(object: &mut Value) {
    let metadata = object.field("metadata");
    for field in SET_BY_THE_STORE {
        metadata.unset(field);
    }
}
