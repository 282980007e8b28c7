//! Replacing an object, its status or its count of replicas. Patches and applies end here too.

use std::sync::Arc;

use muster_field_ownership::keep_times_if_unchanged;
use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::Parsed,
};
use muster_proto::Effect;
use serde_json::Value;

use super::{Outcome, Preparation, delete::is_held, partial_update::PartialUpdate};
use crate::{Attributes, Halt, Subresource, object::Object, plugins::Operation::Update, registry::ScalePaths};

/// The object that a write replaces.
pub struct Current {
    pub stored: Arc<Object>,
    /// In the form that the rules work on.
    pub value: Value,
    /// What `value` is of the object, if not all.
    pub partial: Option<PartialUpdate>,
}

impl Preparation<'_> {
    pub(super) fn current(&self) -> Result<Current, Halt> {
        let stored = self.attributes.target(self.cluster)?;
        Ok(Current { value: self.read(&stored)?, stored, partial: None })
    }

    pub(super) fn put(&self, body: Parsed) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let rules = attributes.resource.rules();
        let may_create = rules.creates_on_update()
            && attributes.subresource == Subresource::None
            && attributes.conditions.uid.is_empty();
        if may_create && attributes.find(self.cluster).is_none() {
            return self.create(&mut attributes.decode_owned(body, None, None)?);
        }
        // A body that is malformed is refused for that, whether or not its object exists.
        let current = match self.current() {
            Err(Halt::Waiting) => return Err(Halt::Waiting),
            current => current,
        };
        let old = current.as_ref().ok().map(|current| &current.value);
        if let Some(paths) = attributes.scale_paths() {
            let scale = attributes.decode_owned_scale(body, paths, old)?;
            return self.rescale(paths, scale, current?);
        }
        let object = self.across_versions(|translator| attributes.decode_owned(body, old, translator))?;
        let current = current?;
        check_uid(attributes, &object, &current)?;
        check_has_version(attributes, &object)?;
        self.update(object, current)
    }

    /// Replaces the part of an object that the write's subresource covers.
    pub(super) fn update(&self, mut object: Value, current: Current) -> Result<Outcome, Halt> {
        let old = Some(&current.value);
        self.mutate(Update, &mut object, old)?;
        if current.partial.is_none() {
            // A webhook must not turn the write into one to another object.
            self.attributes.place(&mut object)?;
        }
        self.apply_rules(&mut object, &current)?;
        self.validate(Update, &object, old)?;
        self.check_capacity(Update, &object, old)?;
        self.replace(object, current)
    }

    /// A patch to the Scale of a custom object that has no count of replicas must give it one.
    pub(super) fn check_names_replicas(
        &self,
        paths: &ScalePaths,
        patched: &Value,
        current: &Current,
    ) -> Result<(), Status> {
        if patched["spec"]["replicas"].is_set() || self.attributes.resource.has_replicas(&current.value) {
            return Ok(());
        }
        Err(Status::bad_request(format!("the spec replicas field {} cannot be empty", quote(&paths.wanted))))
    }

    /// As in Kubernetes, plugins see the Scale, and the kind's rules see the object that results.
    pub(super) fn rescale(&self, paths: &ScalePaths, mut scale: Value, current: Current) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let old_scale = paths.scale_of(&current.value);
        self.mutate(Update, &mut scale, Some(&old_scale))?;
        let replicas = scale["spec"]["replicas"].int();
        // A custom kind refuses this itself, at its own path.
        if replicas < 0 && attributes.resource.served_type().is_some() {
            let mut errors = Errors::default();
            errors.invalid(Path::new("spec.replicas"), replicas, "must be greater than or equal to 0");
            let kind = GroupName { group: "autoscaling", name: "Scale" };
            return Err(Status::invalid(kind, &attributes.name, &errors).into());
        }
        check_uid(attributes, &scale, &current)?;

        let mut object = current.value.clone();
        paths.set_replicas(&mut object, replicas);
        attributes.own_replicas(&scale, paths, &mut object);
        object.field("metadata").set("resourceVersion", scale["metadata"]["resourceVersion"].clone());
        self.apply_rules(&mut object, &current)?;
        self.validate(Update, &paths.scale_of(&object), Some(&old_scale))?;
        self.replace(object, current)
    }

    /// Puts back what this write may not change, and has the kind prepare and validate the rest.
    fn apply_rules(&self, object: &mut Value, current: &Current) -> Result<(), Halt> {
        let attributes = self.attributes;
        let rules = attributes.resource.rules_for(attributes.subresource);
        let old = &current.value;
        match object["metadata"]["resourceVersion"].str() {
            "" | "0" => {}
            version if version == old["metadata"]["resourceVersion"] => {}
            _ => return Err(attributes.modified().into()),
        }
        keep_system_fields(object.field("metadata"), &old["metadata"]);

        if matches!(attributes.subresource, Subresource::Status | Subresource::Approval) {
            keep_all_but(&["metadata", "status"], object, old);
            rules.prepare_status_update(object, old);
        } else {
            if attributes.resource.has_subresource("status") {
                keep(object, "status", old);
            }
            if attributes.subresource != Subresource::Finalize {
                rules.prepare_update(object, old);
            }
            self.allocate(Update, object, Some(old))?;
            if rules.has_generation() && rules.changes_generation(object, old) {
                object.field("metadata").set("generation", current.stored.meta.generation.saturating_add(1));
            }
        }
        self.check_rules(&attributes.name, object, Some(old))
    }

    /// Stores the admitted object, or removes it if this write took away the last thing that held it.
    fn replace(&self, mut object: Value, current: Current) -> Result<Outcome, Halt> {
        let resource = &self.attributes.resource;
        let meta = &current.stored.meta;
        if meta.is_deleting() && meta.deletion_grace_period_seconds.unwrap_or(0) == 0 && !is_held(resource, &object) {
            let mut outcome = Outcome::unchanged(current.stored);
            outcome.edit.removes = true;
            return Ok(Outcome { effect: Effect::Removed, reply: Some(resource.to_served(object)), ..outcome });
        }
        if !self.attributes.field_manager.is_empty() {
            keep_times_if_unchanged(&mut object, &current.value);
        }
        let object = self.in_storage_version(&object)?.unwrap_or(object);
        Ok(self.save(object, &current.stored, current.partial.as_ref())?)
    }
}

