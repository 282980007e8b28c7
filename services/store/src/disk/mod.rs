//! Format 2: a [`checkpoint`] in sled, and a [`journal`] of the batches since. The folder is read only at the start,
//! and after that reads come from memory.
//!
//! A commit waits for one write to the journal and one sync. Whatever a start would need is never written over or
//! removed until its replacement is durable, so a power cut at any moment leaves a folder that opens whole.

mod checkpoint;
mod folder;
mod integrity;
mod journal;
mod keys;
mod recovery;
mod restore;
mod scan;
mod worker;

use std::{
    collections::BTreeMap,
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use checkpoint::Checkpoint;
use folder::Folder;
pub use folder::{FORMAT_VERSION, OpenError};
use integrity::{Checksum, LastSynced, Seal};
use journal::Journal;
use keys::{CHUNK_BYTES, SEAL_KEY};
use muster_apiserver::{
    object::{Change, Key, Object},
    objects::Objects,
    text::Text,
};
use muster_model::{Name, Revision};
use recovery::Recovered;
pub use restore::restore;
use worker::Worker;

/// Events take revisions without touching the disk, so the disk holds a revision this far ahead.
const REVISIONS_RESERVED: Revision = 100_000;
/// The longest that an Event waits to be written. Those of this long share one sync.
const EVENT_DELAY: Duration = Duration::from_secs(1);
/// A checkpoint is due when the journal's file is as large as the objects, so that its cost for each write does not
/// grow with the cluster. A small cluster waits for this much.
const MIN_TURN_BYTES: u64 = 8 << 20;
/// An object costs more in a checkpoint than in the journal, so a larger cluster waits longer still. The wait is bounded,
/// because a start must read the journal.
const MAX_EXTRA_TURN_BYTES: u64 = 128 << 20;
/// Commits wait for a checkpoint that is still being written when the journal is this far past the time for the next.
const MAX_OVERDUE_BYTES: u64 = 64 << 20;

pub struct Disk {
    journal: Journal,
    /// The seal of the last batch.
    seal: Seal,
    last_synced: LastSynced,
    /// What must be in the next sync.
    urgent: Unwritten,
    /// Events, which nobody waits for.
    deferred: Unwritten,
    /// When the oldest of `deferred` has waited long enough.
    deferred_until: Option<Instant>,
    checkpoints: Worker<Checkpoint>,
    /// The batch of the last checkpoint that was begun.
    checkpointed: u64,
    /// What [`Disk::load`] has yet to read.
    unread: Option<Recovered>,
    /// It is dropped last, so that the folder is held until the checkpoint's thread has ended.
    folder: Folder,
}

/// For each object, how many chunks the disk has of it and their checksum, and its newest state.
type Unwritten = BTreeMap<(Name, Key), (usize, Checksum, Option<Arc<Object>>)>;

/// The size of the journal's file at which a checkpoint is due: 8 MiB for objects of up to 8 MiB, 44 MiB for 20 MiB of them,
/// and 628 MiB for 500 MiB.
fn turn_bytes(weight: u64) -> u64 {
    let extra = 2 * weight.saturating_sub(MIN_TURN_BYTES);
    MIN_TURN_BYTES.max(weight) + extra.min(MAX_EXTRA_TURN_BYTES)
}

fn chunk_count(object: Option<&Object>) -> usize {
    object.map_or(0, |object| object.json.len().div_ceil(CHUNK_BYTES))
}

fn checksum(object: Option<&Object>) -> Checksum {
    object.map_or_else(Checksum::default, |object| Checksum::of(&object.json.bytes()))
}

impl Disk {
    /// Call [`Disk::load`] before any write.
    pub fn open(data_dir: &Path) -> Result<Self, OpenError> {
        let folder = Folder::claim(data_dir)?;
        let failed = |cause| folder.failed(cause);
        let (recovered, journal) = Recovered::open(&folder)?;
        let last_synced = LastSynced::open(&folder, recovered.seal.batch)?;
        let store = folder.store();
        // The journal's files may be new. In a new folder, `mark` makes their names durable.
        if folder.is_marked() {
            folder::sync(&store).map_err(failed)?;
        }
        let write_checkpoint = move |checkpoint| folder::replace_checkpoint(&store, checkpoint);
        Ok(Self {
            journal,
            seal: recovered.seal,
            last_synced,
            urgent: Unwritten::new(),
            deferred: Unwritten::new(),
            deferred_until: None,
            checkpoints: Worker::spawn("store-checkpoint", write_checkpoint).map_err(failed)?,
            checkpointed: recovered.checkpointed,
            unread: Some(recovered),
            folder,
        })
    }

    /// A revision that no earlier run went past.
    pub fn revision(&self) -> Revision {
        self.seal.ceiling
    }

    /// Gives each object's table and well-formed text, once. If it fails, what it gave must not be used.
    pub fn load(&mut self, mut each: impl FnMut(&str, Bytes) -> serde_json::Result<()>) -> Result<(), OpenError> {
        let Some(recovered) = self.unread.take() else { return Ok(()) };
        let mut migrating = self.folder.has_format_1().then(Vec::new);
        scan::all_objects(recovered, &self.folder, |path, json| {
            let (table, key) = keys::split_path(path);
            if let Some(objects) = &mut migrating {
                objects.push((table.into(), key.into(), json.clone().into()));
            }
            each(table, json)
        })?;
        let mut outcome = self.folder.remove_leftovers();
        if let Some(objects) = migrating {
            outcome = outcome.and_then(|()| self.migrate(objects));
        }
        outcome.map_err(|cause| self.folder.failed(cause))
    }

    /// Replaces the database of format 1 with a checkpoint. Until `format` is written, the folder is whole in format 1.
    fn migrate(&mut self, objects: Vec<(Name, Key, Text)>) -> io::Result<()> {
        // A first start that was interrupted before its first commit left nothing to keep.
        if self.seal.batch == 0 {
            return self.folder.remove_format_1_database();
        }
        folder::replace_checkpoint(&self.folder.store(), Checkpoint { seal: self.seal, objects })?;
        self.checkpointed = self.seal.batch;
        self.folder.mark()?;
        self.folder.remove_format_1_database()
    }

    pub fn stage(&mut self, changes: &[Change]) {
        for change in changes {
            let unwritten = if change.table == "events" { &mut self.deferred } else { &mut self.urgent };
            let place = (change.table.clone(), change.key.clone());
            let old = change.old.as_deref();
            let entry = unwritten.entry(place.clone()).or_insert_with(|| (chunk_count(old), checksum(old), None));
            entry.2.clone_from(&change.new);
            if matches!(entry, (0, _, None)) {
                unwritten.remove(&place);
            }
        }
        if !self.deferred.is_empty() {
            self.deferred_until.get_or_insert_with(|| Instant::now() + EVENT_DELAY);
        }
    }

    /// Makes durable all that is staged but Events, and that no revision up to this one is ever used again.
    pub fn sync(&mut self, revision: Revision) -> io::Result<()> {
        if revision > self.seal.ceiling {
            self.seal.ceiling = revision + REVISIONS_RESERVED;
        } else if self.urgent.is_empty() {
            return Ok(());
        }
        let urgent = std::mem::take(&mut self.urgent);
        self.write(urgent)
    }

    pub fn deferred_until(&self) -> Option<Instant> {
        self.deferred_until
    }

    pub fn write_deferred(&mut self) -> io::Result<()> {
        self.deferred_until = None;
        let deferred = std::mem::take(&mut self.deferred);
        if deferred.is_empty() { Ok(()) } else { self.write(deferred) }
    }

    /// `objects` is the state after the last sync, with the Events that are deferred.
    pub fn checkpoint_if_due(&mut self, objects: &Objects) -> io::Result<()> {
        let turn_bytes = turn_bytes(objects.weight() as u64);
        if self.journal.written() >= turn_bytes + MAX_OVERDUE_BYTES {
            self.checkpoints.finish()?;
        }
        if !self.checkpoints.is_idle()? || self.journal.written() < turn_bytes {
            return Ok(());
        }
        self.write_deferred()?;
        // After a crash amid a checkpoint both files are needed, and the turn has to wait for the next one.
        if self.journal.can_turn(self.checkpointed) {
            self.journal.turn(self.seal.batch + 1, turn_bytes + turn_bytes / 4)?;
        }
        self.begin_checkpoint(objects)
    }

    /// Writes everything, with the exact revision, so that watches can go on after the next start.
    pub fn close(mut self, objects: &Objects, revision: Revision) -> io::Result<()> {
        let mut all = std::mem::take(&mut self.deferred);
        all.append(&mut self.urgent);
        self.seal.ceiling = revision;
        self.write(all)?;
        // A large cluster keeps its journal, because a checkpoint would hold up the stop.
        if objects.weight() as u64 > MIN_TURN_BYTES {
            return self.checkpoints.finish();
        }
        self.begin_checkpoint(objects)?;
        self.checkpoints.finish()?;
        // Each turn empties one of the two files.
        self.journal.turn(self.seal.batch + 1, 0)?;
        self.journal.turn(self.seal.batch + 1, 0)
    }

    /// The journal must have all of `objects`.
    fn begin_checkpoint(&mut self, objects: &Objects) -> io::Result<()> {
        if self.checkpointed == self.seal.batch {
            return Ok(());
        }
        self.checkpointed = self.seal.batch;
        let objects = objects.all().map(|(table, object)| (table.clone(), object.key.clone(), object.json.clone()));
        self.checkpoints.start(Checkpoint { seal: self.seal, objects: objects.collect() })
    }

    /// Returns once the batch is durable.
    fn write(&mut self, unwritten: Unwritten) -> io::Result<()> {
        let mut edits = Vec::with_capacity(unwritten.len() + 1);
        for ((table, key), (stale_chunks, stale_checksum, object)) in unwritten {
            let text = object.as_ref().map(|object| object.json.bytes());
            self.seal.checksum.replace(stale_checksum, text.as_deref().map(Checksum::of).unwrap_or_default());
            let path = keys::path(&table, &key);
            let chunks = text.iter().flat_map(|json| json.chunks(CHUNK_BYTES).map(|chunk| json.slice_ref(chunk)));
            edits.extend(chunks.enumerate().map(|(number, chunk)| (keys::chunk_key(&path, number), Some(chunk))));
            let removed = chunk_count(object.as_deref())..stale_chunks;
            edits.extend(removed.map(|number| (keys::chunk_key(&path, number), None)));
        }
        self.seal.batch += 1;
        edits.push((SEAL_KEY.into(), Some(self.seal.encode().into())));
        self.journal.append(self.seal.batch, &edits)?;
        if !self.folder.is_marked() {
            self.folder.mark()?;
        }
        self.last_synced.note(self.seal.batch)
    }
}
