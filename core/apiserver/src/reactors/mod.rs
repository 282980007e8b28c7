//! The writes that the store makes of itself, inside the commit of the write that calls for them.
//!
//! In Kubernetes a controller does these things a moment later. Here no client can see the state in between, and nothing
//! depends on a controller running. A reactor cannot refuse a write; that is for [plugins](crate::plugins).
//!
//! What Kubernetes leaves to a controller is done only if the cluster [has that controller](crate::Controllers).

mod api_services;
mod built_in_roles;
mod certificate_approver;
mod certificate_cleaner;
mod certificate_signer;
mod definition_cleanup;
mod definition_names;
mod event_expiry;
mod first_start;
mod leftovers;
mod policy_status;
mod provisioning;
mod role_aggregation;
mod server_objects;
mod service_addresses;
mod token_secrets;

pub use built_in_roles::BuiltIn;
use muster_model::{Name, Time};
use muster_proto::{CreateRequest, Encoding, PatchRequest, PatchType, write::Request};
use serde_json::{Value, json};

use crate::{
    Caller, Cluster, Settings,
    controllers::{
        CERTIFICATE_APPROVER, CERTIFICATE_CLEANER, CERTIFICATE_SIGNER, POLICY_STATUS, ROLE_AGGREGATION, TOKEN_SECRETS,
    },
    object::{Change, Key, Object},
    plugins::{Quotas, quota_reactor},
};

/// The field managers of Kubernetes' own programs.
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

/// In the order in which they run.
pub fn built_in(settings: &Settings, quotas: &Quotas) -> Vec<Box<dyn Reactor>> {
    let mut reactors: Vec<Box<dyn Reactor>> = vec![
        Box::new(provisioning::Provisioning::new(settings)),
        Box::new(first_start::Classes::new(settings)),
        Box::<leftovers::Leftovers>::default(),
        Box::new(service_addresses::ServiceAddresses::new(settings)),
        Box::<built_in_roles::BuiltInRoles>::default(),
        Box::new(server_objects::ServerObjects::new(settings)),
        Box::<api_services::ApiServices>::default(),
        Box::<definition_names::DefinitionNames>::default(),
        Box::new(definition_cleanup::DefinitionCleanup::new(settings)),
        Box::new(event_expiry::EventExpiry::new(&settings.limits)),
    ];
    if settings.controllers.has(ROLE_AGGREGATION) {
        reactors.push(Box::<role_aggregation::RoleAggregation>::default());
    }
    if settings.controllers.has(TOKEN_SECRETS) {
        reactors.push(Box::new(token_secrets::TokenSecrets::new(settings)));
    }
    if settings.controllers.has(CERTIFICATE_SIGNER) {
        reactors.push(Box::new(certificate_signer::CertificateSigner::new(settings)));
    }
    if settings.controllers.has(CERTIFICATE_APPROVER) {
        reactors.push(Box::new(certificate_approver::CertificateApprover::new(settings)));
    }
    if settings.controllers.has(CERTIFICATE_CLEANER) {
        reactors.push(Box::<certificate_cleaner::CertificateCleaner>::default());
    }
    if settings.controllers.has(POLICY_STATUS) {
        reactors.push(Box::<policy_status::PolicyStatus>::default());
    }
    reactors.extend(quota_reactor(settings, quotas));
    reactors
}

pub trait Reactor: Send {
    /// Sees each change, which the cluster already has. At a start each stored object comes as a creation.
    fn observe(&mut self, _: &Change, _: &Cluster, _now: Time) {}

    /// The writes that the store now owes. It is asked after every write, until no reactor has any.
    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp>;

    /// When time alone will bring a follow-up.
    fn next_due(&self) -> Option<Time> {
        None
    }
}

pub enum FollowUp {
    /// A write under all the usual rules, about which no webhook or policy is asked.
    Write(Box<Request>),
    /// A write that Kubernetes makes through its API, so that RBAC, webhooks and policies have a say.
    As { caller: Caller, request: Box<Request> },
    /// Stores an object that is known to be valid, and is already in its stored form.
    Install(BuiltIn),
    /// Stores a new object that is known to be valid and has its defaults. It needs no `apiVersion` or `kind`.
    Put { table: &'static str, object: Value },
    /// Takes an object away whatever holds it.
    Remove { table: Name, key: Key },
}

impl FollowUp {
    #[must_use]
    pub fn by(self, caller: Caller) -> Self {
        match self {
            Self::Write(request) => Self::As { caller, request },
            other => other,
        }
    }

    /// By the controller that has this ServiceAccount in `kube-system`.
    #[must_use]
    pub fn by_controller(self, account: &str) -> Self {
        self.by(Caller::controller(account))
    }

    /// Records a patch in `managedFields`, unless the manager is empty.
    #[must_use]
    pub fn managed_by(mut self, manager: &str) -> Self {
        if let Self::Write(request) | Self::As { request, .. } = &mut self {
            set_manager(request, manager);
        }
        self
    }

    pub fn create(object: &Value) -> Self {
        let json = object.to_string().into();
        let encoding = Encoding::None.into();
        Self::Write(Box::new(Request::Create(CreateRequest { json, encoding, ..CreateRequest::default() })))
    }

    pub fn delete(table: &str, target: &Object) -> Self {
        Self::Write(Box::new(Request::Delete(muster_proto::DeleteRequest {
            resource: table.to_owned(),
            namespace: target.meta.namespace.to_string(),
            name: target.meta.name.to_string(),
            encoding: Encoding::None.into(),
            ..Default::default()
        })))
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

pub fn set_manager(request: &mut Request, manager: &str) {
    if let Request::Patch(patch) = request {
        patch.options.get_or_insert_default().field_manager = manager.to_owned();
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
