//! An object of any kind, as the collector sees it, and the writes that it makes to one.

use muster_controller::{Kind, Write};
use muster_model::{FOREGROUND_FINALIZER, Meta, Name, ORPHAN_FINALIZER, OwnerRef, Time, Uid};
use muster_proto::Propagation;
use serde::Deserialize;
use serde_json::{Value, json};

/// Its `revision` is of no use: the store sends an object only when its ownership or deletion state changes.
#[derive(Debug, Deserialize)]
#[serde(from = "Stored")]
pub struct Object {
    pub api_version: Name,
    pub kind: Name,
    pub metadata: Meta,
}
muster_controller::view!(Object);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    api_version: Name,
    kind: Name,
    metadata: Ownership,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ownership {
    name: Name,
    namespace: Name,
    uid: Uid,
    deletion_timestamp: Option<Time>,
    owner_references: Box<[OwnerRef]>,
    finalizers: Box<[Name]>,
}

impl From<Stored> for Object {
    fn from(Stored { api_version, kind, metadata }: Stored) -> Self {
        let Ownership { name, namespace, uid, deletion_timestamp, owner_references, finalizers } = metadata;
        let metadata =
            Meta { name, namespace, uid, deletion_timestamp, owner_references, finalizers, ..Meta::default() };
        Self { api_version, kind, metadata }
    }
}

/// A kind in all its versions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: Name,
    pub kind: Name,
}

impl GroupKind {
    pub fn of(api_version: &str, kind: &Name) -> Self {
        Self { group: split_api_version(api_version).0.into(), kind: kind.clone() }
    }
}

/// Gives the group and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl Object {
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::of(&self.api_version, &self.kind)
    }

    pub fn served_as(&self) -> Kind {
        Kind::named(&self.api_version, &self.kind)
    }

    pub fn is_pod(&self) -> bool {
        self.api_version == "v1" && self.kind == "Pod"
    }

    pub fn waits_for_dependents(&self) -> bool {
        self.metadata.is_deleting() && self.metadata.has_finalizer(FOREGROUND_FINALIZER)
    }

    pub fn is_orphaning(&self) -> bool {
        self.metadata.is_deleting() && self.metadata.has_finalizer(ORPHAN_FINALIZER)
    }

    pub fn delete(&self, propagation: Propagation) -> Write {
        Write::delete_with(&self.served_as(), &self.metadata, propagation)
    }

    pub fn remove_finalizer(&self, name: &str) -> Write {
        remove_finalizer(&self.served_as(), &self.metadata, name)
    }

    pub fn remove_owners(&self, is_removed: impl Fn(&OwnerRef) -> bool) -> Write {
        self.edit_owners(is_removed, |path| json!({"op": "remove", "path": path}))
    }

    pub fn unblock_owners(&self) -> Write {
        let unblock = |path: &str| json!({"op": "add", "path": format!("{path}/blockOwnerDeletion"), "value": false});
        self.edit_owners(|owner| owner.block_owner_deletion, unblock)
    }

    /// A JSON patch, because custom resources take no strategic one. It goes from the end, so that positions hold.
    fn edit_owners(&self, is_edited: impl Fn(&OwnerRef) -> bool, edit: impl Fn(&str) -> Value) -> Write {
        let edited = self.metadata.owner_references.iter().enumerate().rev().filter(|(_, owner)| is_edited(owner));
        let operations: Vec<_> = edited.map(|(at, _)| edit(&format!("/metadata/ownerReferences/{at}"))).collect();
        Write::json_patch(&self.served_as(), &self.metadata, &operations).if_same_owners(&self.metadata)
    }
}

pub fn remove_finalizer(kind: &Kind, target: &Meta, name: &str) -> Write {
    let held = target.finalizers.iter().enumerate().rev().filter(|(_, finalizer)| *finalizer == name);
    let remove = |(at, _)| {
        let path = format!("/metadata/finalizers/{at}");
        [json!({"op": "test", "path": path, "value": name}), json!({"op": "remove", "path": path})]
    };
    Write::json_patch(kind, target, &held.flat_map(remove).collect::<Vec<_>>())
}
