//! Format 1 in etcd.
//!
//! | Key, after the prefix | Value |
//! | --- | --- |
//! | `/leader` | The name of the store that leads. The key is bound to that store's lease. |
//! | `/head` | [`Head`] as JSON. Every transaction writes it. |
//! | `/objects/TABLE/NAMESPACE/NAME/DIGIT` | Up to 512 KiB of the object's JSON |
//! | `/journal/NUMBER` | The operations of one transaction, for a write that needs several |

use bytes::Bytes;
use muster_model::Revision;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::{
    EtcdError,
    rpc::{
        Compare, DeleteRangeRequest, PutRequest, RangeRequest, RequestOp,
        compare::{Target, Wanted},
        request_op::Request,
    },
};

/// Raise it with any change that an older release would misread, and add a migration.
pub const FORMAT: u32 = 1;
const MAX_PREFIX_BYTES: usize = 256;
/// Some kinds take names of any length. A longer one is replaced by its hash, so that each chunk fits a request.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub format: u32,
    /// The store's revision, which has nothing to do with etcd's.
    pub revision: Revision,
    /// How many there are, which shows if something else has deleted any.
    pub objects: i64,
    /// While this is set, the objects are not a whole cluster.
    pub restoring: bool,
    /// The revision of etcd that the next compaction goes up to.
    pub mark: i64,
    pub bytes_since_mark: usize,
}

impl Head {
    pub const EMPTY: Self =
        Self { format: FORMAT, revision: 0, objects: 0, restoring: false, mark: 0, bytes_since_mark: 0 };

    pub fn parse(json: &[u8]) -> Result<Self, EtcdError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let damaged = |error| EtcdError::Damaged(format!("its head is unreadable: {error}"));
        match serde_json::from_slice(json).map_err(damaged)? {
            Versioned { format } if format > FORMAT => Err(EtcdError::Newer(format)),
            _ => serde_json::from_slice(json).map_err(damaged),
        }
    }
}

pub struct Keys {
    pub leader: Bytes,
    pub head: Bytes,
    pub objects: Folder,
    pub journal: Folder,
}

impl Keys {
    pub fn new(prefix: &str) -> Result<Self, EtcdError> {
        if prefix.len() > MAX_PREFIX_BYTES {
            return Err(EtcdError::Settings(format!("the prefix is longer than {MAX_PREFIX_BYTES} bytes")));
        }
        let key = |name| Bytes::from(format!("{}/{name}", prefix.trim_end_matches('/')));
        // '0' is the character after '/'.
        let folder = |start, end| Folder { start: key(start), end: key(end) };
        let objects = folder("objects/", "objects0");
        let journal = folder("journal/", "journal0");
        Ok(Self { leader: key("leader"), head: key("head"), objects, journal })
    }

    /// No object has more than seven chunks.
    pub fn chunk(&self, table: &str, key: &str, number: usize) -> Bytes {
        let hash = (key.len() > MAX_NAME_BYTES).then(|| crate::snapshot::hex(digest(&SHA256, key.as_bytes()).as_ref()));
        let name = hash.as_deref().unwrap_or(key).as_bytes();
        [&self.objects.start[..], table.as_bytes(), b"/", name, &[b'/', b'0' + number as u8]].concat().into()
    }

    /// The table of a chunk's key, and whether it is the first of its object.
    pub fn read_chunk<'a>(&self, key: &'a [u8]) -> (&'a str, bool) {
        let table = key.get(self.objects.start.len()..).and_then(|path| path.split(|&byte| byte == b'/').next());
        (table.and_then(|table| str::from_utf8(table).ok()).unwrap_or_default(), key.ends_with(b"/0"))
    }

    pub fn journal_entry(&self, number: usize) -> Bytes {
        [&self.journal.start[..], format!("{number:08}").as_bytes()].concat().into()
    }
}

/// All keys with one beginning.
pub struct Folder {
    pub start: Bytes,
    pub end: Bytes,
}

impl Folder {
    pub fn clear(&self) -> RequestOp {
        op(Request::Delete(DeleteRangeRequest { key: self.start.clone(), range_end: self.end.clone() }))
    }
}

fn op(request: Request) -> RequestOp {
    RequestOp { request: Some(request) }
}

pub fn range(key: &Bytes) -> RangeRequest {
    RangeRequest { key: key.clone(), ..RangeRequest::default() }
}

pub fn get(key: &Bytes) -> RequestOp {
    op(Request::Range(range(key)))
}

pub fn put(key: Bytes, value: impl Into<Bytes>) -> RequestOp {
    put_leased(key, value, 0)
}

pub fn put_leased(key: Bytes, value: impl Into<Bytes>, lease: i64) -> RequestOp {
    op(Request::Put(PutRequest { key, value: value.into(), lease }))
}

pub fn delete(key: Bytes) -> RequestOp {
    op(Request::Delete(DeleteRangeRequest { key, range_end: Bytes::new() }))
}

/// A key that does not exist was last written at 0.
pub fn last_written_at(key: &Bytes, revision: i64) -> Compare {
    Compare { target: Target::Mod.into(), key: key.clone(), wanted: Some(Wanted::ModRevision(revision)) }
}

pub fn bound_to(key: &Bytes, lease: i64) -> Compare {
    Compare { target: Target::Lease.into(), key: key.clone(), wanted: Some(Wanted::Lease(lease)) }
}
