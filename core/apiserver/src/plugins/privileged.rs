//! Refuses privileged containers in Pods and their templates, as kube-apiserver does without `--allow-privileged`.

use muster_model::{
    Json, Status,
    field::{Errors, Path},
};
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::Halt;

pub struct NoPrivilegedContainers;

/// Where the objects of a table have a Pod's spec.
fn pod_spec_at(table: &str) -> Option<&'static str> {
    match table {
        "pods" => Some("spec"),
        "podtemplates" => Some("template.spec"),
        "cronjobs.batch" => Some("spec.jobTemplate.spec.template.spec"),
        "daemonsets.apps" | "deployments.apps" | "replicasets.apps" | "statefulsets.apps" => Some("spec.template.spec"),
        "jobs.batch" | "replicationcontrollers" => Some("spec.template.spec"),
        _ => None,
    }
}

impl Plugin for NoPrivilegedContainers {
    fn name(&self) -> &'static str {
        "NoPrivilegedContainers"
    }

    fn handles(&self, request: &Admission) -> bool {
        let table = request.resource.table.as_str();
        pod_spec_at(table).is_some() && request.writes(table)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn validate(&self, request: &Admission, object: &Value, _: Option<&Value>) -> Result<(), Halt> {
        let Some(at) = pod_spec_at(&request.resource.table) else { return Ok(()) };
        let spec = at.split('.').fold(object, |value, field| &value[field]);
        let mut errors = Errors::default();
        for list in ["containers", "initContainers"] {
            for (position, container) in spec[list].items().iter().enumerate() {
                if container["securityContext"]["privileged"] == true {
                    let field = format!("{at}.{list}[{position}].securityContext.privileged");
                    errors.forbidden(Path::new(&field), "disallowed by cluster policy");
                }
            }
        }
        if errors.is_empty() {
            return Ok(());
        }
        Err(Status::invalid(request.resource.kind(), object["metadata"]["name"].str(), &errors).into())
    }
}
