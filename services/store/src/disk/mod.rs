//! Format 1: sled, behind a [`journal`]. It is only written while the store runs: reads come from memory.
//!
//! | Key | Value |
//! | --- | --- |
//! | `revision` | A revision that none so far exceeds, as 8 bytes, big-endian |
//! | `seal` | The batch's number, that revision and a checksum of all objects, likewise; see [`integrity`] |
//! | `/TABLE/NAMESPACE/NAME`, a zero byte, a chunk number as 2 bytes, big-endian | Up to 4 KiB of the object's JSON |

mod database;
mod folder;
mod integrity;
mod journal;
mod restore;
mod scan;
mod worker;

use std::{collections::BTreeMap, io, path::Path, sync::Arc};

use bytes::Bytes;
use database::Database;
use folder::Folder;
pub use folder::{FORMAT_VERSION, OpenError};
use integrity::{Checksum, Integrity, SEAL_KEY};
use muster_model::{Name, Revision};
pub use restore::restore;

use crate::object::{Change, Key, Object};

const REVISION_KEY: &[u8] = b"revision";
/// Larger values go to blob files, which sled never syncs.
const CHUNK_BYTES: usize = 4096;
/// The bytes of a key that follow the object's name.
const CHUNK_SUFFIX: usize = 3;
/// Events take revisions without touching the disk, so the disk holds a revision this far ahead.
const REVISIONS_RESERVED: Revision = 100_000;

pub struct Disk {
    database: Database,
    ceiling: Revision,
    /// What must be in the next sync.
    urgent: Unwritten,
    /// Events, which are written when the store is idle.
    deferred: Unwritten,
    integrity: Integrity,
    folder: Folder,
}

/// For each object, how many chunks the disk has of it and their checksum, and its newest state.
type Unwritten = BTreeMap<(Name, Key), (usize, Checksum, Option<Arc<Object>>)>;

fn chunk_count(object: Option<&Object>) -> usize {
    object.map_or(0, |object| object.json.len().div_ceil(CHUNK_BYTES))
}

fn checksum(object: Option<&Object>) -> Checksum {
    object.map_or_else(Checksum::default, |object| Checksum::of(&object.json))
}

impl Disk {
    pub fn open(data_dir: &Path) -> Result<Self, OpenError> {
        let folder = Folder::claim(data_dir)?;
        let database = Database::open(&folder)?;
        let tree = database.tree();
        let (stored, seal) = integrity::read(&folder, || Ok((tree.get(REVISION_KEY)?, tree.get(SEAL_KEY)?)))?;
        let ceiling = match stored.and_then(|bytes| bytes.as_ref().try_into().ok()) {
            Some(bytes) => Revision::from_be_bytes(bytes),
            None if folder.is_marked => return Err(folder.damaged("its database has lost its contents")),
            None => 0,
        };
        let integrity = Integrity::open(&folder, seal.as_deref(), ceiling)?;
        Ok(Self { database, ceiling, urgent: Unwritten::new(), deferred: Unwritten::new(), integrity, folder })
    }

    /// A revision that no earlier run went past.
    pub fn revision(&self) -> Revision {
        self.ceiling
    }

    /// Gives each object's table and well-formed text. If it fails, what it gave must not be used.
    pub fn load(&mut self, each: impl FnMut(&str, Bytes) -> serde_json::Result<()>) -> Result<(), OpenError> {
        let found = scan::all_objects(self.database.tree(), &self.folder, each)?;
        self.integrity.verify(&self.folder, found)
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
    }

    /// Makes durable all that is staged but Events, and that no revision up to this one is ever used again.
    pub fn sync(&mut self, revision: Revision) -> io::Result<()> {
        let ceiling = (revision > self.ceiling).then_some(revision + REVISIONS_RESERVED);
        if self.urgent.is_empty() && ceiling.is_none() {
            return Ok(());
        }
        let urgent = std::mem::take(&mut self.urgent);
        self.write(urgent, ceiling)
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Writes some Events, few enough not to hold up a write that comes meanwhile.
    pub fn write_some_deferred(&mut self) -> io::Result<()> {
        let some = std::iter::from_fn(|| self.deferred.pop_first()).take(128).collect();
        self.write(some, None)
    }

    /// Writes everything, with the exact revision, so that watches can go on after the next start.
    pub fn close(mut self, revision: Revision) -> io::Result<()> {
        let mut all = std::mem::take(&mut self.deferred);
        all.append(&mut self.urgent);
        self.write(all, Some(revision))?;
        self.database.settle()
    }

    fn write(&mut self, unwritten: Unwritten, ceiling: Option<Revision>) -> io::Result<()> {
        let mut edits = Vec::with_capacity(unwritten.len() + 2);
        for ((table, key), (stale_chunks, stale_checksum, object)) in unwritten {
            self.integrity.checksum.replace(stale_checksum, checksum(object.as_deref()));
            let key_of = |chunk: usize| {
                [b"/", table.as_bytes(), b"/", key.as_bytes(), b"\0", &(chunk as u16).to_be_bytes()].concat()
            };
            let texts = object.iter().map(|object| &object.json);
            let chunks = texts.flat_map(|json| json.chunks(CHUNK_BYTES).map(|chunk| json.slice_ref(chunk)));
            edits.extend(chunks.enumerate().map(|(number, chunk)| (key_of(number), Some(chunk))));
            edits.extend((chunk_count(object.as_deref())..stale_chunks).map(|number| (key_of(number), None)));
        }
        if let Some(ceiling) = ceiling {
            edits.push((REVISION_KEY.into(), Some(Bytes::copy_from_slice(&ceiling.to_be_bytes()))));
            self.ceiling = ceiling;
        }
        let (number, seal) = self.integrity.seal(self.ceiling);
        edits.push((SEAL_KEY.into(), Some(seal.into())));
        self.database.write(number, edits)?;
        if !self.folder.is_marked {
            self.database.settle()?;
            self.folder.mark()?;
        }
        self.integrity.note_sync()
    }
}
