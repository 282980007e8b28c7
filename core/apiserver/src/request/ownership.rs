//! The `managedFields` of a write. A write with no field manager records nothing.

use muster_custom_resources::Pruning;
use muster_field_ownership::{Schema, Translator, Write, asks_to_clear, scale};
use muster_model::{
    Json, Status,
    schema::{self, Parsed},
};
use serde_json::{Value, json};

use super::{Attributes, Subresource};
use crate::registry::{ScalePaths, scale_type};

const MANAGED_FIELDS: &str = "managedFields";
/// Where Muster's controllers write to objects that clients made.
const CONTROLLED: [&str; 4] = ["metadata.annotations", "metadata.finalizers", "metadata.ownerReferences", "status"];

/// An object's Scale, with the owners of its count.
pub fn owned_scale_of(paths: &ScalePaths, object: &Value) -> Value {
    let mut scale = paths.scale_of(object);
    scale::lend_owners(object, paths.wanted.trim_start_matches('.'), &mut scale);
    scale
}

impl Attributes {
    /// Decodes the body of an ordinary write to `old`, or of a create, and records what the writer now owns.
    pub(crate) fn decode_owned(
        &self,
        body: Parsed,
        old: Option<&Value>,
        translator: Option<&dyn Translator>,
    ) -> Result<Value, Status> {
        let clears = asks_to_clear(&body.value) && self.subresource == Subresource::None;
        let mut object = self.decode(body, Pruning::AsItIsRead)?;
        if clears {
            object.field("metadata").unset(MANAGED_FIELDS);
        }
        match old {
            Some(_) if clears => {}
            Some(old) if self.field_manager.is_empty() && !object["metadata"][MANAGED_FIELDS].is_set() => {
                object.field("metadata").set(MANAGED_FIELDS, old["metadata"][MANAGED_FIELDS].clone());
            }
            _ if self.field_manager.is_empty() => {}
            _ if object["apiVersion"] == self.resource.api_version.as_str() => {
                self.record(&mut object, old, translator)
            }
            _ => {
                let served = |object: &Value| self.resource.to_served(object.clone());
                let mut recorded = served(&object);
                self.record(&mut recorded, old.map(served).as_ref(), translator);
                object.field("metadata").set(MANAGED_FIELDS, recorded.field("metadata").unset(MANAGED_FIELDS));
            }
        }
        Ok(object)
    }

    /// The same for a Scale, which then carries the owners of the count.
    pub(crate) fn decode_owned_scale(
        &self,
        body: Parsed,
        paths: &ScalePaths,
        old: Option<&Value>,
    ) -> Result<Value, Status> {
        let mut scale = self.decode_as(body, "autoscaling/v1", scale_type()?)?;
        if let Some(old) = old
            && !self.field_manager.is_empty()
        {
            self.as_scale_write(|write| write.update(&owned_scale_of(paths, old), &mut scale))?;
        }
        Ok(scale)
    }

    /// Carries the owners of a written Scale's count over to its object.
    pub(crate) fn own_replicas(&self, scale: &Value, paths: &ScalePaths, object: &mut Value) {
        if !self.field_manager.is_empty() {
            scale::return_owners(scale, object, paths.wanted.trim_start_matches('.'));
        }
    }

    fn record(&self, object: &mut Value, old: Option<&Value>, translator: Option<&dyn Translator>) {
        self.as_write(old.unwrap_or(&Value::Null), translator, |write| match old {
            Some(old) => write.update(old, object),
            None => write.create(object),
        });
    }

    /// Describes this write to the code that works out who owns which fields.
    pub(crate) fn as_write<T>(
        &self,
        live: &Value,
        translator: Option<&dyn Translator>,
        act: impl FnOnce(Write) -> T,
    ) -> T {
        let resource = &self.resource;
        let mut blank = json!({"metadata": {}});
        // An object with nothing in it has nothing of the wrong type.
        drop(resource.conform(&mut blank));
        let is_built_in = resource.served_type().is_some();
        let is_controlled =
            live["metadata"]["ownerReferences"].items().iter().any(|owner| owner["controller"].is_true());
        act(Write {
            api_version: &resource.api_version,
            kind: &resource.api.kind,
            ignored: match self.subresource {
                Subresource::Status if resource.table == "deployments.apps" => &["metadata.labels", "spec"],
                Subresource::Status | Subresource::Approval => &["spec"],
                _ if resource.has_subresource("status") => &["status"],
                _ => &[],
            },
            controlled: if is_built_in { &CONTROLLED } else { &[] },
            maker: match resource.table.as_str() {
                "nodes" if live.is_set() => Some("kubelet"),
                _ => (is_built_in && is_controlled).then_some("kube-controller-manager"),
            },
            translator,
            ..self.write_to(resource.ownership_schema(), &blank)
        })
    }

    pub(crate) fn as_scale_write<T>(&self, act: impl FnOnce(Write) -> T) -> Result<T, Status> {
        let message = scale_type()?;
        let mut blank = json!({});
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
            subresource: self.subresource.as_str(),
            now: self.now,
            api_version: "",
            kind: "",
            schema,
            blank,
            ignored: &[],
            controlled: &[],
            maker: None,
            translator: None,
        }
    }
}
