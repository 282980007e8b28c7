//! Reads every object at the start. One thread gathers and checks the text while the caller's takes it in.

use std::{
    sync::mpsc::{self, SyncSender},
    thread,
};

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::{
    folder::{Folder, OpenError},
    integrity::Checksum,
    keys,
    recovery::Recovered,
};

const OBJECTS_A_PARCEL: usize = 256;
const PARCELS_AHEAD: usize = 16;

/// The path and the text of some objects.
type Parcel = Vec<(String, Bytes)>;

/// Gives each object's path and well-formed text. If it fails, what it gave must not be used.
pub fn all_objects(
    recovered: Recovered,
    folder: &Folder,
    mut each: impl FnMut(&str, Bytes) -> serde_json::Result<()>,
) -> Result<(), OpenError> {
    thread::scope(|scope| {
        let (sender, parcels) = mpsc::sync_channel(PARCELS_AHEAD);
        let reader = thread::Builder::new().name("store-reader".into());
        let reader = reader.spawn_scoped(scope, move || gather(recovered, folder, &sender));
        let reader = reader.map_err(|cause| folder.failed(cause))?;
        for (path, json) in parcels.into_iter().flatten() {
            each(&path, json).map_err(|error| malformed(folder, &path, &error))?;
        }
        reader.join().unwrap_or_else(|_| Err(folder.damaged("its objects cannot be read")))
    })
}

fn gather(recovered: Recovered, folder: &Folder, sender: &SyncSender<Parcel>) -> Result<(), OpenError> {
    let expected = recovered.seal.checksum;
    let mut found = Checksum::default();
    let mut parcel = Parcel::new();
    let mut finish = |(path, json): (Vec<u8>, Vec<u8>)| -> Result<(), OpenError> {
        let path = String::from_utf8_lossy(&path).into_owned();
        serde_json::from_slice::<IgnoredAny>(&json).map_err(|error| malformed(folder, &path, &error))?;
        found.add(&json);
        // A copy takes no more memory than the text needs.
        parcel.push((path, Bytes::copy_from_slice(&json)));
        if parcel.len() == OBJECTS_A_PARCEL {
            // The caller hangs up only when it has an error of its own to report.
            drop(sender.send(std::mem::take(&mut parcel)));
        }
        Ok(())
    };

    // The path and the text so far of each object that may have more chunks. In format 1 there can be several,
    // because the chunks of `a\0\0\0` sort among those of `a`.
    let mut unfinished = Vec::<(Vec<u8>, Vec<u8>)>::new();
    recovered.for_each_chunk(folder, |key, chunk| {
        unfinished.extract_if(.., |(path, _)| keys::is_past(key, path)).try_for_each(&mut finish)?;
        let owner = keys::path_of_chunk(key);
        match unfinished.iter_mut().find(|(path, _)| path == owner) {
            Some((_, json)) => json.extend_from_slice(chunk),
            None => unfinished.push((owner.to_vec(), chunk.to_vec())),
        }
        Ok(())
    })?;
    unfinished.into_iter().try_for_each(finish)?;
    drop(sender.send(parcel));

    if found != expected {
        return Err(folder.damaged("its objects are not those that were written"));
    }
    Ok(())
}

fn malformed(folder: &Folder, path: &str, error: &serde_json::Error) -> OpenError {
    folder.damaged(format!("{path:?}: {error}"))
}
