//! Admission: the rules that depend on other objects, as named plugins that say what they handle and what they read.
//!
//! A plugin sees every write that it handles, whole, whatever the verb or subresource. The pipeline takes its fast paths
//! only where these declarations show that no plugin could tell. A write can still fail, or be prepared again, after any
//! stage, so only [`Plugin::observe`] may keep anything.

mod certificates;
mod definitions;
mod device_admin;
mod escalation;
mod ingress_class;
mod limit_range;
mod namespaces;
mod node_taint;
mod owner_references;
mod pod_limit;
mod pod_security;
mod policies;
mod priority;
mod privileged;
mod quota;
mod runtime_class;
mod service_account;
mod service_allocation;
mod storage;
mod tolerations;

use std::{cell::RefCell, ops::Deref};

pub(crate) use certificates::{CLIENT_SIGNER, SIGNING_REQUESTS, pem_of};
use muster_model::Status;
pub(crate) use policies::POLICIES;
pub(crate) use priority::{PRIORITY_CLASSES, SYSTEM_PRIORITY_CLASSES};
pub(crate) use quota::{PLUGIN as QUOTA_PLUGIN, QUOTAS, Quotas, charges as quota_charges, reactor as quota_reactor};
use serde_json::Value;
pub(crate) use service_account::token_volume;
pub(crate) use storage::IS_DEFAULT_CLASS;

use crate::{
    Attributes, Cluster, Halt, Settings,
    calls::Calls,
    object::Change,
    objects::Objects,
    webhooks::{MutatingWebhooks, Reinvocation, Routes, ValidatingWebhooks},
};

/// The plugins that can be switched off, under Kubernetes' names for them. The others keep the store itself sound.
pub const OPTIONAL: [&str; 19] = [
    "NamespaceLifecycle",
    "LimitRanger",
    "ServiceAccount",
    "TaintNodesByCondition",
    "PodSecurity",
    "Priority",
    "DefaultTolerationSeconds",
    "DefaultStorageClass",
    "StorageObjectInUseProtection",
    "PersistentVolumeClaimResize",
    "RuntimeClass",
    "DefaultIngressClass",
    "CertificateApproval",
    "CertificateSigning",
    "CertificateSubjectRestriction",
    "MutatingAdmissionWebhook",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionWebhook",
    "ResourceQuota",
];

/// The plugins that run only if they are asked for.
pub const OFF_BY_DEFAULT: [&str; 1] = [owner_references::NAME];

/// In the order in which they run at each stage.
pub(crate) fn built_in(settings: &Settings, quotas: &Quotas) -> Vec<Box<dyn Plugin>> {
    let mut plugins: Vec<Box<dyn Plugin>> = vec![
        Box::new(namespaces::NamespaceLifecycle),
        Box::new(definitions::DefinitionLifecycle),
        Box::<limit_range::LimitRanges>::default(),
        Box::new(service_account::ServiceAccounts),
        Box::new(node_taint::TaintNewNodes),
        Box::<pod_security::PodSecurity>::default(),
        Box::<priority::Priorities>::default(),
        Box::new(tolerations::DefaultTolerations),
        Box::new(storage::DefaultClass),
        Box::new(storage::InUseProtection),
        Box::new(storage::ClaimResize),
        Box::new(runtime_class::RuntimeClasses),
        Box::new(ingress_class::DefaultIngressClass),
        Box::new(escalation::Escalation),
        Box::new(owner_references::OwnerReferences),
        Box::new(certificates::SigningRequests(settings.signing.clone())),
        Box::new(certificates::APPROVAL),
        Box::new(certificates::SIGNING),
        Box::new(certificates::SubjectRestriction(settings.signing.clone())),
        Box::new(device_admin::DeviceAdminAccess),
        Box::new(service_allocation::ServiceAllocation::new(settings.service_range)),
        Box::<MutatingWebhooks>::default(),
        Box::<policies::AdmissionPolicies>::default(),
        Box::<ValidatingWebhooks>::default(),
        Box::new(pod_limit::PodLimit(settings.limits.pods)),
        quota::plugin(settings, quotas),
    ];
    if settings.refuse_privileged {
        // In Kubernetes this is part of validation, which comes before every validating plugin.
        plugins.insert(0, Box::new(privileged::NoPrivilegedContainers));
    }
    let is_disabled =
        |name: &str| OPTIONAL.contains(&name) && settings.disabled_plugins.iter().any(|given| given == name);
    plugins.retain(|plugin| !is_disabled(plugin.name()));
    let is_enabled = |name: &str| settings.enabled_plugins.iter().any(|given| given == name);
    plugins.retain(|plugin| !OFF_BY_DEFAULT.contains(&plugin.name()) || is_enabled(plugin.name()));
    plugins
}

