//! Rules that depend on other objects. Each runs inside the write's own commit, so none can race.

mod definition_cleanup;
mod definitions;
mod event_expiry;
mod leftovers;
mod limit_range;
mod namespaces;
mod pod_limit;
mod priority;
mod provisioning;
mod quota;
mod service_account;
mod service_allocation;
mod storage;
mod tolerations;

use muster_model::{Name, Status, Time};
use muster_proto::{CreateRequest, Encoding, PatchRequest, PatchType, write::Request};
use serde_json::{Value, json};

use crate::{
    Settings,
    object::{Change, Key, Object},
    writes::{Attempt, Cluster},
};

/// In the order in which they run.
pub fn modules(config: &Settings) -> Vec<Box<dyn Admission>> {
    vec![
        Box::new(namespaces::NamespaceLifecycle),
        Box::new(provisioning::Provisioning::new(&config.ca_pem)),
        Box::new(limit_range::LimitRanges::default()),
        Box::new(service_account::ServiceAccounts),
        Box::new(priority::Priorities::default()),
        Box::new(tolerations::DefaultTolerations),
        Box::new(storage::Storage::default()),
        Box::<service_allocation::ServiceAllocation>::default(),
        Box::<leftovers::Leftovers>::default(),
        Box::<definitions::Definitions>::default(),
        Box::<definition_cleanup::DefinitionCleanup>::default(),
        Box::new(event_expiry::EventExpiry::new(&config.limits)),
        Box::new(pod_limit::PodLimit(config.limits.pods)),
        Box::new(quota::Quotas::default()),
    ]
}

/// `old` is given for an update. A write can still fail after any check, so only `observe` may keep anything.
pub trait Admission: Send {
    /// Changes an object that has its defaults, and perhaps no name yet. It sees writes to subresources too.
    /// What this and `complete` do to a new Pod is reused, so they must not read the tables that `writes/replica.rs` lists.
    fn mutate(&self, _: &Attempt, _object: &mut Value, _old: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        Ok(())
    }

    /// Fills in what the store allocates or computes, once the kind has prepared the object. Not for a status write.
    fn complete(&self, _: &Attempt, _object: &mut Value, _old: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        Ok(())
    }

    /// Has the last word on a valid object.
    fn validate(&self, _: &Attempt, _object: &Value, _old: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        Ok(())
    }

    fn validate_delete(&self, _: &Attempt, _object: &Object, _: &Cluster) -> Result<(), Status> {
        Ok(())
    }

    /// Sees each change, which the cluster already has. At a start each stored object comes as a creation.
    fn observe(&mut self, _: &Change, _: &Cluster, _now: Time) {}

    /// The writes that the store now owes of itself. It is asked after every write, until no module has any.
    fn follow_ups(&mut self, _: &Cluster, _now: Time) -> Vec<FollowUp> {
        Vec::new()
    }

    /// When time alone will bring a follow-up.
    fn next_due(&self) -> Option<Time> {
        None
    }
}

pub enum FollowUp {
    /// A write under all the usual rules.
    Write(Box<Request>),
    /// Takes an object away whatever holds it.
    Remove { table: Name, key: Key },
}

impl FollowUp {
    pub fn create(object: &Value) -> Self {
        let (json, encoding) = (object.to_string().into(), Encoding::None.into());
        Self::Write(Box::new(Request::Create(CreateRequest { json, encoding, ..CreateRequest::default() })))
    }

    pub fn merge(table: &str, target: &Object, subresource: &str, patch: &Value) -> Self {
        Self::Write(Box::new(patch_request(table, target, subresource, PatchType::Merge, patch)))
    }

    /// Replaces the whole status.
    pub fn status(table: &str, target: &Object, status: &Value) -> Self {
        let operations = json!([{"op": "add", "path": "/status", "value": status}]);
        Self::Write(Box::new(patch_request(table, target, "status", PatchType::Json, &operations)))
    }
}

/// A patch that the store makes of itself.
pub fn patch_request(table: &str, target: &Object, subresource: &str, kind: PatchType, patch: &Value) -> Request {
    Request::Patch(PatchRequest {
        resource: table.to_owned(),
        namespace: target.meta.namespace.to_string(),
        name: target.meta.name.to_string(),
        subresource: subresource.to_owned(),
        r#type: kind.into(),
        json: patch.to_string().into(),
        encoding: Encoding::None.into(),
        ..PatchRequest::default()
    })
}
