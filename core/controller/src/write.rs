//! One conditional write, as a planner asks for it.
//!
//! A planner decides from a cache that may be behind the store. So a write carries the conditions under which that decision
//! still holds, and the store refuses the write if one of them has stopped holding.

use bytes::Bytes;
use muster_model::{Meta, Name, OwnerRef};
use muster_proto::{
    Conditions, CreateRequest, DeleteRequest, Encoding, Owner, PatchRequest, PatchType, Propagation, UpdateRequest,
    write::Request,
};
use serde::Serialize;
use serde_json::Value;

use crate::{Event, Kind};

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub resource: Name,
    pub namespace: Name,
    /// Empty for a create.
    pub name: Name,
    pub subresource: &'static str,
    pub action: Action,
    pub conditions: Conditions,
    pub after_previous: bool,
    /// Who the fields belong to in `managedFields`. If it is empty, the write is not recorded there.
    pub field_manager: &'static str,
    pub on_success: Vec<Event>,
    pub on_failure: Option<Box<Event>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create(Bytes),
    Update(Bytes),
    Patch(PatchType, Bytes),
    Delete { propagation: Propagation, grace_seconds: Option<i64> },
}

/// The kinds that are written for each Pod or heartbeat. Recording their owners would slow every rollout.
const UNRECORDED: [(&str, &str); 6] = [
    ("v1", "Pod"),
    ("v1", "Event"),
    ("v1", "Endpoints"),
    ("events.k8s.io/v1", "Event"),
    ("discovery.k8s.io/v1", "EndpointSlice"),
    ("coordination.k8s.io/v1", "Lease"),
];

/// GitOps tools go by this name to tell a controller's changes from drift.
fn usual_manager(kind: &Kind) -> &'static str {
    if UNRECORDED.contains(&(kind.api_version.as_str(), kind.name.as_str())) { "" } else { "kube-controller-manager" }
}

fn encode(body: &impl Serialize) -> Bytes {
    // Only a map whose keys are no strings fails, and the store then refuses the empty body.
    serde_json::to_vec(body).unwrap_or_default().into()
}

impl Write {
    /// Stands for the written object's name in a message of [`Write::or_report`] or [`Write::reporting`].
    pub const NAME: &str = "{name}";
    /// Stands for the store's refusal in a message of [`Write::or_report`].
    pub const ERROR: &str = "{error}";

    /// The object needs no `apiVersion`, `kind` or namespace of its own.
    pub fn create(kind: &Kind, namespace: &Name, object: &impl Serialize) -> Self {
        Self {
            resource: kind.resource.clone(),
            namespace: namespace.clone(),
            name: Name::default(),
            subresource: "",
            action: Action::Create(encode(object)),
            conditions: Conditions::default(),
            after_previous: false,
            field_manager: usual_manager(kind),
            on_success: Vec::new(),
            on_failure: None,
        }
    }

    /// Any write to this very object, and not to a successor with its name.
    pub fn to(kind: &Kind, target: &Meta, action: Action) -> Self {
        Self {
            resource: kind.resource.clone(),
            namespace: target.namespace.clone(),
            name: target.name.clone(),
            subresource: "",
            action,
            conditions: Conditions { uid: target.uid.to_string(), ..Conditions::default() },
            after_previous: false,
            field_manager: usual_manager(kind),
            on_success: Vec::new(),
            on_failure: None,
        }
    }

    pub fn update(kind: &Kind, target: &Meta, object: &impl Serialize) -> Self {
        Self::to(kind, target, Action::Update(encode(object)))
    }

    /// A create on a subresource, such as `binding` or `eviction`.
    pub fn post(kind: &Kind, target: &Meta, subresource: &'static str, body: &impl Serialize) -> Self {
        Self::to(kind, target, Action::Create(encode(body))).on(subresource)
    }

    pub fn merge(kind: &Kind, target: &Meta, patch: &impl Serialize) -> Self {
        Self::to(kind, target, Action::Patch(PatchType::Merge, encode(patch)))
    }

    pub fn strategic(kind: &Kind, target: &Meta, patch: &impl Serialize) -> Self {
        Self::to(kind, target, Action::Patch(PatchType::Strategic, encode(patch)))
    }

    pub fn json_patch(kind: &Kind, target: &Meta, operations: &impl Serialize) -> Self {
        Self::to(kind, target, Action::Patch(PatchType::Json, encode(operations)))
    }

    /// Replaces the whole status.
    pub fn status(kind: &Kind, target: &Meta, status: &impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Operation<T> {
            op: &'static str,
            path: &'static str,
            value: T,
        }
        Self::json_patch(kind, target, &[Operation { op: "add", path: "/status", value: status }]).on("status")
    }

