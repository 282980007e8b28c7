//! sled behind the journal. A commit waits for one write and one sync, and sled later gets only each key's last value.

use std::{collections::BTreeMap, fs::File, io, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;

use super::{
    folder::{Folder, OpenError},
    integrity::{self, SEAL_KEY},
    journal::{Edit, Journal},
    worker::Worker,
};

/// Keys are written in order and read only at the start, so a larger cache saves little.
const CACHE_BYTES: u64 = 4 << 20;
/// sled takes a journal file's batches when it has this much.
const TURN_BYTES: u64 = 4 << 20;
/// At this much, commits wait for sled to finish with the other file.
const MAX_TURN_BYTES: u64 = 64 << 20;

type Edits = BTreeMap<Vec<u8>, Option<Bytes>>;

pub struct Database {
    sled: Arc<Sled>,
    journal: Journal,
    /// What the journal's current file holds.
    journalled: Edits,
    /// Gives sled what the other file holds. Whatever it fails to give is still in the journal.
    checkpoints: Worker<Edits>,
}

struct Sled {
    tree: sled::Db,
    file: File,
}

impl Database {
    /// sled is brought up to date with the journal.
    pub fn open(folder: &Folder) -> Result<Self, OpenError> {
        let failed = |cause| folder.failed(cause);
        let tree = integrity::read(folder, || open_sled(&folder.database()))?;
        let last = integrity::batch_of(integrity::read(folder, || tree.get(SEAL_KEY))?.as_deref());
        let (journal, batches) = Journal::open(&folder.store(), last).map_err(failed)?;
        if folder.is_marked {
            folder.sync().map_err(failed)?;
        }
        let sled = Sled { tree, file: File::open(folder.database().join("db")).map_err(failed)? };
        let mut missed = Edits::new();
        missed.extend(batches.into_iter().flatten());
        integrity::read(folder, || sled.take(missed))?;
        let sled = Arc::new(sled);
        let taker = sled.clone();
        let checkpoints = Worker::spawn("store-checkpoint", move |edits| Ok(taker.take(edits)?)).map_err(failed)?;
        Ok(Self { sled, journal, journalled: Edits::new(), checkpoints })
    }

    /// For reading, before the first write.
    pub fn tree(&self) -> &sled::Tree {
        &self.sled.tree
    }

    /// Returns once the batch is durable. One of the edits must be the seal with this number.
    pub fn write(&mut self, number: u64, edits: Vec<Edit>) -> io::Result<()> {
        if self.journal.written() >= MAX_TURN_BYTES {
            self.checkpoints.finish()?;
        }
        if self.checkpoints.is_idle()? && self.journal.written() >= TURN_BYTES {
            self.journal.turn(2 * TURN_BYTES)?;
            self.checkpoints.start(std::mem::take(&mut self.journalled))?;
        }
        self.journal.append(number, &edits)?;
        self.journalled.extend(edits);
        Ok(())
    }

    /// Puts everything into sled, and empties the journal.
    pub fn settle(&mut self) -> io::Result<()> {
        self.checkpoints.finish()?;
        self.sled.take(std::mem::take(&mut self.journalled))?;
        self.journal.turn(0).and_then(|()| self.journal.turn(0))
    }
}

impl Sled {
    /// This need not be atomic: until the seal is in, a start takes the same edits from the journal again.
    fn take(&self, mut edits: Edits) -> sled::Result<()> {
        let Some(seal) = edits.remove_entry(SEAL_KEY) else { return Ok(()) };
        for (key, value) in edits.into_iter().chain([seal]) {
            match value {
                Some(value) => self.tree.insert(key, &*value)?,
                None => self.tree.remove(key)?,
            };
        }
        // sled's own flush only starts the write-back; it takes `sync_data` to survive a power cut.
        self.tree.flush()?;
        Ok(self.file.sync_data()?)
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
