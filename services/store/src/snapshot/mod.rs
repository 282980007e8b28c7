//! A whole cluster at one revision, as a file.

mod format;

use std::{path::Path, time::Duration};

use bytes::Bytes;
pub use format::{SNAPSHOT_MAGIC, SNAPSHOT_VERSION, SnapshotError};
pub(crate) use format::{encode, hex};
use muster_apiserver::{
    Commit, Writer,
    object::{Change, with_revision},
};
use muster_model::{Name, Revision, Time};

use crate::{EtcdConfig, EtcdError, OpenError, disk, etcd};

/// A store that has just been restored can be this far ahead of the clock: it reserves revisions.
const AHEAD_OF_CLOCK: Revision = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("{0} already holds a cluster; give --force to replace it")]
    Occupied(String),
    #[error("the cluster in etcd is in use by {0}; stop every store first")]
    Led(String),
    #[error("this machine's clock is {0:?} behind the snapshot's, so revisions could repeat; set the clock")]
    Clock(Duration),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Folder(#[from] OpenError),
    #[error(transparent)]
    Etcd(#[from] EtcdError),
}

/// A snapshot that has been checked.
pub struct Snapshot {
    revision: Revision,
    /// Each object's table and text, in the order in which they were last written.
    objects: Vec<(Name, Bytes)>,
}

impl Snapshot {
    pub fn parse(file: &Bytes) -> Result<Self, SnapshotError> {
        let (revision, objects) = format::decode(file)?;
        let count = objects.len();
        let changes = creations(objects.into_iter(), revision)?.changes;
        if changes.len() != count {
            return Err(SnapshotError::Damaged("it has an object twice".into()));
        }
        let objects = changes.into_iter().filter_map(|change| Some((change.table, change.new?.json.bytes())));
        Ok(Self { revision, objects: objects.collect() })
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// Gives the restored cluster's revision. This blocks.
    pub fn restore_to_folder(self, data_dir: &Path, overwrite: bool) -> Result<Revision, RestoreError> {
        let cluster = self.renumbered(Time::wall_clock())?;
        disk::restore(data_dir, &cluster, overwrite).map(|()| cluster.revision)
    }

    /// Gives the restored cluster's revision.
    pub async fn restore_to_etcd(self, config: &EtcdConfig, overwrite: bool) -> Result<Revision, RestoreError> {
        let cluster = self.renumbered(Time::wall_clock())?;
        etcd::restore(config, &cluster, overwrite).await.map(|()| cluster.revision)
    }

    /// The objects with revisions that start at the time in microseconds.
    ///
    /// How far the old cluster went on is unknown, as is where an earlier restore of this snapshot got to. But no
    /// store makes a million revisions a second, so the clock is ahead of them all. It stays under 2^53 until 2255.
    fn renumbered(self, now: Time) -> Result<Commit, RestoreError> {
        let clock = Revision::try_from(now.micros()).unwrap_or(0);
        if self.revision > clock + AHEAD_OF_CLOCK {
            return Err(RestoreError::Clock(Duration::from_micros(self.revision - clock)));
        }
        let first = clock.max(self.revision + 1);
        let end = first + self.objects.len() as Revision;
        let objects =
            self.objects.into_iter().zip(first..).map(|((table, json), new)| (table, with_revision(&json, new)));
        Ok(creations(objects, end)?)
    }
}

/// Reads objects as a store would at its start, and gives them in order of revision.
fn creations(objects: impl Iterator<Item = (Name, Bytes)>, revision: Revision) -> Result<Commit, SnapshotError> {
    let mut writer = Writer::new(&Default::default(), revision, fastrand::Rng::new());
    for (table, json) in objects {
        writer.load(&table, json).map_err(|error| SnapshotError::Damaged(format!("an object in {table}: {error}")))?;
    }
    let mut commit = writer.take_commit();
    commit.changes.extend(writer.cluster().objects.all().map(|(table, object)| {
        let revision = object.meta.revision;
        let key = object.key.clone();
        Change { revision, table: table.clone(), key, old: None, new: Some(object.clone()) }
    }));
    commit.changes.sort_by_key(|change| change.revision);
    Ok(commit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisions_start_at_the_clock_and_a_clock_that_is_behind_is_refused() {
        let now = Time::from_seconds(1_000);
        let restored = |revision| Snapshot { revision, objects: Vec::new() }.renumbered(now);
        assert_eq!(restored(7).unwrap().revision, 1_000_000_000);
        assert_eq!(restored(1_000_100_000).unwrap().revision, 1_000_100_001);
        let refusal = restored(1_060_000_000).err().unwrap().to_string();
        assert!(refusal.contains("clock is 60s behind"), "{refusal}");
    }
}
