//! A checkpoint is a sled database that holds all objects as they were after one batch.
//!
//! sled reuses parts of its file before what replaces them is durable, so a power cut can ruin any database that is
//! open. Even opening one writes to it. A checkpoint is therefore written once, under a name that no start looks at,
//! and is never opened again: a start reads a copy.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use muster_apiserver::{object::Key, text::Text};
use muster_model::Name;

use super::{
    integrity::{Checksum, Seal},
    keys::{self, CHUNK_BYTES, SEAL_KEY},
};

/// Keys are written and read in order, so a larger cache saves little.
const CACHE_BYTES: u64 = 2 << 20;

pub struct Checkpoint {
    pub seal: Seal,
    /// Each object's table, key and text. They are written fastest in order of table and key.
    pub objects: Vec<(Name, Key, Text)>,
}

impl Checkpoint {
    /// Makes a new database at `path`. When this returns, the database is closed and durable.
    pub fn write(self, path: &Path) -> io::Result<()> {
        let database = open(path)?;
        // sled writes a page again each time that it splits, and keeps the old copies in its file. With the keys
        // put in first, pages split while they are still small, and the text is written only once.
        for (table, key, json) in &self.objects {
            let path = keys::path(table, key);
            for number in 0..json.len().div_ceil(CHUNK_BYTES) {
                database.insert(keys::chunk_key(&path, number), &[])?;
            }
        }
        let mut checksum = Checksum::default();
        for (table, key, json) in self.objects {
            let path = keys::path(&table, &key);
            let json = json.bytes();
            for (number, chunk) in json.chunks(CHUNK_BYTES).enumerate() {
                database.insert(keys::chunk_key(&path, number), chunk)?;
            }
            checksum.add(&json);
        }
        // A start would refuse such a checkpoint, so it must not replace the one before it.
        if checksum != self.seal.checksum {
            return Err(io::Error::other("the objects in memory are not those that the journal was given"));
        }
        database.insert(SEAL_KEY, self.seal.encode())?;
        database.flush()?;
        close(database, path)?;
        sync_tree(path)
    }
}

pub fn open(path: &Path) -> sled::Result<sled::Db> {
    sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()
}

/// Returns once sled's threads have let go of the database, which they show by releasing the lock on its file.
pub fn close(database: sled::Db, path: &Path) -> io::Result<()> {
    drop(database);
    File::open(path.join("db"))?.lock()
}

pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy_tree(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}

/// sled syncs only some of its files, and none of its folders.
fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            sync_tree(&entry?.path())?;
        }
    }
    File::open(path)?.sync_all()
}
