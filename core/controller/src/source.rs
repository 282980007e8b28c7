//! What a controller follows: a resource, narrowed to the objects and the fields that it needs.
//!
//! The store does the narrowing, so a controller pays nothing for what it leaves out. The fields are never listed by hand.
//! They are derived from the view, so that a field added to a view is also sent.

use std::any::TypeId;

use muster_model::{Meta, Name, OwnerRef};
use serde::de::DeserializeOwned;

use crate::{Cache, paths::paths_of};

/// A kind of object, with the resource that serves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub api_version: Name,
    pub name: Name,
    /// As the store takes it: `pods`, `deployments.apps`, or by kind, as in `Deployment.apps`.
    pub resource: Name,
}

impl Kind {
    pub const POD: Self = Self::new("v1", "Pod", "pods");
    pub const NODE: Self = Self::new("v1", "Node", "nodes");
    pub const NAMESPACE: Self = Self::new("v1", "Namespace", "namespaces");
    pub const REPLICA_SET: Self = Self::new("apps/v1", "ReplicaSet", "replicasets.apps");
    pub const DEPLOYMENT: Self = Self::new("apps/v1", "Deployment", "deployments.apps");

    pub const fn new(api_version: &'static str, name: &'static str, resource: &'static str) -> Self {
        Self {
            api_version: Name::new_static(api_version),
            name: Name::new_static(name),
            resource: Name::new_static(resource),
        }
    }

    /// The kind that an object or a reference names, which is known only at run time.
    pub fn named(api_version: &str, name: &str) -> Self {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self { api_version: api_version.into(), name: name.into(), resource: format!("{name}.{group}").into() }
    }

    /// The reference by which an object of this kind controls another.
    pub fn controller_ref(&self, owner: &Meta) -> OwnerRef {
        OwnerRef {
            api_version: self.api_version.clone(),
            kind: self.name.clone(),
            name: owner.name.clone(),
            uid: owner.uid.clone(),
            controller: true,
            block_owner_deletion: true,
        }
    }
}

/// A set of objects to follow. A resource that is not served counts as empty until it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// `None` while the source is switched off.
    request: Option<muster_proto::Source>,
    /// `None` if the objects are wanted whole.
    view: Option<ViewType>,
}

/// The type that a source's objects are read as. Sources are compared after every round, so the paths are worked out
/// only when a stream is opened.
#[derive(Clone, Copy, Debug)]
struct ViewType {
    id: TypeId,
    paths: fn() -> Vec<String>,
}

impl PartialEq for ViewType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Source {
    pub(crate) const OFF: Self = Self { request: None, view: None };

    pub fn of(kind: &Kind) -> Self {
        Self::resource(&kind.resource)
    }

    pub fn resource(resource: &str) -> Self {
        let request = muster_proto::Source { resource: resource.to_owned(), ..Default::default() };
        Self { request: Some(request), view: None }
    }

    /// The `apiVersion`, `kind` and `metadata` of every object, whenever its ownership or deletion state changes.
    pub fn ownership_of_everything() -> Self {
        Self::resource("*").with(|source| source.ownership_only = true)
    }

    #[must_use]
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.with(|source| source.namespace = namespace.to_owned())
    }

    #[must_use]
    pub fn with_fields(self, selector: &str) -> Self {
        self.with(|source| source.field_selector = selector.to_owned())
    }

    #[must_use]
    pub fn with_labels(self, selector: &str) -> Self {
        self.with(|source| source.label_selector = selector.to_owned())
    }

    /// Objects come with only the fields that this cache's view reads, which spares sending and parsing the rest.
    #[must_use]
    pub fn trimmed_for<V: DeserializeOwned + 'static>(self, _cache: &Cache<V>) -> Self {
        self.trimmed_to::<V>()
    }

    /// Like [`trimmed_for`](Self::trimmed_for), for a view that is decoded and not kept in a cache.
    #[must_use]
    pub fn trimmed_to<V: DeserializeOwned + 'static>(self) -> Self {
        Self { view: Some(ViewType { id: TypeId::of::<V>(), paths: paths_of::<V> }), ..self }
    }

    /// Only objects that have a field at this dotted path, or at one of several with commas between.
    #[must_use]
    pub fn having(self, path: &str) -> Self {
        self.with(|source| source.having = path.to_owned())
    }

    /// Only objects that this kind controls, or that nothing controls.
    #[must_use]
    pub fn claimable_by(self, kind: &Kind) -> Self {
        self.with(|source| source.controller_kinds = vec![kind.name.to_string(), String::new()])
    }

    /// Switches the source off unless it is needed, so that a controller with nothing to do costs nothing for each Pod.
    #[must_use]
    pub fn only_if(self, is_needed: bool) -> Self {
        if is_needed { self } else { Self::OFF }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.request.is_some()
    }

    /// What to ask the store for, unless the source is switched off.
    pub fn request(&self) -> Option<muster_proto::Source> {
        let mut request = self.request.clone()?;
        if let Some(view) = self.view {
            request.paths = (view.paths)();
        }
        Some(request)
    }

    fn with(mut self, change: impl FnOnce(&mut muster_proto::Source)) -> Self {
        if let Some(request) = &mut self.request {
            change(request);
        }
        self
    }
}
