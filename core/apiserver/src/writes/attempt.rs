//! One write on its way through the rules: what it is aimed at, and on which terms.

use std::{cell::RefCell, sync::Arc};

use muster_model::{FOREGROUND_FINALIZER, GroupName, Json, Meta, Name, Status, Time, quote, schema::Parsed};
use muster_proto::{
    Conditions, Encoding, FieldValidation, ObjectResponse, PatchType, WriteOptions, from_struct, from_value,
    write::Request,
};

use super::{Cluster, Done, decode::parse_body, delete::DeleteOptions};
use crate::{
    object::{Object, parse_stored},
    reads::carry,
    registry::{Registry, Resource},
};

pub struct Attempt {
    /// `create`, `update`, `patch` or `delete`. An update or a patch can still create its object.
    pub verb: &'static str,
    pub resource: Arc<Resource>,
    /// Empty for a cluster-wide resource.
    pub namespace: Name,
    /// Empty for a create that leaves the name to the store.
    pub name: Name,
    pub subresource: String,
    pub dry_run: bool,
    pub field_validation: FieldValidation,
    pub field_manager: String,
    pub now: Time,
    pub(super) conditions: Conditions,
    encoding: Encoding,
    warnings: RefCell<Vec<String>>,
}

pub(super) enum Body {
    Create(Parsed),
    Update(Parsed),
    Patch(PatchType, Parsed),
    Apply { config: Parsed, force: bool },
    Delete(DeleteOptions),
}

/// What the four requests have in common.
struct Head {
    resource: String,
    namespace: String,
    name: String,
    subresource: String,
    conditions: Option<Conditions>,
    options: Option<WriteOptions>,
    encoding: i32,
}

