//! What authorization reads of roles and bindings. Each deserializes from the whole object.

use muster_model::{GroupName, Name, Status, quote};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Rule;

pub const GROUP: &str = "rbac.authorization.k8s.io";
pub const ROLES: &str = "roles.rbac.authorization.k8s.io";
pub const CLUSTER_ROLES: &str = "clusterroles.rbac.authorization.k8s.io";
pub const ROLE_BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";
pub const CLUSTER_ROLE_BINDINGS: &str = "clusterrolebindings.rbac.authorization.k8s.io";
/// The four resources, as the store names them.
pub const TABLES: [&str; 4] = [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS, ROLES, ROLE_BINDINGS];

/// A Role or a ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Role {
    #[serde(deserialize_with = "or_default")]
    pub rules: Box<[Rule]>,
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    #[serde(deserialize_with = "or_default")]
    pub subjects: Box<[Subject]>,
    pub role_ref: RoleRef,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: Name,
    pub name: Name,
    /// For a ServiceAccount. If it is empty, a RoleBinding's own namespace is meant.
    pub namespace: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct RoleRef {
    pub kind: Name,
    pub name: Name,
}

impl RoleRef {
    /// The namespace of the role that a binding in `binding_namespace` names. A ClusterRole has none.
    pub fn namespace<'a>(&self, binding_namespace: &'a str) -> &'a str {
        if self.kind == "ClusterRole" { "" } else { binding_namespace }
    }

    /// What Kubernetes says of a binding whose role is missing.
    pub(crate) fn not_found(&self) -> String {
        Status::not_found(GroupName { group: GROUP, name: &self.kind.to_lowercase() }, &self.name).message
    }
}

/// As in `ClusterRole "view"`.
impl std::fmt::Display for RoleRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, quote(&self.name))
    }
}

/// Reads `null` as empty, which is how Kubernetes writes a role without rules.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
