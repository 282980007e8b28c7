//! JSON, merge and strategic merge patches.

use muster_model::{
    GroupName, Json, Reason, Status,
    field::{Errors, Path},
    patch,
    schema::{Parsed, Type},
};
use muster_proto::PatchType;
use serde_json::Value;

use super::{
    Outcome, Preparation,
    partial_update::PartialUpdate,
    update::{Current, check_has_version},
};
use crate::{Halt, plugins::Operation, registry::scale_type};

const TYPE_META: [&str; 2] = ["apiVersion", "kind"];

impl Preparation<'_> {
    pub(super) fn patch(&self, kind: PatchType, body: Parsed) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let stored = attributes.target(self.cluster)?;
        // A write to an object that is being deleted may be its last, and then answers with all of it.
        let needs_whole = stored.meta.is_deleting() || self.is_handled(Operation::Update);
        let partial = if needs_whole { None } else { PartialUpdate::for_patch(attributes, kind, &body.value) };
        let current = Current { value: self.read_partly(&stored, partial.as_ref())?, stored, partial };

        if let Some(paths) = attributes.scale_paths() {
            let patched = patched(paths.scale_of(&current.value), kind, body, Some(scale_type()?))?;
            self.check_names_replicas(paths, &patched.value, &current)?;
            let scale = attributes.decode_owned_scale(patched, paths, Some(&current.value))?;
            return self.rescale(paths, scale, current);
        }
        let served = attributes.resource.to_served(current.value.clone());
        let patched = patched(served, kind, body, attributes.resource.served_type())?;
        let object =
            self.across_versions(|translator| attributes.decode_owned(patched, Some(&current.value), translator))?;
        if current.partial.is_none() {
            check_has_version(attributes, &object)?;
        }
        self.update(object, current)
    }
}

fn patched(mut value: Value, kind: PatchType, body: Parsed, of: Option<&Type>) -> Result<Parsed, Status> {
    let type_meta = TYPE_META.map(|name| value[name].clone());
    match (kind, of) {
        (PatchType::Json, _) => patch::json(&mut value, body.value)?,
        (PatchType::Merge, _) => patch::merge(&mut value, body.value)?,
        (PatchType::Strategic, Some(message)) => {
            patch::strategic(&mut value, body.value, message)?;
            ignore_kind(&mut value, type_meta);
        }
        (PatchType::Strategic | PatchType::Apply, _) => {
            let accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
            let message =
                format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
            return Err(Status::new(Reason::UnsupportedMediaType, message));
        }
    }
    if let Some(message) = of {
        check_kind(&value, message)?;
    }
    Ok(Parsed { value, duplicates: body.duplicates })
}

/// Kubernetes reads the result of a strategic patch as the type that it was, whatever the patch calls it. Ansible relies
/// on that: its patch to a Scale names the workload's kind.
fn ignore_kind(patched: &mut Value, before: [Value; 2]) {
    for (name, before) in TYPE_META.into_iter().zip(before) {
        if patched[name].is_string() {
            patched.set(name, before);
        }
    }
}

/// Where a whole body of another kind is a bad request, a patch that makes one is invalid.
fn check_kind(patched: &Value, message: &Type) -> Result<(), Status> {
    let kind = &patched["kind"];
    if kind.is_null() || *kind == "" || *kind == message.short_name() {
        return Ok(());
    }
    let mut errors = Errors::default();
    errors.invalid(Path::new("patch"), patched.to_string(), &format!("the kind must be {}", message.short_name()));
    Err(Status::invalid(GroupName { group: "", name: "" }, "", &errors))
}