    pub fn delete(kind: &Kind, target: &Meta) -> Self {
        Self::delete_with(kind, target, Propagation::Default)
    }

    pub fn delete_with(kind: &Kind, target: &Meta, propagation: Propagation) -> Self {
        Self::to(kind, target, Action::Delete { propagation, grace_seconds: None })
    }

    /// Deletes a Pod without its grace period.
    pub fn delete_now(kind: &Kind, target: &Meta) -> Self {
        Self::to(kind, target, Action::Delete { propagation: Propagation::Default, grace_seconds: Some(0) })
    }

    #[must_use]
    pub fn on(self, subresource: &'static str) -> Self {
        Self { subresource, ..self }
    }

    #[must_use]
    pub fn managed_by(self, field_manager: &'static str) -> Self {
        Self { field_manager, ..self }
    }

    /// The write is made only if the object is still as the planner saw it.
    #[must_use]
    pub fn if_unchanged(mut self, seen: &Meta) -> Self {
        self.conditions.resource_version = seen.revision.to_string();
        self
    }

    /// The write is made only if this owner exists and is not being deleted.
    #[must_use]
    pub fn if_alive(mut self, kind: &Kind, owner: &Meta) -> Self {
        self.conditions.live_owner = Some(Owner {
            api_version: kind.api_version.to_string(),
            kind: kind.name.to_string(),
            name: owner.name.to_string(),
            uid: owner.uid.to_string(),
        });
        self
    }

    #[must_use]
    pub fn if_controlled_by(mut self, owner: &Meta) -> Self {
        self.conditions.controller_uid = owner.uid.to_string();
        self
    }

    /// The write is made only if the object has the owners that the planner saw, of which there must be some.
    #[must_use]
    pub fn if_same_owners(mut self, seen: &Meta) -> Self {
        self.conditions.owner_uids = seen.owner_references.iter().map(|owner| owner.uid.to_string()).collect();
        self
    }

    /// The write is made only if these owners of the object are gone, or are being deleted in the foreground.
    #[must_use]
    pub fn if_lost<'a>(mut self, owners: impl IntoIterator<Item = &'a OwnerRef>) -> Self {
        self.conditions.lost_owner_uids = owners.into_iter().map(|owner| owner.uid.to_string()).collect();
        self
    }

    /// This write is made only if the one before it in the plan succeeds.
    #[must_use]
    pub fn after_previous(self) -> Self {
        Self { after_previous: true, ..self }
    }

    /// Records the event if the write succeeds.
    #[must_use]
    pub fn reporting(mut self, event: Event) -> Self {
        self.on_success.push(event);
        self
    }

    /// Records the event if the write is refused, but not if it only lost a race.
    #[must_use]
    pub fn or_report(self, event: Event) -> Self {
        Self { on_failure: Some(Box::new(event)), ..self }
    }

    /// The object or patch that is sent, or `null`.
    pub fn body(&self) -> Value {
        serde_json::from_slice(self.json()).unwrap_or_default()
    }

    pub(crate) fn json(&self) -> &[u8] {
        match &self.action {
            Action::Create(json) | Action::Update(json) | Action::Patch(_, json) => json,
            Action::Delete { .. } => &[],
        }
    }

    pub(crate) fn to_request(&self) -> muster_proto::Write {
        let options = (!self.field_manager.is_empty())
            .then(|| muster_proto::WriteOptions { field_manager: self.field_manager.to_owned(), ..Default::default() });
        macro_rules! request {
            ($message:ident { $($rest:tt)* }) => {
                $message {
                    resource: self.resource.to_string(),
                    namespace: self.namespace.to_string(),
                    name: self.name.to_string(),
                    conditions: Some(self.conditions.clone()),
                    encoding: Encoding::None.into(),
                    $($rest)*,
                    ..Default::default()
                }
            };
        }
        let subresource = self.subresource.to_owned();
        let request = match self.action.clone() {
            Action::Create(json) => Request::Create(request!(CreateRequest { json, subresource, options })),
            Action::Update(json) => Request::Update(request!(UpdateRequest { json, subresource, options })),
            Action::Patch(kind, json) => {
                Request::Patch(request!(PatchRequest { json, subresource, options, r#type: kind.into() }))
            }
            Action::Delete { propagation, grace_seconds } => Request::Delete(request!(DeleteRequest {
                propagation: propagation.into(),
                grace_period_seconds: grace_seconds
            })),
        };
        muster_proto::Write { request: Some(request), after_previous: self.after_previous }
    }
}
