//! All that the planners read.

use std::collections::BTreeSet;

use muster_controller::{Cache, Index, Kind, Write};
use muster_model::{Meta, Name, Uid};
use muster_workload::remove_finalizer;
use serde_json::json;

use crate::{
    user::User,
    view::{Claim, Class, Node, Volume},
};

/// A claim's namespace and name.
pub type ClaimName = (Name, Name);

pub fn name_of(claim: &Meta) -> ClaimName {
    (claim.namespace.clone(), claim.name.clone())
}

#[derive(Default)]
pub struct Storage {
    pub claims: Cache<Claim>,
    pub volumes: Cache<Volume>,
    pub classes: Cache<Class>,
    pub nodes: Cache<Node>,
    pub users_of: Index<ClaimName, User>,
    pub volumes_for: Index<ClaimName, Volume>,
    /// Volumes that name no claim, by class.
    pub free: Index<Name, Volume>,
    /// Free volumes that an earlier plan of this round has taken.
    pub promised: BTreeSet<Uid>,
}

impl Storage {
    /// Of several, the newest.
    pub fn default_class(&self) -> Option<&Class> {
        let defaults = self.classes.iter().filter(|class| class.is_default());
        defaults.min_by_key(|class| std::cmp::Reverse(class.metadata.creation_timestamp))
    }
}

/// Keeps a finalizer on an object until it is both deleted and out of use.
pub fn protect(kind: &Kind, object: &Meta, finalizer: &str, is_in_use: bool) -> Option<Write> {
    match (object.is_deleting(), object.has_finalizer(finalizer)) {
        (true, true) if !is_in_use => Some(remove_finalizer(kind, object, finalizer)),
        (false, false) => Some(Write::strategic(kind, object, &json!({"metadata": {"finalizers": [finalizer]}}))),
        _ => None,
    }
}
