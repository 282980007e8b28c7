//! Nothing is created in a namespace that is missing or on its way out. That includes bindings, evictions and tokens.

use muster_model::{Cause, GroupName, Status};
use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::Halt;

const ACCESS_REVIEWS: &str = "localsubjectaccessreviews.authorization.k8s.io";
const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub struct NamespaceLifecycle;

impl Plugin for NamespaceLifecycle {
    fn name(&self) -> &'static str {
        "NamespaceLifecycle"
    }

    fn handles(&self, request: &Admission) -> bool {
        match request.operation {
            // The refusal of an access review would tell anyone which namespaces exist.
            Operation::Create => !request.namespace.is_empty() && request.resource.table != ACCESS_REVIEWS,
            Operation::Update | Operation::Connect => false,
            Operation::Delete => request.is_for("namespaces") && IMMORTAL.contains(&request.name.as_str()),
        }
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&["namespaces"])
    }

    fn mutate(&self, request: &Admission, object: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        if request.operation == Operation::Delete {
            return Err(request.forbid(object, "this namespace may not be deleted").into());
        }
        let name = &request.namespace;
        let refusal = match request.cluster.objects.get("namespaces", "", name) {
            None => Status::not_found(GroupName { group: "", name: "namespaces" }, name),
            Some(namespace) if namespace.meta.is_deleting() => {
                let why = format!("unable to create new content in namespace {name} because it is being terminated");
                request.forbid(object, why).caused_by(Cause {
                    reason: "NamespaceTerminating".into(),
                    message: format!("namespace {name} is being terminated"),
                    field: "metadata.namespace".into(),
                })
            }
            Some(_) => return Ok(()),
        };
        Err(refusal.due_to("Namespace", name).into())
    }
}