/// Whether the plugin with this name enforces rules that the cluster's users have given.
pub(crate) fn is_webhook_or_policy(plugin: &str) -> bool {
    plugin.ends_with("AdmissionWebhook") || plugin.ends_with("AdmissionPolicy")
}

/// Whether those plugins have any rules to enforce.
pub(crate) fn has_webhooks_or_policies(objects: &Objects) -> bool {
    let tables = [
        "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
        policies::BINDINGS,
    ];
    tables.into_iter().any(|table| objects.count(table) > 0)
}

/// What a write turns out to do. A patch is an update, and an apply can be a create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    /// An exec, attach, port-forward or proxy. Its object is its options.
    Connect,
}

impl Operation {
    /// As a webhook's rules and reviews spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

/// What a plugin's `mutate`, `allocate` and `validate` depend on.
pub enum Reads {
    /// It must see each write for itself.
    Anything,
    /// Only the objects in these tables, and the written object apart from its name, its UID and the time. So its
    /// verdict on one replica holds for the next.
    Tables(&'static [&'static str]),
}

/// A write as plugins see it. It dereferences to its [`Attributes`].
pub struct Admission<'a> {
    pub attributes: &'a Attributes,
    pub operation: Operation,
    pub cluster: &'a Cluster,
    pub(crate) calls: &'a Calls,
    pub(crate) routes: &'a Routes,
    /// The same at every preparation of one write.
    pub(crate) seed: u64,
    pub(crate) reinvocation: RefCell<Reinvocation>,
}

impl Deref for Admission<'_> {
    type Target = Attributes;

    fn deref(&self) -> &Attributes {
        self.attributes
    }
}

impl Admission<'_> {
    /// What CEL's `authorizer` asks, for this write's user.
    pub fn authorizer(&self) -> muster_cel::Authorizer {
        muster_cel::Authorizer { policy: self.cluster.policy.clone(), user: self.caller.user.clone() }
    }

    /// Whether the write's user may also do this.
    pub fn may(&self, action: &muster_rbac::Action) -> bool {
        self.caller.is_privileged() || self.cluster.policy.allows(&self.caller.user, action)
    }

    /// Whether this creates an object itself in this table.
    pub fn creates(&self, table: &str) -> bool {
        self.operation == Operation::Create && self.is_for(table)
    }

    /// Whether this creates or updates an object itself in this table.
    pub fn writes(&self, table: &str) -> bool {
        self.operation != Operation::Delete && self.is_for(table)
    }
}

/// As in Kubernetes, `object` is null for a delete, and is the Scale, the Binding or the Eviction for those subresources.
/// `old` is given for an update and a delete.
pub trait Plugin: Send {
    fn name(&self) -> &'static str;

    /// The stages below are run only for the writes that it handles.
    fn handles(&self, request: &Admission) -> bool;

    fn reads(&self) -> Reads {
        Reads::Anything
    }

    /// Changes an object that has its defaults, and perhaps no name yet. It may be run a second time on its own result.
    fn mutate(&self, _: &Admission, _object: &mut Value, _old: Option<&Value>) -> Result<(), Halt> {
        Ok(())
    }

    /// Fills in what the store gives out, once the kind has prepared the object. It is not run for a status.
    fn allocate(&self, _: &Admission, _object: &mut Value, _old: Option<&Value>) -> Result<(), Status> {
        Ok(())
    }

    /// Judges an object that its kind's rules have found valid.
    fn validate(&self, _: &Admission, _object: &Value, _old: Option<&Value>) -> Result<(), Halt> {
        Ok(())
    }

    /// Checks that there is room for the object. It may read anything, and is run even for a copied replica.
    fn check_capacity(&self, _: &Admission, _object: &Value, _old: Option<&Value>) -> Result<(), Status> {
        Ok(())
    }

    /// Sees each change, which the cluster already has. At a start each stored object comes as a creation.
    fn observe(&mut self, _: &Change, _: &Cluster) {}
}
