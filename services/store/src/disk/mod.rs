//! Format 1, in sled. It is only written while the store runs: reads come from memory.
//!
//! | Key | Value |
//! | --- | --- |
//! | `revision` | A revision that none so far exceeds, as 8 bytes, big-endian |
//! | `seal` | The batch's number, that revision and a checksum of all objects, likewise; see [`integrity`] |
//! | `/TABLE/NAMESPACE/NAME`, a zero byte, a chunk number as 2 bytes, big-endian | Up to 4 KiB of the object's JSON |

mod folder;
mod integrity;

use std::{collections::BTreeMap, fs::File, io, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use folder::Folder;
pub use folder::{FORMAT_VERSION, OpenError};
use integrity::{Checksum, Integrity, SEAL_KEY};
use muster_model::{Name, Revision};

use crate::object::{Change, Key, Object};

const REVISION_KEY: &[u8] = b"revision";
/// Larger values go to blob files, which sled never syncs.
const CHUNK_BYTES: usize = 4096;
/// The bytes of a key that follow the object's name.
const CHUNK_SUFFIX: usize = 3;
/// Events take revisions without touching the disk, so the disk holds a revision this far ahead.
const REVISIONS_RESERVED: Revision = 100_000;
const CACHE_BYTES: u64 = 16 << 20;

pub struct Disk {
    database: sled::Db,
    file: File,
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
        let database = integrity::read(&folder, || open_sled(&folder.database()))?;
        let (stored, seal) = integrity::read(&folder, || Ok((database.get(REVISION_KEY)?, database.get(SEAL_KEY)?)))?;
        let ceiling = match stored.and_then(|bytes| bytes.as_ref().try_into().ok()) {
            Some(bytes) => Revision::from_be_bytes(bytes),
            None if folder.is_marked => return Err(folder.damaged("its database has lost its contents")),
            None => 0,
        };
        let integrity = Integrity::open(&folder, seal.as_deref(), ceiling)?;
        let file = File::open(folder.database().join("db")).map_err(|cause| folder.failed(cause))?;
        Ok(Self { database, file, ceiling, urgent: Unwritten::new(), deferred: Unwritten::new(), integrity, folder })
    }

    /// A revision that no earlier run went past.
    pub fn revision(&self) -> Revision {
        self.ceiling
    }

    /// Gives each object's table and text. If it fails, what it gave must not be used.
    pub fn load(&mut self, mut each: impl FnMut(&str, Bytes) -> serde_json::Result<()>) -> Result<(), OpenError> {
        let mut found = Checksum::default();
        let mut deliver = |path: &[u8], json: &[u8]| {
            found.replace(Checksum::default(), Checksum::of(json));
            let path = String::from_utf8_lossy(path);
            let table = path.split('/').nth(1).unwrap_or_default();
            each(table, Bytes::copy_from_slice(json)).map_err(|error| self.folder.damaged(format!("{path:?}: {error}")))
        };
        let (mut path, mut json) = (Vec::new(), Vec::new());
        let mut entries = self.database.scan_prefix("/");
        while let Some((key, chunk)) = integrity::read(&self.folder, || entries.next().transpose())? {
            let owner = &key[..key.len().saturating_sub(CHUNK_SUFFIX)];
            if owner != path {
                if !json.is_empty() {
                    deliver(&path, &json)?;
                }
                json.clear();
                owner.clone_into(&mut path);
            }
            json.extend_from_slice(&chunk);
        }
        if !json.is_empty() {
            deliver(&path, &json)?;
        }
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
        self.write(urgent, ceiling)?;
        self.flush()
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Hands some Events to sled, few enough not to hold up a write that comes meanwhile.
    pub fn write_some_deferred(&mut self) -> io::Result<()> {
        let some = std::iter::from_fn(|| self.deferred.pop_first()).take(128).collect();
        self.write(some, None)
    }

    /// Writes everything, with the exact revision, so that watches can go on after the next start.
    pub fn close(mut self, revision: Revision) -> io::Result<()> {
        let mut all = std::mem::take(&mut self.deferred);
        all.append(&mut self.urgent);
        self.write(all, Some(revision))?;
        self.flush()
    }

    pub fn failed(&self, cause: io::Error) -> OpenError {
        self.folder.failed(cause)
    }

    fn write(&mut self, unwritten: Unwritten, ceiling: Option<Revision>) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        for ((table, key), (stale_chunks, stale_checksum, object)) in unwritten {
            self.integrity.checksum.replace(stale_checksum, checksum(object.as_deref()));
            let key_of = |chunk: usize| {
                [b"/", table.as_bytes(), b"/", key.as_bytes(), b"\0", &(chunk as u16).to_be_bytes()].concat()
            };
            let chunks = object.iter().flat_map(|object| object.json.chunks(CHUNK_BYTES));
            chunks.enumerate().for_each(|(number, chunk)| batch.insert(key_of(number), chunk));
            (chunk_count(object.as_deref())..stale_chunks).for_each(|number| batch.remove(key_of(number)));
        }
        if let Some(ceiling) = ceiling {
            batch.insert(REVISION_KEY, &ceiling.to_be_bytes());
            self.ceiling = ceiling;
        }
        batch.insert(SEAL_KEY, self.integrity.seal(self.ceiling));
        Ok(self.database.apply_batch(batch)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        // sled's own flush only starts the write-back; it takes `sync_data` to survive a power cut.
        self.database.flush()?;
        self.file.sync_data()?;
        self.integrity.note_sync()?;
        if self.folder.is_marked { Ok(()) } else { self.folder.mark() }
    }
}

fn open_sled(path: &Path) -> sled::Result<sled::Db> {
    let open = || sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open();
    // The folder is ours, so a lock on the file is that of a sled just closed, whose threads are still ending.
    for _ in 0..500 {
        match open() {
            Err(sled::Error::Io(error)) if error.to_string().contains("could not acquire lock") => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
    open()
}
