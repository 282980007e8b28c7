//! The keys of the journal and of a checkpoint.
//!
//! | Key | Value |
//! | --- | --- |
//! | `seal` | A [`Seal`](super::integrity::Seal) |
//! | An object's path, a zero byte, and a chunk number as 2 bytes, big-endian | Up to 4 KiB of the object's JSON |
//!
//! A path is `/TABLE/NAMESPACE/NAME`. Some kinds take names of any length and with zero bytes. A long name would be
//! repeated for each chunk, and zero bytes could sort one object among the chunks of another, so the path of such an
//! object is `/TABLE/HASH`. Format 1 had no hashes, and was otherwise the same.

use ring::digest::{SHA256, digest};

use crate::snapshot::hex;

pub const SEAL_KEY: &[u8] = b"seal";
/// What the key of every chunk starts with.
pub const OBJECTS_PREFIX: &[u8] = b"/";
/// sled would give a page of larger values a file of its own, and each file costs a sync.
pub const CHUNK_BYTES: usize = 4096;
/// The bytes of a chunk's key that follow the object's path.
const CHUNK_SUFFIX_BYTES: usize = 3;
/// This is room for any namespace with any DNS name.
const MAX_PLAIN_KEY_BYTES: usize = 320;

/// `key` is the object's `NAMESPACE/NAME`. A hash has no slash, so it cannot be mistaken for one.
pub fn path(table: &str, key: &str) -> String {
    if key.len() > MAX_PLAIN_KEY_BYTES || key.contains('\0') {
        let hash = hex(digest(&SHA256, key.as_bytes()).as_ref());
        return ["/", table, "/", &hash].concat();
    }
    ["/", table, "/", key].concat()
}

/// The table in a path, and the key or hash that follows it.
pub fn split_path(path: &str) -> (&str, &str) {
    path.trim_start_matches('/').split_once('/').unwrap_or_default()
}

pub fn chunk_key(path: &str, number: usize) -> Vec<u8> {
    [path.as_bytes(), b"\0", &(number as u16).to_be_bytes()].concat()
}

pub fn path_of_chunk(key: &[u8]) -> &[u8] {
    &key[..key.len().saturating_sub(CHUNK_SUFFIX_BYTES)]
}

/// Whether `key` sorts after every chunk that the object at `path` can have. It must not sort before the first.
pub fn is_past(key: &[u8], path: &[u8]) -> bool {
    !key.strip_prefix(path).is_some_and(|rest| rest.starts_with(b"\0"))
}
