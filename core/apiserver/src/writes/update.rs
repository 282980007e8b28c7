use std::sync::Arc;

use muster_field_ownership::keep_times_if_unchanged;
use muster_model::{
    Json, Status,
    field::{Errors, Path},
    schema::Parsed,
};
use muster_proto::Effect;
use serde_json::Value;

use super::{Attempt, Done, Writer, delete::is_held, part::Part};
use crate::{object::Object, registry::ScalePaths};

/// The object that a write replaces.
pub struct Current {
    pub stored: Arc<Object>,
    /// In the form that the rules work on.
    pub value: Value,
    /// What `value` is of the object, if not all.
    pub part: Option<Part>,
}

impl Attempt {
    /// The resource's scale paths, if this is aimed at its Scale.
    pub(super) fn scale_paths(&self) -> Option<&ScalePaths> {
        self.resource.scale.as_ref().filter(|_| self.subresource == "scale")
    }
}

impl Writer {
    pub(super) fn current(&self, attempt: &Attempt) -> Result<Current, Status> {
        let stored = attempt.target(&self.cluster)?;
        Ok(Current { value: attempt.resource.read(&stored), stored, part: None })
    }

    pub(super) fn put(&mut self, attempt: &Attempt, body: Parsed) -> Result<Done, Status> {
        let creates = attempt.resource.rules().creates_on_update() && attempt.subresource.is_empty();
        if creates && attempt.conditions.uid.is_empty() && attempt.find(&self.cluster).is_none() {
            return self.create(attempt, attempt.decode_owned(body, None)?);
        }
        // A body that is malformed is refused for that, whether or not its object exists.
        let current = self.current(attempt);
        if let Some(paths) = attempt.scale_paths() {
            let scale = attempt.decode_owned_scale(body, paths, current.as_ref().ok())?;
            return self.rescale(attempt, paths, &scale, current?);
        }
        let old = current.as_ref().ok().map(|current| &current.value);
        let (object, current) = (attempt.decode_owned(body, old)?, current?);
        check_uid(attempt, &object, &current)?;
        if !object["metadata"]["resourceVersion"].is_set() && !attempt.resource.rules().allows_unconditional_update() {
            let mut errors = Errors::default();
            errors.invalid(Path::new("metadata.resourceVersion"), 0, "must be specified for an update");
            return Err(Status::invalid(attempt.resource.name(), &attempt.name, &errors));
        }
        self.update(attempt, object, current)
    }

    pub(super) fn rescale(
        &mut self,
        attempt: &Attempt,
        paths: &ScalePaths,
        scale: &Value,
        current: Current,
    ) -> Result<Done, Status> {
        let replicas = scale["spec"]["replicas"].int();
        if replicas < 0 {
            let mut errors = Errors::default();
            errors.invalid(Path::new("spec.replicas"), replicas, "must be greater than or equal to 0");
            let kind = muster_model::GroupName { group: "autoscaling", name: "Scale" };
            return Err(Status::invalid(kind, &attempt.name, &errors));
        }
        check_uid(attempt, scale, &current)?;
        let mut object = current.value.clone();
        paths.set_replicas(&mut object, replicas);
        attempt.own_replicas(scale, paths, &mut object);
        object.field("metadata").set("resourceVersion", scale["metadata"]["resourceVersion"].clone());
        self.update(attempt, object, current)
    }

    /// Replaces the part of an object that the attempt's subresource covers.
    pub(super) fn update(&mut self, attempt: &Attempt, mut object: Value, current: Current) -> Result<Done, Status> {
        let (resource, rules, old) = (&attempt.resource, attempt.resource.rules(), &current.value);
        match object["metadata"]["resourceVersion"].str() {
            "" | "0" => {}
            version if version == old["metadata"]["resourceVersion"] => {}
            _ => return Err(attempt.modified()),
        }
        self.mutate(attempt, &mut object, Some(old))?;
        keep_system_fields(object.field("metadata"), &old["metadata"]);

        let mut errors = Errors::default();
        if matches!(attempt.subresource.as_str(), "status" | "approval") {
            keep_all_but(&["metadata", "status"], &mut object, old);
            rules.prepare_status_update(&mut object, old);
            rules.validate_status(&object, old, &mut errors);
        } else {
            if resource.has_subresource("status") {
                keep(&mut object, "status", old);
            }
            if attempt.subresource != "finalize" {
                rules.prepare_update(&mut object, old);
            }
            self.complete(attempt, &mut object, Some(old))?;
            if rules.has_generation() && rules.changes_generation(&object, old) {
                object.field("metadata").set("generation", current.stored.meta.generation.saturating_add(1));
            }
            rules.validate(&object, Some(old), &mut errors);
            if errors.is_empty() && attempt.subresource.is_empty() {
                rules.warnings(&object, Some(old)).into_iter().for_each(|warning| attempt.warn(warning));
            }
        }
        if !errors.is_empty() {
            return Err(Status::invalid(resource.kind(), &attempt.name, &errors));
        }
        self.admit(attempt, &object, Some(old))?;

        let meta = &current.stored.meta;
        if meta.is_deleting() && meta.deletion_grace_period_seconds.unwrap_or(0) == 0 && !is_held(resource, &object) {
            self.remove(attempt, &current.stored);
            return Ok(Done {
                effect: Effect::Removed,
                object: current.stored,
                reply: Some(resource.to_served(object)),
            });
        }
        if !attempt.field_manager.is_empty() {
            keep_times_if_unchanged(&mut object, old);
        }
        self.save(attempt, object, &current.stored, current.part.as_ref())
    }
}

fn check_uid(attempt: &Attempt, object: &Value, current: &Current) -> Result<(), Status> {
    match (object["metadata"]["uid"].str(), &current.stored.meta.uid) {
        (given, found) if given.is_empty() || given == found => Ok(()),
        (given, found) => Err(attempt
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
    if object[name] != old[name] {
        object.set(name, old[name].clone());
    }
}

fn keep_all_but(changeable: &[&str], object: &mut Value, old: &Value) {
    object.fields_mut().retain(|name, _| changeable.contains(&name.as_str()) || old.get(name).is_some());
    for (name, _) in old.entries().filter(|(name, _)| !changeable.contains(&name.as_str())) {
        keep(object, name, old);
    }
}
