//! Setting an owner reference needs the rights that its effect would. OpenShift has this on, and Kubernetes does not.
//!
//! An owner can get its dependent deleted, so changing an object's owners needs the right to delete it. A dependent with
//! `blockOwnerDeletion` can keep its owner, so that needs the right to update the owner's `finalizers`.

use muster_model::{Json, quote};
use muster_rbac::Action;
use serde_json::Value;

use super::{Admission, Operation, Plugin};
use crate::{Halt, Subresource};

pub const NAME: &str = "OwnerReferencesPermissionEnforcement";

pub struct OwnerReferences;

impl Plugin for OwnerReferences {
    fn name(&self) -> &'static str {
        NAME
    }

    fn handles(&self, request: &Admission) -> bool {
        let is_pod_status = request.resource.table == "pods" && request.subresource == Subresource::Status;
        !request.caller.is_privileged() && request.operation != Operation::Delete && !is_pod_status
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let owners = object["metadata"]["ownerReferences"].items();
        let old_owners = old.map_or(&[][..], |old| old["metadata"]["ownerReferences"].items());
        if owners == old_owners {
            return Ok(());
        }
        let require = |action: &Action, refusal: &str| {
            let decision = request.cluster.policy.decide(&request.caller.user, action);
            // The last part is where Kubernetes prints the authorizer's error.
            if decision.is_allowed {
                Ok(())
            } else {
                Err(request.forbid(object, format!("{refusal}: {}, <nil>", decision.reason)))
            }
        };
        if request.operation == Operation::Update {
            let delete = Action { verb: "delete", ..request.action() };
            require(&delete, "cannot set an ownerRef on a resource you can't delete")?;
        }
        if request.may(&finalizers_of("*", "*", "", "*")) {
            return Ok(());
        }
        let blocks = |owner: &&Value| owner["blockOwnerDeletion"].is_true();
        let blocked_before = |owner: &Value| old_owners.iter().filter(blocks).any(|old| old["uid"] == owner["uid"]);
        for owner in owners.iter().filter(blocks).filter(|owner| !blocked_before(owner)) {
            let api_version = owner["apiVersion"].str();
            let kind = owner["kind"].str();
            let Ok(resource) = request.cluster.registry.of_kind(api_version, kind) else {
                let why = format!(
                    "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion \
                     {api_version} Kind {kind}: no matches for kind {} in version {}",
                    quote(kind),
                    quote(api_version)
                );
                return Err(request.forbid(object, why).into());
            };
            let namespace = if resource.api.namespaced { request.namespace.as_str() } else { "" };
            require(
                &finalizers_of(&resource.api.group, &resource.api.plural, namespace, owner["name"].str()),
                "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on",
            )?;
        }
        Ok(())
    }
}

fn finalizers_of<'a>(group: &'a str, resource: &'a str, namespace: &'a str, name: &'a str) -> Action<'a> {
    Action { subresource: "finalizers", namespace, name, ..Action::on("update", group, resource) }
}
