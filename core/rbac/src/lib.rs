//! Role-based access control: whether some roles and bindings let a user do something.
//!
//! A [`Policy`] is an index of roles and bindings that its owner keeps up to date. It says whether a [`User`] may take an
//! [`Action`], and whether a user holds all the rights that a role would grant. It knows nothing of where the objects come
//! from, so the store, the kubelet and the tools each feed one from their own cache.
//!
//! Rights only add up: no rule denies anything. Members of `system:masters` pass every check, whatever the bindings say.

mod action;
mod covers;
mod impersonation;
mod objects;
mod policy;
mod rule;
mod user;

pub use action::{Action, selected_name};
pub use impersonation::Impersonation;
pub use objects::{
    Binding, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, GROUP, ROLE_BINDINGS, ROLES, Role, RoleRef, Subject, TABLES,
};
pub use policy::{Decision, Policy, Rights};
pub use rule::Rule;
pub use user::{ANONYMOUS, AUTHENTICATED, MASTERS, UNAUTHENTICATED, User};
