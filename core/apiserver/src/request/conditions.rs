//! The conditions that a write can carry. They are checked in the turn that commits it, so none can race.

use std::sync::Arc;

use muster_model::{FOREGROUND_FINALIZER, GroupName, Meta, Status, quote};
use muster_proto::Conditions;

use super::Attributes;
use crate::{Cluster, object::Object};

impl Attributes {
    pub(crate) fn find(&self, cluster: &Cluster) -> Option<Arc<Object>> {
        cluster.objects.get(&self.resource.table, &self.namespace, &self.name).cloned()
    }

    /// The object that is aimed at, if it meets the write's conditions.
    pub(crate) fn target(&self, cluster: &Cluster) -> Result<Arc<Object>, Status> {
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

    pub(crate) fn check_owner(&self, cluster: &Cluster) -> Result<(), Status> {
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
}
