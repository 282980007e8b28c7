//! What one write is aimed at, and on which terms.

use std::{cell::RefCell, fmt, sync::Arc};

use bytes::Bytes;
use muster_model::{Json, Name, Status, Time};
use muster_proto::{Conditions, Encoding, FieldValidation, Form, Propagation};
use serde_json::Value;

use super::Caller;
use crate::registry::{Resource, ScalePaths};

const MAX_WARNINGS: usize = 200;

#[derive(Clone)]
pub struct Attributes {
    pub caller: Caller,
    pub verb: Verb,
    pub resource: Arc<Resource>,
    pub subresource: Subresource,
    /// Empty for a cluster-wide resource.
    pub namespace: Name,
    /// Empty for a create that leaves the name to the store.
    pub name: Name,
    pub dry_run: bool,
    pub field_validation: FieldValidation,
    /// For a delete, this is the client that asks.
    pub field_manager: String,
    pub delete_options: DeleteOptions,
    /// When the write was first prepared. It stays the same while the write is parked.
    pub now: Time,
    pub(crate) conditions: Conditions,
    pub(crate) encoding: Encoding,
    pub(crate) form: Form,
    /// The text of a create's or an update's body, in whose order its faults are listed.
    pub(crate) document: Bytes,
    pub(super) warnings: RefCell<Vec<String>>,
}

/// What the client asked for. An update or a patch can still create its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Patch,
    Delete,
}

/// The subresources that can be written, and then those that can be [asked](crate::access::Question).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subresource {
    /// The object itself.
    None,
    Status,
    Scale,
    Finalize,
    Approval,
    Binding,
    Eviction,
    EphemeralContainers,
    Resize,
    Token,
    Exec,
    Attach,
    PortForward,
    PodProxy,
    ServiceProxy,
    NodeProxy,
}

#[derive(Clone, Copy, Default)]
pub struct DeleteOptions {
    pub propagation: Propagation,
    pub grace_seconds: Option<i64>,
}

impl DeleteOptions {
    /// Kubernetes reads a negative grace period as the shortest that is still graceful.
    pub(crate) fn asked_grace(self) -> Option<i64> {
        self.grace_seconds.map(|seconds| if seconds < 0 { 1 } else { seconds })
    }

    /// The seconds that a Pod really gets. One that no node runs has nothing to wait for, and a period that has begun
    /// can only be shortened.
    pub(crate) fn grace_of_pod(self, pod: &Value) -> i64 {
        let asked = self.asked_grace();
        let is_running =
            pod["spec"]["nodeName"].is_set() && !matches!(pod["status"]["phase"].str(), "Succeeded" | "Failed");
        match pod["metadata"]["deletionGracePeriodSeconds"].as_i64() {
            Some(begun) => begun.min(asked.unwrap_or(begun)),
            None if is_running => asked.unwrap_or_else(|| pod["spec"]["terminationGracePeriodSeconds"].int()).max(0),
            None => 0,
        }
    }
}

impl Verb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
        }
    }
}

impl Subresource {
    /// One that can be written.
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [
            Self::None,
            Self::Status,
            Self::Scale,
            Self::Finalize,
            Self::Approval,
            Self::Binding,
            Self::Eviction,
            Self::EphemeralContainers,
            Self::Resize,
        ];
        all.into_iter().find(|subresource| subresource.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Finalize => "finalize",
            Self::Approval => "approval",
            Self::Binding => "binding",
            Self::Eviction => "eviction",
            Self::EphemeralContainers => "ephemeralcontainers",
            Self::Resize => "resize",
            Self::Token => "token",
            Self::Exec => "exec",
            Self::Attach => "attach",
            Self::PortForward => "portforward",
            Self::PodProxy | Self::ServiceProxy | Self::NodeProxy => "proxy",
        }
    }

    /// Whether it reaches into a container or a node, which admission knows as CONNECT.
    pub(crate) fn is_connection(self) -> bool {
        use Subresource::{Attach, Exec, NodeProxy, PodProxy, PortForward, ServiceProxy};
        matches!(self, Exec | Attach | PortForward | PodProxy | ServiceProxy | NodeProxy)
    }

    /// The `apiVersion` and `kind` of the body, if it is not the resource's own.
    pub(crate) fn own_kind(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Scale => Some(("autoscaling/v1", "Scale")),
            Self::Binding => Some(("v1", "Binding")),
            Self::Eviction => Some(("policy/v1", "Eviction")),
            Self::Token => Some(("authentication.k8s.io/v1", "TokenRequest")),
            Self::Exec => Some(("v1", "PodExecOptions")),
            Self::Attach => Some(("v1", "PodAttachOptions")),
            Self::PortForward => Some(("v1", "PodPortForwardOptions")),
            Self::PodProxy => Some(("v1", "PodProxyOptions")),
            Self::ServiceProxy => Some(("v1", "ServiceProxyOptions")),
            Self::NodeProxy => Some(("v1", "NodeProxyOptions")),
            Self::None | Self::Status | Self::Finalize | Self::Approval | Self::EphemeralContainers | Self::Resize => {
                None
            }
        }
    }
}

impl Attributes {
    /// Whether this is aimed at an object itself in this table, and not at a subresource.
    pub fn is_for(&self, table: &str) -> bool {
        self.resource.table == table && self.subresource == Subresource::None
    }

    /// The resource's scale paths, if this is aimed at its Scale.
    pub(crate) fn scale_paths(&self) -> Option<&ScalePaths> {
        if self.subresource == Subresource::Scale { self.resource.scale.as_ref() } else { None }
    }

    /// Adds a `Warning` to the reply.
    pub fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub(crate) fn wants_reply(&self) -> bool {
        self.encoding != Encoding::None
    }

    /// A refusal by admission. An object that is yet to be named goes by its `generateName`.
    pub fn forbid(&self, object: &Value, why: impl fmt::Display) -> Status {
        let metadata = &object["metadata"];
        let name = [metadata["name"].str(), metadata["generateName"].str()].into_iter().find(|name| !name.is_empty());
        Status::forbidden(self.resource.name(), name.unwrap_or(&self.name), why)
    }

    pub(crate) fn conflict(&self, why: impl fmt::Display) -> Status {
        Status::conflict(self.resource.name(), &self.name, why)
    }

    /// The refusal of a write that rests on an older state of its object.
    pub(crate) fn modified(&self) -> Status {
        self.conflict("the object has been modified; please apply your changes to the latest version and try again")
    }
}
