//! Finds damage that could pass for a crash: a broken journal or database looks like one that was cut short.
//!
//! Each batch holds a seal, with its number and a checksum of all objects. The number of the last synced batch is
//! also noted in a file of its own. That note needs no sync: a power cut can only leave it behind the journal.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use muster_model::Revision;

use super::folder::{Folder, OpenError};

/// The sum of the checksums of some objects, each with a one above it that counts the object.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Checksum(u64);

impl Checksum {
    pub fn of(json: &[u8]) -> Self {
        Self(1 << 32 | u64::from(crc32fast::hash(json)))
    }

    pub fn add(&mut self, json: &[u8]) {
        self.replace(Self::default(), Self::of(json));
    }

    pub fn replace(&mut self, old: Self, new: Self) {
        self.0 = self.0.wrapping_sub(old.0).wrapping_add(new.0);
    }
}

/// What the folder holds after one batch. It is stored as three numbers of 8 bytes each, big-endian.
#[derive(Clone, Copy, Default)]
pub struct Seal {
    /// The batch's number. Zero comes before the first.
    pub batch: u64,
    /// A revision that none so far exceeds.
    pub ceiling: Revision,
    /// The checksum of all objects.
    pub checksum: Checksum,
}

impl Seal {
    pub fn encode(self) -> Vec<u8> {
        [self.batch, self.ceiling, self.checksum.0].map(u64::to_be_bytes).concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let [batch, ceiling, checksum] = numbers(bytes)?;
        Some(Self { batch, ceiling, checksum: Checksum(checksum) })
    }
}

/// The note of the last synced batch: its number, and that number's complement.
pub struct LastSynced(File);

impl LastSynced {
    /// Refuses a folder that once had more batches than were `found` in it.
    pub fn open(folder: &Folder, found: u64) -> Result<Self, OpenError> {
        let (last_synced, note) = Self::read(folder).map_err(|cause| folder.failed(cause))?;
        match numbers(&note) {
            Some([synced, complement]) if synced == !complement && synced <= found => Ok(last_synced),
            Some([synced, complement]) if synced == !complement => {
                Err(folder.damaged(format!("it has only {found} of the {synced} commits that were made")))
            }
            _ => Err(folder.damaged("store/last-synced is unreadable")),
        }
    }

    /// Makes sure that the note has its place on the disk, so that a later write can neither fail nor tear.
    fn read(folder: &Folder) -> io::Result<(Self, Vec<u8>)> {
        let path = folder.store().join("last-synced");
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut note = Vec::new();
        file.read_to_end(&mut note)?;
        // A power cut before the first sync leaves the file empty, or on some file systems full of zeros.
        if note.iter().all(|&byte| byte == 0) {
            note = encode_note(0).to_vec();
            file.write_all_at(&note, 0)?;
            file.sync_data()?;
        }
        Ok((Self(file), note))
    }

    pub fn note(&self, batch: u64) -> io::Result<()> {
        self.0.write_all_at(&encode_note(batch), 0)
    }
}

fn encode_note(batch: u64) -> [u8; 16] {
    (u128::from(batch) << 64 | u128::from(!batch)).to_be_bytes()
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
