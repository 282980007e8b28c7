//! Puts a snapshot's objects into a data folder.
//!
//! The new store is built beside the old one, which stays whole until then. While neither is in place, `format` says
//! so, and no store opens the folder.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
};

use super::{
    Disk, OpenError,
    folder::{RESTORING, lock, write_format},
};
use crate::{Commit, RestoreError};

const DRAFT: &str = "restoring";
const OBJECTS_A_BATCH: usize = 1024;

pub fn restore(data_dir: &Path, cluster: &Commit, overwrite: bool) -> Result<(), RestoreError> {
    let failed = |cause| OpenError::Io { folder: data_dir.to_owned(), cause };
    // Not `Folder::claim`, which refuses a damaged folder.
    let (_lock, store) = (lock(data_dir)?, data_dir.join("store"));
    let is_half_restored = fs::read_to_string(store.join("format")).is_ok_and(|text| text.trim() == RESTORING);
    match !is_half_restored && ["format", "sled"].iter().any(|name| store.join(name).exists()) {
        true if overwrite => {}
        true => return Err(RestoreError::Occupied(format!("the data folder {}", data_dir.display()))),
        false => write_format(data_dir, RESTORING).map_err(failed)?,
    }
    let draft = store.join(DRAFT);
    remove(&draft).map_err(failed)?;
    let built = fill(Disk::open(&draft)?, cluster).inspect_err(|_| drop(remove(&draft)));
    Ok(built.and_then(|()| move_in(data_dir, &draft)).map_err(failed)?)
}

fn fill(mut disk: Disk, cluster: &Commit) -> io::Result<()> {
    for changes in cluster.changes.chunks(OBJECTS_A_BATCH) {
        disk.stage(changes);
        disk.sync(cluster.revision)?;
    }
    disk.close(cluster.revision)
}

fn move_in(data_dir: &Path, draft: &Path) -> io::Result<()> {
    let (store, new) = (data_dir.join("store"), draft.join("store"));
    let contents = |folder: &Path| -> io::Result<Vec<_>> {
        let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        Ok(names.into_iter().filter(|name| !["lock", "format", DRAFT].iter().any(|kept| name == kept)).collect())
    };
    write_format(data_dir, RESTORING)?;
    contents(&store)?.iter().try_for_each(|name| remove(&store.join(name)))?;
    contents(&new)?.iter().try_for_each(|name| fs::rename(new.join(name), store.join(name)))?;
    remove(draft)?;
    File::open(&store)?.sync_all()?;
    write_format(data_dir, super::FORMAT_VERSION)
}

fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