/// Some kinds take no update that leaves open which state of the object it rests on.
pub(super) fn check_has_version(attributes: &Attributes, object: &Value) -> Result<(), Status> {
    if object["metadata"]["resourceVersion"].is_set() || attributes.resource.rules().allows_unconditional_update() {
        return Ok(());
    }
    let mut errors = Errors::default();
    errors.invalid(Path::new("metadata.resourceVersion"), 0, "must be specified for an update");
    Err(Status::invalid(attributes.resource.name(), &attributes.name, &errors))
}

fn check_uid(attributes: &Attributes, object: &Value, current: &Current) -> Result<(), Status> {
    match (object["metadata"]["uid"].str(), &current.stored.meta.uid) {
        (given, found) if given.is_empty() || given == found => Ok(()),
        (given, found) => Err(attributes
            .conflict(format_args!("Precondition failed: UID in precondition: {given}, UID in object meta: {found}"))),
    }
}

/// What a client cannot change is put back; what it must not change is left for validation to refuse.
fn keep_system_fields(metadata: &mut Value, old: &Value) {
    for name in ["generation", "creationTimestamp", "resourceVersion", "selfLink"] {
        keep(metadata, name, old);
    }
    if old["deletionTimestamp"].is_set() {
        keep(metadata, "deletionTimestamp", old);
    }
    for name in ["uid", "deletionGracePeriodSeconds"] {
        if !metadata[name].is_set() {
            keep(metadata, name, old);
        }
    }
}

fn keep(object: &mut Value, name: &str, old: &Value) {
    match old.get(name) {
        Some(kept) if object.get(name) != Some(kept) => drop(object.fields_mut().insert(name.to_owned(), kept.clone())),
        Some(_) => {}
        None => drop(object.unset(name)),
    }
}

fn keep_all_but(changeable: &[&str], object: &mut Value, old: &Value) {
    object.fields_mut().retain(|name, _| changeable.contains(&name.as_str()) || old.get(name).is_some());
    for (name, _) in old.entries().filter(|(name, _)| !changeable.contains(&name.as_str())) {
        keep(object, name, old);
    }
}
