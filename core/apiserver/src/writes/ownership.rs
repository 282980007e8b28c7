//! Server-side apply, and the `managedFields` of other writes. A write with no field manager records nothing.

use muster_custom_resources::Nulls;
use muster_field_ownership::{Schema, Write, asks_to_clear, scale};
use muster_model::{
    Json, Status,
    field::{Errors, Path},
    schema::{self, Parsed},
};
use serde_json::{Value, json};

use super::{Attempt, Done, Writer, update::Current};
use crate::registry::{ScalePaths, scale_type};

const MANAGED_FIELDS: &str = "managedFields";
/// Where Muster's controllers write to objects that clients made.
const CONTROLLED: [&str; 4] = ["metadata.annotations", "metadata.finalizers", "metadata.ownerReferences", "status"];

impl Writer {
    /// Creates the object if there is none.
    pub(super) fn server_side_apply(&mut self, attempt: &Attempt, body: Parsed, force: bool) -> Result<Done, Status> {
        if attempt.field_manager.is_empty() {
            let mut errors = Errors::default();
            errors.required(Path::new("fieldManager"), "is required for apply patch");
            let options = muster_model::GroupName { group: "meta.k8s.io", name: "PatchOptions" };
            return Err(Status::invalid(options, "", &errors));
        }
        let may_create = attempt.subresource.is_empty() && attempt.conditions == Default::default();
        let current =
            (!may_create || attempt.find(&self.cluster).is_some()).then(|| self.current(attempt)).transpose()?;
        let Parsed { value: config, duplicates } = body;
        match (current, attempt.scale_paths()) {
            (Some(current), Some(paths)) => {
                let live = owned_scale_of(paths, &current.value);
                let value = attempt.as_scale_write(|write| write.apply(Some(&live), config, force))??;
                let scale = attempt.decode_as(Parsed { value, duplicates }, "autoscaling/v1", scale_type()?)?;
                self.rescale(attempt, paths, &scale, current)
            }
            (Some(current), None) => {
                let live = attempt.resource.to_served(current.value.clone());
                let value = attempt.as_write(&live, |write| write.apply(Some(&live), config, force))?;
                self.update(attempt, attempt.decode(Parsed { value, duplicates }, Nulls::Kept)?, current)
            }
            (None, _) => {
                let value = attempt.as_write(&Value::Null, |write| write.apply(None, config, force))?;
                match value["metadata"]["uid"].str() {
                    "" => self.create(attempt, attempt.decode(Parsed { value, duplicates }, Nulls::Kept)?),
                    uid => Err(attempt.conflict(format_args!(
                        "uid mismatch: the provided object specified uid {uid}, and no existing object was found"
                    ))),
                }
            }
        }
    }
}

fn owned_scale_of(paths: &ScalePaths, object: &Value) -> Value {
    let mut scale = paths.scale_of(object);
    scale::lend_owners(object, paths.wanted.trim_start_matches('.'), &mut scale);
    scale
}

impl Attempt {
    /// Decodes the body of an ordinary write to `old`, or of a create, and records what the writer now owns.
    pub(super) fn decode_owned(&self, body: Parsed, old: Option<&Value>) -> Result<Value, Status> {
        let clears = asks_to_clear(&body.value) && self.subresource.is_empty();
        let mut object = self.decode(body, Nulls::Dropped)?;
        if clears {
            object.field("metadata").unset(MANAGED_FIELDS);
        }
        match old {
            Some(_) if clears => {}
            Some(old) if self.field_manager.is_empty() && !object["metadata"][MANAGED_FIELDS].is_set() => {
                object.field("metadata").set(MANAGED_FIELDS, old["metadata"][MANAGED_FIELDS].clone());
            }
            _ if self.field_manager.is_empty() => {}
            _ if object["apiVersion"] == self.resource.api_version.as_str() => self.record(&mut object, old),
            _ => {
                let served = |object: &Value| self.resource.to_served(object.clone());
                let mut recorded = served(&object);
                self.record(&mut recorded, old.map(served).as_ref());
                object.field("metadata").set(MANAGED_FIELDS, recorded.field("metadata").unset(MANAGED_FIELDS));
            }
        }
        Ok(object)
    }

    /// The same for a Scale, which then carries the owners of the count.
    pub(super) fn decode_owned_scale(
        &self,
        body: Parsed,
        paths: &ScalePaths,
        old: Option<&Current>,
    ) -> Result<Value, Status> {
        let mut scale = self.decode_as(body, "autoscaling/v1", scale_type()?)?;
        if let Some(old) = old.filter(|_| !self.field_manager.is_empty()) {
            self.as_scale_write(|write| write.update(&owned_scale_of(paths, &old.value), &mut scale))?;
        }
        Ok(scale)
    }

    /// Carries the owners of a written Scale's count over to its object.
    pub(super) fn own_replicas(&self, scale: &Value, paths: &ScalePaths, object: &mut Value) {
        if !self.field_manager.is_empty() {
            scale::return_owners(scale, object, paths.wanted.trim_start_matches('.'));
        }
    }

    fn record(&self, object: &mut Value, old: Option<&Value>) {
        self.as_write(old.unwrap_or(&Value::Null), |write| match old {
            Some(old) => write.update(old, object),
            None => write.create(object),
        });
    }

    fn as_write<T>(&self, live: &Value, act: impl FnOnce(Write) -> T) -> T {
        let (resource, mut blank) = (&self.resource, json!({"metadata": {}}));
        // An object with nothing in it has nothing of the wrong type.
        drop(resource.conform(&mut blank));
        let is_built_in = resource.served_type().is_some();
        let is_controlled =
            live["metadata"]["ownerReferences"].items().iter().any(|owner| owner["controller"].is_true());
        act(Write {
            api_version: &resource.api_version,
            kind: &resource.api.kind,
            ignored: match self.subresource.as_str() {
                "status" if !is_built_in => &["metadata", "spec"],
                "status" if resource.table == "deployments.apps" => &["metadata.labels", "spec"],
                "status" | "approval" => &["spec"],
                _ if resource.has_subresource("status") => &["status"],
                _ => &[],
            },
            controlled: if is_built_in { &CONTROLLED } else { &[] },
            maker: match resource.table.as_str() {
                "nodes" if live.is_set() => Some("kubelet"),
                _ => (is_built_in && is_controlled).then_some("kube-controller-manager"),
            },
            ..self.write_to(resource.ownership_schema(), &blank)
        })
    }

    fn as_scale_write<T>(&self, act: impl FnOnce(Write) -> T) -> Result<T, Status> {
        let (message, mut blank) = (scale_type()?, json!({}));
        schema::conform(&mut blank, message).map_err(Status::internal)?;
        Ok(act(Write {
            api_version: "autoscaling/v1",
            kind: "Scale",
            ignored: &["status"],
            ..self.write_to(message, &blank)
        }))
    }

    fn write_to<'a>(&'a self, schema: &'a dyn Schema, blank: &'a Value) -> Write<'a> {
        Write {
            manager: &self.field_manager,
            subresource: &self.subresource,
            now: self.now,
            api_version: "",
            kind: "",
            schema,
            blank,
            ignored: &[],
            controlled: &[],
            maker: None,
        }
    }
}
