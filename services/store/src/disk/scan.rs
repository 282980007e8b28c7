//! Reads every object at the start. One thread gathers and checks the text while the caller's takes it in.

use std::{sync::mpsc, thread};

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::{
    CHUNK_SUFFIX,
    folder::{Folder, OpenError},
    integrity::{self, Checksum},
};

const OBJECTS_A_PARCEL: usize = 256;
const PARCELS_AHEAD: usize = 16;

/// An object's key, less the chunk number, and its text.
type Stored = (String, Bytes);

/// Returns the checksum of what it gave.
pub fn all_objects(
    tree: &sled::Tree,
    folder: &Folder,
    mut each: impl FnMut(&str, Bytes) -> serde_json::Result<()>,
) -> Result<Checksum, OpenError> {
    thread::scope(|scope| {
        let (sender, parcels) = mpsc::sync_channel(PARCELS_AHEAD);
        let reader = thread::Builder::new().name("store-reader".into());
        let reader = reader.spawn_scoped(scope, move || gather(tree, folder, |parcel| sender.send(parcel).is_ok()));
        let reader = reader.map_err(|cause| folder.failed(cause))?;
        for (path, json) in parcels.into_iter().flatten() {
            each(path.split('/').nth(1).unwrap_or_default(), json).map_err(|error| malformed(folder, &path, &error))?;
        }
        reader.join().unwrap_or_else(|_| Err(folder.damaged("its objects cannot be read")))
    })
}

/// Stops early once `send` gives false.
fn gather(tree: &sled::Tree, folder: &Folder, send: impl Fn(Vec<Stored>) -> bool) -> Result<Checksum, OpenError> {
    let (mut found, mut parcel) = (Checksum::default(), Vec::new());
    let (mut path, mut json) = (Vec::new(), Vec::new());
    let mut entries = tree.scan_prefix("/");
    loop {
        let entry = integrity::read(folder, || entries.next().transpose())?;
        let owner = entry.as_ref().map(|(key, _)| &key[..key.len().saturating_sub(CHUNK_SUFFIX)]);
        if owner != Some(&path) && !json.is_empty() {
            let path = String::from_utf8_lossy(&path).into_owned();
            serde_json::from_slice::<IgnoredAny>(&json).map_err(|error| malformed(folder, &path, &error))?;
            found.replace(Checksum::default(), Checksum::of(&json));
            parcel.push((path, Bytes::copy_from_slice(&json)));
            json.clear();
        }
        let is_due = entry.is_none() || parcel.len() == OBJECTS_A_PARCEL;
        let is_wanted = !is_due || send(std::mem::take(&mut parcel));
        let Some((owner, (_, chunk))) = owner.zip(entry.as_ref()).filter(|_| is_wanted) else { return Ok(found) };
        owner.clone_into(&mut path);
        json.extend_from_slice(chunk);
    }
}

fn malformed(folder: &Folder, path: &str, error: &serde_json::Error) -> OpenError {
    folder.damaged(format!("{path:?}: {error}"))
}
