//! What a controller reads.

use muster_model::{Meta, Name, OwnerRef};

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
pub struct Source(pub(crate) Option<muster_proto::Source>);

impl Source {
    pub fn of(kind: &Kind) -> Self {
        Self::resource(&kind.resource)
    }

    pub fn resource(resource: &str) -> Self {
        Self(Some(muster_proto::Source { resource: resource.to_owned(), ..Default::default() }))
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
    pub fn with_labels(self, selector: &str) -> Self {
        self.with(|source| source.label_selector = selector.to_owned())
    }

    #[must_use]
    pub fn with_fields(self, selector: &str) -> Self {
        self.with(|source| source.field_selector = selector.to_owned())
    }

    /// Objects come with only these dotted paths, which spares sending and reading the rest.
    #[must_use]
    pub fn reading(self, paths: &[&str]) -> Self {
        self.with(|source| source.paths = paths.iter().map(|&path| path.to_owned()).collect())
    }

    /// Only objects that have a field at this dotted path.
    #[must_use]
    pub fn having(self, path: &str) -> Self {
        self.with(|source| source.having = path.to_owned())
    }

    /// Only objects that this kind controls, or that nothing controls.
    #[must_use]
    pub fn claimable_by(self, kind: &Kind) -> Self {
        self.with(|source| source.controller_kinds = vec![kind.name.to_string(), String::new()])
    }

    /// Empty unless it is needed, so that a controller with nothing to do costs nothing for each Pod.
    #[must_use]
    pub fn only_if(self, is_needed: bool) -> Self {
        Self(self.0.filter(|_| is_needed))
    }

    fn with(mut self, change: impl FnOnce(&mut muster_proto::Source)) -> Self {
        self.0.as_mut().map(change);
        self
    }
}