fn split(request: Request) -> Result<(&'static str, Head, Body), Status> {
    macro_rules! head {
        ($request:ident) => {
            head!($request, $request.subresource, $request.options)
        };
        ($request:ident, $subresource:expr, $options:expr) => {
            Head {
                resource: $request.resource,
                namespace: $request.namespace,
                name: $request.name,
                conditions: $request.conditions,
                encoding: $request.encoding,
                subresource: $subresource,
                options: $options,
            }
        };
    }
    Ok(match request {
        Request::Create(create) => {
            ("create", head!(create), Body::Create(parse_body(&create.json, create.object.map(from_struct))?))
        }
        Request::Update(update) => {
            ("update", head!(update), Body::Update(parse_body(&update.json, update.object.map(from_struct))?))
        }
        Request::Patch(patch) => {
            let kind =
                PatchType::try_from(patch.r#type).map_err(|_| Status::bad_request("the type of patch is unknown"))?;
            let parsed = parse_body(&patch.json, patch.patch.map(from_value))?;
            let body = match (kind, patch.force) {
                (PatchType::Apply, force) => Body::Apply { config: parsed, force },
                (_, true) => return Err(Status::bad_request("force may not be specified for non-apply patch")),
                (kind, false) => Body::Patch(kind, parsed),
            };
            ("patch", head!(patch), body)
        }
        Request::Delete(delete) => {
            let body = DeleteOptions { propagation: delete.propagation(), grace_seconds: delete.grace_period_seconds };
            let options =
                WriteOptions { dry_run: delete.dry_run, field_manager: delete.client, ..WriteOptions::default() };
            ("delete", head!(delete, String::new(), Some(options)), Body::Delete(body))
        }
    })
}

impl Attempt {
    pub(super) fn read(request: Request, registry: &Registry, now: Time) -> Result<(Self, Body), Status> {
        let (verb, head, body) = split(request)?;
        let object = match &body {
            Body::Create(parsed) | Body::Update(parsed) => &parsed.value,
            Body::Patch(..) | Body::Apply { .. } | Body::Delete(_) => &serde_json::Value::Null,
        };
        let resource = match head.resource.as_str() {
            "" if object.is_set() => registry.of_kind(object["apiVersion"].str(), object["kind"].str())?,
            name => registry.named(name)?,
        };
        resource.allow(verb, &head.subresource)?;
        let given_or_own =
            |given: &str, field| Name::from(if given.is_empty() { object["metadata"][field].str() } else { given });
        let options = head.options.unwrap_or_default();
        let attempt = Self {
            verb,
            namespace: resource.namespace_for(&given_or_own(&head.namespace, "namespace")).into(),
            name: given_or_own(&head.name, "name"),
            resource: resource.clone(),
            subresource: head.subresource,
            dry_run: options.dry_run,
            field_validation: options.field_validation(),
            field_manager: options.field_manager,
            now,
            conditions: head.conditions.unwrap_or_default(),
            encoding: Encoding::try_from(head.encoding).unwrap_or_default(),
            warnings: RefCell::default(),
        };
        if attempt.name.is_empty() && (verb != "create" || !attempt.subresource.is_empty()) {
            return Err(Status::bad_request("name must be provided"));
        }
        Ok((attempt, body))
    }

    /// Whether this is aimed at an object itself in this table, and not at a subresource.
    pub fn is_for(&self, table: &str) -> bool {
        self.resource.table == table && self.subresource.is_empty()
    }

    pub fn warn(&self, warning: impl Into<String>) {
        const MAX_WARNINGS: usize = 200;
        let (warning, mut warnings) = (warning.into(), self.warnings.borrow_mut());
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// A refusal by admission. An object that is yet to be named goes by its `generateName`.
    pub fn forbid(&self, object: &serde_json::Value, why: impl std::fmt::Display) -> Status {
        let metadata = &object["metadata"];
        let name = [metadata["name"].str(), metadata["generateName"].str()].into_iter().find(|name| !name.is_empty());
        Status::forbidden(self.resource.name(), name.unwrap_or(&self.name), why)
    }

    pub(super) fn wants_reply(&self) -> bool {
        self.encoding != Encoding::None
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub(super) fn conflict(&self, why: impl std::fmt::Display) -> Status {
        Status::conflict(self.resource.name(), &self.name, why)
    }

    pub(super) fn modified(&self) -> Status {
        self.conflict("the object has been modified; please apply your changes to the latest version and try again")
    }

    pub(super) fn find(&self, cluster: &Cluster) -> Option<Arc<Object>> {
        cluster.objects.get(&self.resource.table, &self.namespace, &self.name).cloned()
    }

    /// The object that is aimed at, if it meets the write's conditions.
    pub(super) fn target(&self, cluster: &Cluster) -> Result<Arc<Object>, Status> {
        let object = self.find(cluster).ok_or_else(|| Status::not_found(self.resource.name(), &self.name))?;
        self.check_conditions(&object.meta)?;
        self.check_lost_owners(&object.meta, cluster)?;
        Ok(object)
    }

    fn check_conditions(&self, meta: &Meta) -> Result<(), Status> {
        let Conditions { uid, resource_version, controller_uid, owner_uids, .. } = &self.conditions;
        let differs = |what: &str, wanted: &str, found: &str, guess: &str| {
            let why = format!(
                "the {what} in the precondition ({wanted}) does not match the {what} in record ({found}). {guess}"
            );
            if wanted.is_empty() || wanted == found {
                Ok(())
            } else {
                Err(Status::conflict(self.resource.kind(), &self.name, why))
            }
        };
        if !uid.is_empty() && *uid != meta.uid {
            differs("UID", uid, &meta.uid, "The object might have been deleted and then recreated")?;
        }
        if !resource_version.is_empty() {
            differs(
                "ResourceVersion",
                resource_version,
                &meta.revision.to_string(),
                "The object might have been modified",
            )?;
        }
        if !owner_uids.is_empty() && !meta.owner_references.iter().map(|owner| &owner.uid).eq(owner_uids) {
            return Err(self.conflict("the object's owners have changed"));
        }
        if !controller_uid.is_empty() && meta.controller().is_none_or(|controller| controller.uid != *controller_uid) {
            return Err(self.conflict(format_args!("the object's controller is not {controller_uid}")));
        }
        Ok(())
    }

    /// The garbage collector's cache only proposes that an owner is gone. This decides it.
    fn check_lost_owners(&self, meta: &Meta, cluster: &Cluster) -> Result<(), Status> {
        let said_lost = &self.conditions.lost_owner_uids;
        for owner in meta.owner_references.iter().filter(|owner| said_lost.iter().any(|uid| *uid == owner.uid)) {
            let title = format!("{} {}", owner.kind, quote(&owner.name));
            let Ok(resource) = cluster.registry.of_kind(&owner.api_version, &owner.kind) else {
                return Err(self.conflict(format_args!("its owner, {title}, is not served and may still exist")));
            };
            let found = cluster.objects.get(&resource.table, resource.namespace_for(&self.namespace), &owner.name);
            let lets_go = |found: &Meta| found.is_deleting() && found.has_finalizer(FOREGROUND_FINALIZER);
            if found.is_some_and(|found| found.meta.uid == owner.uid && !lets_go(&found.meta)) {
                return Err(self.conflict(format_args!("its owner, {title}, still exists")));
            }
        }
        Ok(())
    }

    pub(super) fn check_owner(&self, cluster: &Cluster) -> Result<(), Status> {
        let Some(owner) = &self.conditions.live_owner else { return Ok(()) };
        let found = cluster.registry.of_kind(&owner.api_version, &owner.kind).ok().and_then(|resource| {
            cluster.objects.get(&resource.table, resource.namespace_for(&self.namespace), &owner.name)
        });
        if found.is_some_and(|found| found.meta.uid == owner.uid && !found.meta.is_deleting()) {
            return Ok(());
        }
        let kind = GroupName { group: "", name: &owner.kind };
        Err(self.conflict(format_args!("its owner, {kind} {}, is gone or being deleted", quote(&owner.name))))
    }

    pub(super) fn respond(&self, Done { effect, object, reply }: Done) -> ObjectResponse {
        let json = match (self.encoding, reply, &self.resource.scale) {
            (Encoding::None, ..) => bytes::Bytes::new(),
            (_, Some(reply), _) => reply.to_string().into(),
            (_, None, Some(paths)) if self.subresource == "scale" => {
                paths.scale_of(&parse_stored(&object.json)).to_string().into()
            }
            _ => self.resource.present(&object),
        };
        let (structured, json) = carry(json, self.encoding);
        ObjectResponse {
            object: structured,
            json,
            name: object.meta.name.to_string(),
            uid: object.meta.uid.to_string(),
            revision: object.meta.revision,
            effect: effect.into(),
            ..ObjectResponse::default()
        }
    }
}
