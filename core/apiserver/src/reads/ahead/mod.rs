//! Commits that are on their way to the disk, for controllers that share the store's process.
//!
//! Such a controller ends with the store, and all that it does is write to the same log. A crash keeps a prefix of
//! that log, so nothing that it did can outlast what it saw. Nobody else may read these.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use muster_model::{Name, Revision};
use rustc_hash::FxHashSet;

use super::Published;
use crate::{Commit, object::Change, registry::Registry};

/// In order, and with every commit that is not yet published.
#[derive(Clone, Default)]
pub struct Ahead(Vec<Arc<Unsynced>>);

struct Unsynced {
    changes: Vec<Change>,
    tables: FxHashSet<Name>,
    registry: Arc<Registry>,
    revision: Revision,
}

impl Ahead {
    pub fn push(&mut self, commit: &Commit) {
        self.0.push(Arc::new(Unsynced {
            changes: commit.changes.clone(),
            tables: commit.tables().collect(),
            registry: commit.registry.clone(),
            revision: commit.revision,
        }));
    }

    pub fn forget_up_to(&mut self, revision: Revision) {
        self.0.retain(|commit| commit.revision > revision);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What goes on from `published`. A commit that changes the kinds waits for the disk, with all that follow it.
    #[must_use]
    pub fn beyond(&self, published: &Published) -> Self {
        let later = self.0.iter().skip_while(|commit| commit.revision <= published.revision);
        Self(later.take_while(|commit| Arc::ptr_eq(&commit.registry, &published.registry)).cloned().collect())
    }

    pub(super) fn revision(&self) -> Option<Revision> {
        self.0.last().map(|commit| commit.revision)
    }

    /// A table comes once for each commit that changes it.
    pub(super) fn tables_since(&self, revision: Revision) -> impl Iterator<Item = &Name> {
        self.0.iter().filter(move |commit| commit.revision > revision).flat_map(|commit| &commit.tables)
    }

    pub(super) fn since<'a>(&'a self, table: &'a Name, revision: Revision) -> impl Iterator<Item = &'a Change> {
        let commits = self.0.iter().filter(move |commit| commit.revision > revision && commit.tables.contains(table));
        let changes = commits.flat_map(|commit| &commit.changes);
        changes.filter(move |change| change.revision > revision && change.table == *table)
    }
}
