//! Copies of data folders, and what is in them. A copy of a running store's folder is what a crash leaves.

use std::{
    fs,
    path::{Path, PathBuf},
};

use muster_store::{Config, Store};
use muster_testkit::TestStore;
use tempfile::TempDir;

pub fn folder_of(store: &TestStore) -> &Path {
    store.config().data_dir.as_ref().unwrap()
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let mut entries: Vec<_> = fs::read_dir(from).unwrap().map(Result::unwrap).collect();
    // The store may be running. A copy whose journal is older than `last-synced` would rightly be refused as damaged.
    entries.sort_by_key(|entry| entry.file_name() != "last-synced");
    for entry in entries {
        match entry.file_type().unwrap().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

pub fn copy_of(folder: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    copy_folder(folder, copy.path());
    copy
}

pub async fn start_on_copy(folder: &Path) -> TestStore {
    TestStore::start_on_sled(|config| copy_folder(folder, config.data_dir.as_ref().unwrap())).await
}

/// Why a store does not open the folder, if it does not.
pub fn refusal(folder: &Path) -> Option<String> {
    Store::open(Config { data_dir: Some(folder.into()), ..Config::default() }).err().map(|error| error.to_string())
}

/// The files at any depth in `root/folder`, as paths from `root`.
pub fn files(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(folder)).unwrap().map(|entry| folder.join(entry.unwrap().file_name()));
    entries.flat_map(|path| if root.join(&path).is_dir() { files(root, &path) } else { vec![path] }).collect()
}

pub fn cut_files_short(folder: &Path) {
    for file in files(folder, Path::new("")) {
        let bytes = fs::read(folder.join(&file)).unwrap();
        fs::write(folder.join(&file), &bytes[..bytes.len() / 2]).unwrap();
    }
}

/// The names in a data folder's `store/`.
pub fn names_in(data_dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(data_dir.join("store")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

pub fn checkpoints_in(data_dir: &Path) -> Vec<PathBuf> {
    let names = names_in(data_dir).into_iter().filter(|name| name.starts_with("checkpoint-"));
    names.map(|name| data_dir.join("store").join(name)).collect()
}

#[track_caller]
pub fn checkpoint_in(data_dir: &Path) -> PathBuf {
    let mut checkpoints = checkpoints_in(data_dir);
    assert_eq!(checkpoints.len(), 1, "{checkpoints:?}");
    checkpoints.remove(0)
}
