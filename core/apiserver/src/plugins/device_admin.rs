//! Admin access to devices, which reaches those that others are using, is only for namespaces that are labelled for it.

use muster_model::{
    Json, Status,
    field::{Errors, Path},
};
use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::{Halt, Subresource};

const CLAIMS: &str = "resourceclaims.resource.k8s.io";
const TEMPLATES: &str = "resourceclaimtemplates.resource.k8s.io";
const LABEL: &str = "resource.kubernetes.io/admin-access";

pub struct DeviceAdminAccess;

impl Plugin for DeviceAdminAccess {
    fn name(&self) -> &'static str {
        "DeviceAdminAccess"
    }

    fn handles(&self, request: &Admission) -> bool {
        let is_allocation = request.operation == Operation::Update
            && request.subresource == Subresource::Status
            && request.resource.table == CLAIMS;
        request.creates(CLAIMS) || request.creates(TEMPLATES) || is_allocation
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&["namespaces"])
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        // Neither a spec nor an allocation can change, so each is judged when it first appears.
        let (list, items) = match old {
            Some(old) if old["status"]["allocation"].is_set() => return Ok(()),
            Some(_) => ("status.allocation.devices.results", &object["status"]["allocation"]["devices"]["results"]),
            None if request.is_for(TEMPLATES) => {
                ("spec.devices.requests", &object["spec"]["spec"]["devices"]["requests"])
            }
            None => ("spec.devices.requests", &object["spec"]["devices"]["requests"]),
        };
        let is_admin = |item: &Value| item["adminAccess"].is_true() || item["exactly"]["adminAccess"].is_true();
        let Some(position) = items.items().iter().position(is_admin) else { return Ok(()) };
        let namespace = request.cluster.objects.get("namespaces", "", &request.namespace);
        if namespace.is_some_and(|namespace| namespace.meta.labels.get(LABEL) == Some("true")) {
            return Ok(());
        }
        let mut errors = Errors::default();
        let why = format!("admin access to devices requires the `{LABEL}: true` label on the containing namespace");
        errors.forbidden(Path::new(list).index(position).child("adminAccess"), &why);
        Err(Status::invalid(request.resource.kind(), object["metadata"]["name"].str(), &errors).into())
    }
}
