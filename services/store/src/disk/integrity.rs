//! Finds the damage that sled hides: it takes a broken log for one that a crash cut short, and opens an older state.
//!
//! Each batch holds a seal, with its number and a checksum of all objects. The number of the last synced batch is
//! also noted outside sled. That note needs no sync of its own: a power cut can only leave it behind the database.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use muster_model::Revision;

use super::folder::{Folder, OpenError};

pub const SEAL_KEY: &[u8] = b"seal";

/// The sum of the checksums of some objects, each with a one above it that counts the object.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Checksum(u64);

impl Checksum {
    pub fn of(json: &[u8]) -> Self {
        Self(1 << 32 | u64::from(crc32fast::hash(json)))
    }

    pub fn replace(&mut self, old: Self, new: Self) {
        self.0 = self.0.wrapping_sub(old.0).wrapping_add(new.0);
    }
}

pub struct Integrity {
    /// Of all that has been written.
    pub checksum: Checksum,
    /// A folder that an earlier release wrote to last has no checksum to compare with.
    is_sealed: bool,
    batch: u64,
    last_synced: File,
}

impl Integrity {
    /// Refuses a database that is older than its last sync. `seal` and `ceiling` are what it holds.
    pub fn open(folder: &Folder, seal: Option<&[u8]>, ceiling: Revision) -> Result<Self, OpenError> {
        let [batch, sealed_ceiling, checksum] =
            seal.map_or(Some([0; 3]), numbers).ok_or_else(|| folder.damaged("its database has a broken seal"))?;
        let (last_synced, note) = read_note(folder).map_err(|cause| folder.failed(cause))?;
        let synced = match numbers(&note) {
            Some([synced, complement]) if synced == !complement => synced,
            _ if note.is_empty() => 0,
            _ => return Err(folder.damaged("store/last-synced is unreadable")),
        };
        if batch < synced {
            return Err(folder.damaged(format!("its database has only {batch} of the {synced} commits that were made")));
        }
        let is_sealed = seal.is_some() && sealed_ceiling == ceiling;
        Ok(Self { checksum: Checksum(checksum), is_sealed, batch, last_synced })
    }

    /// Compares the seal with the objects that were read.
    pub fn verify(&mut self, folder: &Folder, found: Checksum) -> Result<(), OpenError> {
        if self.is_sealed && found != self.checksum {
            return Err(folder.damaged("the objects in its database are not those that were written"));
        }
        self.checksum = found;
        Ok(())
    }

    /// The number and the seal of the next batch, once `checksum` has its changes.
    pub fn seal(&mut self, ceiling: Revision) -> (u64, Vec<u8>) {
        self.batch += 1;
        (self.batch, [self.batch, ceiling, self.checksum.0].map(u64::to_be_bytes).concat())
    }

    /// Every sealed batch is now durable.
    pub fn note_sync(&self) -> io::Result<()> {
        self.last_synced.write_all_at([self.batch, !self.batch].map(u64::to_be_bytes).as_flattened(), 0)
    }
}

/// Makes sure that the note has its place on the disk, so that a later write can neither fail nor tear.
fn read_note(folder: &Folder) -> io::Result<(File, Vec<u8>)> {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(folder.last_synced())?;
    let mut note = Vec::new();
    if file.read_to_end(&mut note)? == 0 {
        file.write_all_at([0, u64::MAX].map(u64::to_be_bytes).as_flattened(), 0)?;
        file.sync_data()?;
    }
    Ok((file, note))
}

/// The number of the batch that has this seal. Zero comes before the first.
pub fn batch_of(seal: Option<&[u8]>) -> u64 {
    seal.and_then(numbers).map_or(0, |[batch, _, _]| batch)
}

fn numbers<const N: usize>(bytes: &[u8]) -> Option<[u64; N]> {
    let (words, []) = bytes.as_chunks() else { return None };
    Some(<[[u8; 8]; N]>::try_from(words).ok()?.map(u64::from_be_bytes))
}

/// Reads from sled, which meets some damage with an error of I/O and some with a panic.
pub fn read<T>(folder: &Folder, read: impl FnOnce() -> sled::Result<T>) -> Result<T, OpenError> {
    use io::ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
    match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(cause)))
            if !matches!(cause.kind(), InvalidData | InvalidInput | NotFound | UnexpectedEof) =>
        {
            Err(folder.failed(cause))
        }
        Ok(Err(error)) => Err(folder.damaged(format!("sled cannot read its database: {error}"))),
        Err(_) => Err(folder.damaged("sled cannot read its database")),
    }
}
