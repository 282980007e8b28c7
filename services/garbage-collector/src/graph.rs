//! Who owns whom. It holds one state of all that is served, so an owner that it lacks is taken to be gone.
//! The store checks that again in the commit of each write that rests on it.

use std::sync::Arc;

use muster_controller::{Change, Index, Update};
use muster_model::{Name, OwnerRef, Uid};
use rustc_hash::FxHashMap;

use crate::{
    kinds::{Kinds, Scope, custom},
    object::{GroupKind, Object},
};

#[derive(Default)]
pub struct Graph {
    pub kinds: Kinds,
    objects: FxHashMap<Uid, Arc<Object>>,
    by_owner: Index<Uid, Object>,
    by_shelf: Index<Shelf, Object>,
}

/// Objects that are looked at together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Group {
    PodsIn(Name),
    /// All in a namespace but its Pods.
    OthersIn(Name),
    WithOwnerOfCustomKind(GroupKind),
}

#[derive(PartialEq, Eq, Hash)]
struct Shelf {
    group: Group,
    is_deleting: bool,
}

/// What a reference leads to.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Present(&'a Object),
    Absent,
    /// An unknown kind, or a namespaced one for a cluster-wide dependent. Such an owner is taken to exist.
    Unknowable,
}

impl Graph {
    pub fn observe(&mut self, change: &Change) -> Update<Object> {
        let new = match change.decode::<Object>() {
            Ok(object) => object.map(Arc::new),
            Err(_) => self.objects.get(&change.uid).cloned(),
        };
        let old = match &new {
            Some(object) => self.objects.insert(change.uid.clone(), object.clone()),
            None => self.objects.remove(&change.uid),
        };
        let update = Update { old, new };
        self.by_owner.update(&update, |object| Vec::from_iter(owners(object).map(|owner| owner.uid.clone())));
        self.by_shelf.update(&update, |object| {
            Vec::from_iter(groups(object).map(|group| Shelf { group, is_deleting: object.metadata.is_deleting() }))
        });
        update
    }

    pub fn get(&self, uid: &str) -> Option<&Object> {
        self.objects.get(uid).map(Arc::as_ref)
    }

    /// Whatever has this UID among its owners, rightly or not.
    pub fn referring_to(&self, uid: &Uid) -> impl Iterator<Item = &Object> {
        self.by_owner.get(uid)
    }

    /// The objects that really have this owner, each with its reference to it.
    pub fn dependents<'a>(&'a self, owner: &'a Object) -> impl Iterator<Item = (&'a Object, &'a OwnerRef)> {
        self.referring_to(&owner.metadata.uid).filter_map(|dependent| {
            let reference = owners(dependent).find(|reference| reference.uid == owner.metadata.uid)?;
            matches!(self.target(dependent, reference), Target::Present(_)).then_some((dependent, reference))
        })
    }

    pub fn target(&self, dependent: &Object, reference: &OwnerRef) -> Target<'_> {
        let namespace = match self.kinds.scope(&reference.api_version, &reference.kind) {
            Some(Scope::Cluster) => "",
            Some(Scope::Namespaced) if !dependent.metadata.namespace.is_empty() => &dependent.metadata.namespace,
            _ => return Target::Unknowable,
        };
        let is_meant = |owner: &&Object| {
            owner.kind == reference.kind
                && owner.metadata.name == reference.name
                && owner.metadata.namespace == namespace
        };
        self.get(&reference.uid).filter(is_meant).map_or(Target::Absent, Target::Present)
    }

    /// The members that nobody has asked to delete yet.
    pub fn live(&self, group: &Group) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_shelf.get(&Shelf { group: group.clone(), is_deleting: false })
    }

    pub fn members(&self, group: &Group) -> impl Iterator<Item = &Object> + use<'_> {
        self.live(group).chain(self.by_shelf.get(&Shelf { group: group.clone(), is_deleting: true }))
    }
}

pub fn owners(object: &Object) -> impl Iterator<Item = &OwnerRef> {
    object.metadata.owner_references.iter()
}

pub fn groups(object: &Object) -> impl Iterator<Item = Group> {
    let namespace = Some(object.metadata.namespace.clone()).filter(|namespace| !namespace.is_empty());
    let place = namespace.map(if object.is_pod() { Group::PodsIn } else { Group::OthersIn });
    let owner_kinds = owners(object).filter_map(|owner| custom(&owner.api_version, &owner.kind));
    place.into_iter().chain(owner_kinds.map(Group::WithOwnerOfCustomKind))
}
