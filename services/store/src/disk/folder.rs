//! The store's folder: who holds it, which format it is in, and which of its checkpoints counts.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use super::checkpoint::Checkpoint;

/// Raise it with any change that an older release would misread, and add a migration.
pub const FORMAT_VERSION: u32 = 2;
/// What stands in place of the version while the folder holds no whole cluster.
pub const RESTORING: &str = "restoring";
/// The sled database that is open: a checkpoint that is being written, or the copy of one that a start reads.
pub const DRAFT: &str = "draft";
/// A checkpoint is named by this and the number of its last batch.
const CHECKPOINT_PREFIX: &str = "checkpoint-";
/// Format 1 had one sled database, which it wrote in place.
const FORMAT_1_DATABASE: &str = "sled";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the data folder {} is in use by another Muster; stop that one, or choose another --data-dir", .0.display())]
    InUse(PathBuf),
    #[error(
        "the data folder {} has format {found}, and this Muster reads up to {FORMAT_VERSION}; use a newer Muster",
        folder.display()
    )]
    Newer { folder: PathBuf, found: u32 },
    #[error("the data folder {} is damaged: {why}", folder.display())]
    Damaged { folder: PathBuf, why: String },
    #[error("cannot use the data folder {}: {cause}", folder.display())]
    Io { folder: PathBuf, cause: io::Error },
    #[error("a restore into the data folder {} was interrupted; run `muster snapshot restore` again", .0.display())]
    HalfRestored(PathBuf),
    #[error(transparent)]
    Etcd(#[from] crate::EtcdError),
}

pub struct Folder {
    data_dir: PathBuf,
    /// `None` until a store has made its first commit here.
    format: Option<u32>,
    _lock: File,
}

impl Folder {
    pub fn claim(data_dir: &Path) -> Result<Self, OpenError> {
        let folder = || data_dir.to_owned();
        let failed = |cause| OpenError::Io { folder: folder(), cause };
        let lock = lock(data_dir)?;
        let path = data_dir.join("store");
        let format = match fs::read(path.join("format")) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(failed(error)),
            Ok(text) if text.trim_ascii() == RESTORING.as_bytes() => return Err(OpenError::HalfRestored(folder())),
            Ok(text) => match String::from_utf8_lossy(&text).trim().parse() {
                Ok(found @ 1..=FORMAT_VERSION) => Some(found),
                Ok(found) if found > FORMAT_VERSION => return Err(OpenError::Newer { folder: folder(), found }),
                _ => return Err(OpenError::Damaged { folder: folder(), why: "store/format holds no version".into() }),
            },
        };
        Ok(Self { data_dir: folder(), format, _lock: lock })
    }

    pub fn store(&self) -> PathBuf {
        self.data_dir.join("store")
    }

    pub fn draft(&self) -> PathBuf {
        self.store().join(DRAFT)
    }

    pub fn is_marked(&self) -> bool {
        self.format.is_some()
    }

    pub fn has_format_1(&self) -> bool {
        match self.format {
            Some(format) => format == 1,
            None => self.store().join(FORMAT_1_DATABASE).exists(),
        }
    }

    /// The database that the journal goes on from.
    pub fn checkpoint(&self) -> io::Result<Option<PathBuf>> {
        if self.has_format_1() {
            let database = self.store().join(FORMAT_1_DATABASE);
            return Ok(database.try_exists()?.then_some(database));
        }
        Ok(checkpoints(&self.store())?.pop())
    }

    /// Removes every database but [`Self::checkpoint`]. Call it only once that one has proved whole.
    pub fn remove_leftovers(&self) -> io::Result<()> {
        let store = self.store();
        let kept = self.checkpoint()?;
        let mut leftovers = checkpoints(&store)?;
        leftovers.push(store.join(FORMAT_1_DATABASE));
        leftovers.retain(|path| Some(path) != kept.as_ref() && path.exists());
        // The store that named the checkpoint may have been killed before it made that name durable.
        if !leftovers.is_empty() {
            sync(&store)?;
        }
        leftovers.iter().try_for_each(|path| remove(path))?;
        remove(&self.draft())
    }

    pub fn remove_format_1_database(&self) -> io::Result<()> {
        remove(&self.store().join(FORMAT_1_DATABASE))
    }

    /// Records the present format, once the folder holds a cluster in it.
    pub fn mark(&mut self) -> io::Result<()> {
        write_format(&self.data_dir, FORMAT_VERSION)?;
        self.format = Some(FORMAT_VERSION);
        Ok(())
    }

    pub fn damaged(&self, why: impl ToString) -> OpenError {
        OpenError::Damaged { folder: self.data_dir.clone(), why: why.to_string() }
    }

    pub fn failed(&self, cause: io::Error) -> OpenError {
        OpenError::Io { folder: self.data_dir.clone(), cause }
    }
}

/// Makes `store/` if need be, and holds it until the file is closed.
pub fn lock(data_dir: &Path) -> Result<File, OpenError> {
    let failed = |cause| OpenError::Io { folder: data_dir.to_owned(), cause };
    let path = data_dir.join("store");
    fs::create_dir_all(data_dir).map_err(failed)?;
    // It holds Secrets.
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(failed)?;
    let lock = File::create(path.join("lock")).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(OpenError::InUse(data_dir.to_owned())),
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}

/// Replaces `store/format` in one durable step, which no earlier change to the names in `store/` can come after.
pub fn write_format(data_dir: &Path, format: impl std::fmt::Display) -> io::Result<()> {
    let store = data_dir.join("store");
    let mut draft = File::create(store.join("format.new"))?;
    writeln!(draft, "{format}")?;
    draft.sync_all()?;
    sync(&store)?;
    fs::rename(store.join("format.new"), store.join("format"))?;
    sync(&store)?;
    sync(data_dir)?;
    // The data folder may be new too. A parent that this user cannot read was not made for it.
    match sync(&data_dir.join("..")) {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => Ok(()),
        outcome => outcome,
    }
}

/// Writes a checkpoint beside the last one, which goes only when the new one is durable under its own name.
pub fn replace_checkpoint(store: &Path, checkpoint: Checkpoint) -> io::Result<()> {
    let replaced = checkpoints(store)?;
    let batch = checkpoint.seal.batch;
    checkpoint.write(&store.join(DRAFT))?;
    name_draft(store, batch)?;
    replaced.iter().try_for_each(|path| remove(path))
}

/// Makes the draft, which must be durable, the checkpoint of this batch.
pub fn name_draft(store: &Path, batch: u64) -> io::Result<()> {
    fs::rename(store.join(DRAFT), store.join(format!("{CHECKPOINT_PREFIX}{batch}")))?;
    sync(store)
}

/// The oldest comes first.
fn checkpoints(store: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(store)? {
        let name = entry?.file_name();
        if let Some(batch) = name.to_str().and_then(|name| name.strip_prefix(CHECKPOINT_PREFIX)?.parse::<u64>().ok()) {
            found.insert(batch, store.join(name));
        }
    }
    Ok(found.into_values().collect())
}

/// Makes the names in a folder durable.
pub fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
