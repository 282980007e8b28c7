//! Server-side apply.

use muster_custom_resources::Pruning;
use muster_model::{
    GroupName, Json, Reason, Status,
    field::{Errors, Path},
    schema::Parsed,
};
use serde_json::Value;

use super::{Outcome, Preparation};
use crate::{Halt, Subresource, registry::scale_type, request::owned_scale_of};

impl Preparation<'_> {
    /// Creates the object if there is none.
    pub(super) fn apply(&self, body: Parsed, force: bool) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        if attributes.field_manager.is_empty() {
            let mut errors = Errors::default();
            errors.required(Path::new("fieldManager"), "is required for apply patch");
            let options = GroupName { group: "meta.k8s.io", name: "PatchOptions" };
            return Err(Status::invalid(options, "", &errors).into());
        }
        let Parsed { value: config, duplicates } = body;

        let may_create = attributes.subresource == Subresource::None && attributes.conditions == Default::default();
        if may_create && attributes.find(self.cluster).is_none() {
            let value = attributes.as_write(&Value::Null, None, |write| write.apply(None, config, force))?;
            let uid = value["metadata"]["uid"].str();
            if !uid.is_empty() {
                let why =
                    format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
                return Err(attributes.conflict(why).into());
            }
            return self.create(&mut attributes.decode(Parsed { value, duplicates }, Pruning::AsItIsStored)?);
        }

        let current = self.current()?;
        if let Some(paths) = attributes.scale_paths() {
            let live = owned_scale_of(paths, &current.value);
            let refusal = attributes.resource.custom_kind().map(|_| no_apply_to_custom_scale(&config));
            let value = attributes.as_scale_write(|write| write.apply(Some(&live), config, force))??;
            if let Some(refusal) = refusal {
                return Err(refusal.into());
            }
            let scale = attributes.decode_as(Parsed { value, duplicates }, "autoscaling/v1", scale_type()?)?;
            return self.rescale(paths, scale, current);
        }
        let live = attributes.resource.to_served(current.value.clone());
        let value = self.across_versions(|translator| {
            attributes.as_write(&live, translator, |write| write.apply(Some(&live), config, force))
        })?;
        self.update(attributes.decode(Parsed { value, duplicates }, Pruning::AsItIsStored)?, current)
    }
}

/// Kubernetes finds the conflicts of such an apply, and then always fails it in this way.
fn no_apply_to_custom_scale(scale: &Value) -> Status {
    let [namespace, name] = ["namespace", "name"].map(|field| scale["metadata"][field].str());
    let object = format!("{namespace}/{name}; autoscaling/v1, Kind=Scale");
    let why = "request to convert CR to an invalid group/version: autoscaling/v1";
    Status::new(Reason::InternalError, format!("failed to convert new object ({object}) to proper version: {why}"))
}
