//! The store's folder: who holds it, and which format it is in.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

/// Raise it with any change that an older release would misread, and add a migration.
pub const FORMAT_VERSION: u32 = 1;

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
        let path = data_dir.join("store");
        fs::create_dir_all(data_dir).map_err(failed)?;
        // It holds Secrets.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(failed)?;
        let lock = File::create(path.join("lock")).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::InUse(folder()),
            TryLockError::Error(cause) => failed(cause),
        })?;
        let is_marked = match fs::read(path.join("format")) {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(failed(error)),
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
        let path = self.store();
        let mut draft = File::create(path.join("format.new"))?;
        writeln!(draft, "{FORMAT_VERSION}")?;
        draft.sync_all()?;
        File::open(self.database())?.sync_all()?;
        fs::rename(path.join("format.new"), path.join("format"))?;
        self.is_marked = true;
        self.sync()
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
