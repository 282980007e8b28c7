//! Nobody grants what they do not hold.
//!
//! Writing a role needs all its rules, or the verb `escalate`. Writing a binding needs all the rules of its role, or the
//! verb `bind` on that role. In Kubernetes this is part of the storage, so it cannot be switched off.

use muster_model::{Json, Status};
use muster_rbac::{Action, Binding, CLUSTER_ROLES, GROUP, ROLES, Role, Rule, TABLES};
use serde::Deserialize;
use serde_json::Value;

use super::{Admission, Plugin};

pub struct Escalation;

impl Plugin for Escalation {
    fn name(&self) -> &'static str {
        "RBAC"
    }

    fn handles(&self, request: &Admission) -> bool {
        !request.caller.is_privileged() && TABLES.iter().any(|table| request.writes(table))
    }

    /// This stage is where Kubernetes checks: after every mutator, and before validation.
    fn allocate(&self, request: &Admission, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        if old.is_some_and(|old| essence(old) == essence(object)) {
            return Ok(());
        }
        match request.resource.table.as_str() {
            ROLES | CLUSTER_ROLES => check_role(request, object, old),
            _ => check_binding(request, object),
        }
    }
}

/// An object without the fields that the garbage collector changes. Changing only those grants nothing.
fn essence(object: &Value) -> Value {
    let mut object = object.clone();
    for field in ["ownerReferences", "finalizers", "managedFields"] {
        object.field("metadata").unset(field);
    }
    object
}

fn check_role(request: &Admission, role: &Value, old: Option<&Value>) -> Result<(), Status> {
    if request.may(&Action { verb: "escalate", ..request.action() }) {
        return Ok(());
    }
    let rules = Role::deserialize(role).map_err(Status::internal)?.rules;
    confirm_holds(request, &rules).map_err(|why| request.forbid(role, why))?;

    // A selector can draw in the rules of any ClusterRole, now or later.
    let aggregates = |role: &Value| !role["aggregationRule"]["clusterRoleSelectors"].items().is_empty();
    if (aggregates(role) || old.is_some_and(aggregates)) && confirm_holds(request, &Rule::everything()).is_err() {
        return Err(request.forbid(role, "must have cluster-admin privileges to use the aggregationRule"));
    }
    Ok(())
}

fn check_binding(request: &Admission, binding: &Value) -> Result<(), Status> {
    let role_ref = Binding::deserialize(binding).map_err(Status::internal)?.role_ref;
    let resource = if role_ref.kind == "ClusterRole" { "clusterroles" } else { "roles" };
    let bind = Action { namespace: &request.namespace, name: &role_ref.name, ..Action::on("bind", GROUP, resource) };
    if request.may(&bind) {
        return Ok(());
    }
    // Kubernetes gives the role's name here, with the binding's resource.
    let missing = || Status::not_found(request.resource.name(), &role_ref.name);
    let role = request.cluster.policy.role(&request.namespace, &role_ref).ok_or_else(missing)?;
    confirm_holds(request, &role.rules).map_err(|why| request.forbid(binding, why))
}

fn confirm_holds(request: &Admission, rules: &[Rule]) -> Result<(), String> {
    request.cluster.policy.confirm_holds(&request.caller.user, &request.namespace, rules, request.resource.name())
}
