//! The store's folder: who holds it, and which format it is in.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

/// Raise it with any change that an older release would misread, and add a migration.
pub const FORMAT_VERSION: u32 = 1;
/// What stands in place of the version while the folder holds no whole cluster.
pub const RESTORING: &str = "restoring";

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
    /// Whether a store has been completed here before.
    pub is_marked: bool,
    _lock: File,
}

impl Folder {
    pub fn claim(data_dir: &Path) -> Result<Self, OpenError> {
        let folder = || data_dir.to_owned();
        let failed = |cause| OpenError::Io { folder: folder(), cause };
        let (lock, path) = (lock(data_dir)?, data_dir.join("store"));
        let is_marked = match fs::read(path.join("format")) {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(failed(error)),
            Ok(text) if text.trim_ascii() == RESTORING.as_bytes() => return Err(OpenError::HalfRestored(folder())),
            Ok(text) => match String::from_utf8_lossy(&text).trim().parse() {
                Ok(FORMAT_VERSION) => true,
                Ok(found) if found > FORMAT_VERSION => return Err(OpenError::Newer { folder: folder(), found }),
                _ => return Err(OpenError::Damaged { folder: folder(), why: "store/format holds no version".into() }),
            },
        };
        Ok(Self { data_dir: folder(), is_marked, _lock: lock })
    }

    pub fn store(&self) -> PathBuf {
        self.data_dir.join("store")
    }

    pub fn database(&self) -> PathBuf {
        self.data_dir.join("store/sled")
    }

    pub fn last_synced(&self) -> PathBuf {
        self.data_dir.join("store/last-synced")
    }

    /// Records the format, once the database holds its first commit.
    pub fn mark(&mut self) -> io::Result<()> {
        File::open(self.database())?.sync_all()?;
        write_format(&self.data_dir, FORMAT_VERSION)?;
        self.is_marked = true;
        Ok(())
    }

    /// Makes the names of new files durable.
    pub fn sync(&self) -> io::Result<()> {
        [&self.store(), &self.data_dir].into_iter().try_for_each(|folder| File::open(folder)?.sync_all())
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

/// Replaces `store/format` in one durable step.
pub fn write_format(data_dir: &Path, format: impl std::fmt::Display) -> io::Result<()> {
    let path = data_dir.join("store");
    let mut draft = File::create(path.join("format.new"))?;
    writeln!(draft, "{format}")?;
    draft.sync_all()?;
    fs::rename(path.join("format.new"), path.join("format"))?;
    [&path, data_dir].into_iter().try_for_each(|folder| File::open(folder)?.sync_all())
}
