//! Nothing is created in a namespace that is missing or on its way out.

use muster_model::{Cause, GroupName, Status};
use serde_json::Value;

use super::Admission;
use crate::{
    object::Object,
    writes::{Attempt, Cluster},
};

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub struct NamespaceLifecycle;

impl Admission for NamespaceLifecycle {
    fn mutate(
        &self,
        attempt: &Attempt,
        object: &mut Value,
        old: Option<&Value>,
        cluster: &Cluster,
    ) -> Result<(), Status> {
        let name = &attempt.namespace;
        if old.is_some() || name.is_empty() {
            return Ok(());
        }
        match cluster.objects.get("namespaces", "", name) {
            None => Err(Status::not_found(GroupName { group: "", name: "namespaces" }, name)),
            Some(namespace) if namespace.meta.is_deleting() => {
                let why = format!("unable to create new content in namespace {name} because it is being terminated");
                Err(attempt.forbid(object, why).caused_by(Cause {
                    reason: "NamespaceTerminating".into(),
                    message: format!("namespace {name} is being terminated"),
                    field: "metadata.namespace".into(),
                }))
            }
            Some(_) => Ok(()),
        }
    }

    fn validate_delete(&self, attempt: &Attempt, _: &Object, _: &Cluster) -> Result<(), Status> {
        if attempt.is_for("namespaces") && IMMORTAL.contains(&attempt.name.as_str()) {
            return Err(attempt.forbid(&Value::Null, "this namespace may not be deleted"));
        }
        Ok(())
    }
}
