//! Reads and atomic writes whose errors name the file.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use tempfile::NamedTempFile;

use crate::Error;

pub const SECRET: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

pub fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })
}

/// Replaces the file in one step, so that no reader sees a part of it, or sees it with another mode.
/// The same holds after a power cut.
pub fn write(path: &Path, text: &str, mode: u32) -> Result<(), Error> {
    let replace = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut staged = NamedTempFile::new_in(folder)?;
        staged.write_all(text.as_bytes())?;
        staged.as_file().set_permissions(Permissions::from_mode(mode))?;
        staged.as_file().sync_all()?;
        staged.persist(path)?;
        Ok(())
    };
    replace().map_err(write_error(path))
}

pub fn write_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Write { path: path.to_owned(), cause }
}
