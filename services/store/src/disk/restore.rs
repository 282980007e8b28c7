//! Puts a snapshot's objects into a data folder.
//!
//! The new checkpoint is written beside the old cluster, which stays whole until then. While neither is in place,
//! `format` says so, and no store opens the folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use muster_apiserver::Commit;

use super::{
    FORMAT_VERSION, OpenError,
    checkpoint::Checkpoint,
    folder::{DRAFT, RESTORING, lock, name_draft, remove, write_format},
    integrity::Seal,
};
use crate::RestoreError;

/// A restored cluster counts its batches afresh.
const FIRST_BATCH: u64 = 1;

pub fn restore(data_dir: &Path, cluster: &Commit, overwrite: bool) -> Result<(), RestoreError> {
    let failed = |cause| OpenError::Io { folder: data_dir.to_owned(), cause };
    // Not `Folder::claim`, which refuses a damaged folder.
    let _lock = lock(data_dir)?;
    let store = data_dir.join("store");
    let is_half_restored = fs::read_to_string(store.join("format")).is_ok_and(|text| text.trim() == RESTORING);
    let has_files = store.join("format").exists() || !cluster_files(&store).map_err(failed)?.is_empty();
    if is_half_restored || !has_files {
        write_format(data_dir, RESTORING).map_err(failed)?;
    } else if !overwrite {
        return Err(RestoreError::Occupied(format!("the data folder {}", data_dir.display())));
    }
    let draft = store.join(DRAFT);
    remove(&draft).map_err(failed)?;
    checkpoint_of(cluster).write(&draft).inspect_err(|_| drop(remove(&draft))).map_err(failed)?;
    Ok(move_in(data_dir).map_err(failed)?)
}

fn checkpoint_of(cluster: &Commit) -> Checkpoint {
    let mut seal = Seal { batch: FIRST_BATCH, ceiling: cluster.revision, ..Seal::default() };
    let mut objects = Vec::new();
    for change in &cluster.changes {
        if let Some(object) = &change.new {
            seal.checksum.add(&object.json.bytes());
            objects.push((change.table.clone(), change.key.clone(), object.json.clone()));
        }
    }
    objects.sort_unstable_by(|left, right| (&left.0, &left.1).cmp(&(&right.0, &right.1)));
    Checkpoint { seal, objects }
}

fn move_in(data_dir: &Path) -> io::Result<()> {
    let store = data_dir.join("store");
    write_format(data_dir, RESTORING)?;
    cluster_files(&store)?.iter().try_for_each(|path| remove(path))?;
    name_draft(&store, FIRST_BATCH)?;
    write_format(data_dir, FORMAT_VERSION)
}

/// All in `store/` that can hold a part of a cluster, in any format.
fn cluster_files(store: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(store)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !["lock", "format", "format.new", DRAFT].iter().any(|name| path.ends_with(name)));
    Ok(paths)
}
