//! Who is asking, and what they may do.
//!
//! The matching of rules is in `muster-rbac`. This module puts each of the store's requests as an RBAC action, judges
//! ServiceAccount tokens, and answers the reviews. The writer and the readers each have a [`Policy`] that follows their own
//! objects, so a right that is taken away is gone at the next request.
//!
//! Keys stay outside, behind [`Keys`], because signing needs real randomness.

mod access_review;
mod controller_roles;
mod question;
mod reads;
mod reviews;
mod signing;
mod token_request;
mod tokens;
mod writes;

use std::sync::Arc;

pub(crate) use controller_roles::AlteredRoles;
use muster_rbac::{Action, Policy, TABLES};
pub use question::Question;
pub(crate) use question::{REVIEW_GROUPS, Topic};
pub use signing::{AlternativeName, CertificateRequest, DEFAULT_ISSUER, Keys, Signing};
pub use tokens::SignedToken;
pub(crate) use tokens::secret_token_claims;
pub(crate) use writes::sender_of;

use crate::{object::Change, registry::Resource};

pub(crate) fn update_policy(policy: &mut Arc<Policy>, change: &Change) {
    if TABLES.contains(&change.table.as_str())
        && let Some(object) = change.new.as_ref().or(change.old.as_ref())
    {
        let json = change.new.as_ref().map(|object| object.json.bytes());
        Arc::make_mut(policy).apply(&change.table, &object.meta.namespace, &object.meta.name, json.as_deref());
    }
}

/// A verb on one object, or with an empty name on a collection.
fn action_on<'a>(verb: &'a str, resource: &'a Resource, namespace: &'a str, name: &'a str) -> Action<'a> {
    let namespace = match resource.table.as_str() {
        // A Namespace counts as being in itself, so a RoleBinding there can grant rights over it.
        "namespaces" => name,
        _ if resource.api.namespaced => namespace,
        _ => "",
    };
    Action { namespace, name, ..Action::on(verb, &resource.api.group, &resource.api.plural) }
}
