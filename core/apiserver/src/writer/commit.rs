//! What the writer hands on to be made durable and then published.

use std::sync::Arc;

use muster_model::{Name, Revision};
use muster_proto::Delta;

use crate::{object::Change, registry::Registry};

/// Changes that reach the disk, and then the readers, all together.
pub struct Commit {
    pub changes: Vec<Change>,
    /// The positions in `changes` at which a write ends.
    pub(super) unit_ends: Vec<usize>,
    pub registry: Arc<Registry>,
    pub revision: Revision,
}

impl Commit {
    /// The tables that it changes, some perhaps more than once.
    pub fn tables(&self) -> impl Iterator<Item = Name> {
        self.changes.chunk_by(|one, next| one.table == next.table).flat_map(<[_]>::first).map(|run| run.table.clone())
    }

    /// Whether it removes an object, touches one that is being deleted, or changes the owners or finalizers of one.
    pub fn may_make_garbage(&self) -> bool {
        self.changes.iter().any(|change| match (&change.old, &change.new) {
            (Some(old), Some(new)) => new.meta.is_deleting() || !old.has_same_ownership(new),
            (None, Some(_)) => false,
            (_, None) => true,
        })
    }

    /// Each change as its table and a delta of the stored text, whether or not its kind is served.
    pub fn deltas(&self) -> impl Iterator<Item = (&str, Delta)> {
        self.changes.iter().filter_map(|change| {
            let uid = change.new.as_ref().or(change.old.as_ref())?.meta.uid.to_string();
            let json = change.new.as_ref().map(|object| object.json.bytes()).unwrap_or_default();
            Some((change.table.as_str(), Delta { source: 0, uid, revision: change.revision, json }))
        })
    }

    /// The changes of each write, with those that the store made because of it. A backend never cuts one.
    pub fn units(&self) -> impl Iterator<Item = &[Change]> {
        let ends = self.unit_ends.iter().copied().chain([self.changes.len()]);
        ends.scan(0, |start, end| self.changes.get(std::mem::replace(start, end)..end))
    }
}
