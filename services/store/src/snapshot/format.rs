//! Snapshot format 1, which is lines of text:
//!
//! ```text
//! muster-snapshot 1
//! revision 42
//! TABLE JSON      once for each object
//! sha256 HEX      of all the lines above
//! ```

use bytes::Bytes;
use muster_apiserver::objects::Objects;
use muster_model::{Name, Revision};
use ring::digest::{Context, SHA256, digest};

/// Raise it with any change that an older release would misread, and go on reading the older ones.
pub const SNAPSHOT_VERSION: u32 = 1;
/// What every snapshot file starts with.
pub const SNAPSHOT_MAGIC: &str = "muster-snapshot ";
const PIECE_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is not a Muster snapshot")]
    Foreign,
    #[error("it has format {0}, and this Muster reads up to {SNAPSHOT_VERSION}; use a newer Muster")]
    Newer(u32),
    #[error("it is cut short: it does not end with its checksum")]
    Truncated,
    #[error("it is damaged: {0}")]
    Damaged(String),
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The file in pieces, each made when it is asked for.
pub fn encode(objects: &Objects, revision: Revision) -> impl Iterator<Item = Bytes> + use<> {
    let all: Vec<_> = objects.all().map(|(table, object)| (table.clone(), object.json.clone())).collect();
    let mut rest = all.into_iter();
    let mut checksum = Some(Context::new(&SHA256));
    let mut piece = format!("{SNAPSHOT_MAGIC}{SNAPSHOT_VERSION}\nrevision {revision}\n").into_bytes();
    std::iter::from_fn(move || {
        while let Some((table, json)) = (piece.len() < PIECE_BYTES).then(|| rest.next()).flatten() {
            // Canonical JSON has no line break.
            [table.as_bytes(), b" ", &json.bytes(), b"\n"].into_iter().for_each(|part| piece.extend_from_slice(part));
        }
        if piece.is_empty() {
            return Some(format!("sha256 {}\n", hex(checksum.take()?.finish().as_ref())).into());
        }
        checksum.as_mut()?.update(&piece);
        Some(std::mem::take(&mut piece).into())
    })
}

/// The revision, and each object's table and text.
pub fn decode(file: &Bytes) -> Result<(Revision, Vec<(Name, Bytes)>), SnapshotError> {
    let damaged = |why: &str| SnapshotError::Damaged(why.into());
    check_version(file)?;
    let text = str::from_utf8(checked_body(file)?).map_err(|_| damaged("it is not UTF-8"))?;
    let mut lines = text.split_terminator('\n').skip(1);
    let revision = lines.next().and_then(|line| line.strip_prefix("revision ")?.parse().ok());
    let is_table = |table: &str| table.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let objects = lines.map(|line| match line.split_once(' ') {
        Some((table, json)) if is_table(table) => Ok((table.into(), file.slice_ref(json.as_bytes()))),
        _ => Err(damaged("a line does not start with a resource")),
    });
    Ok((revision.ok_or_else(|| damaged("it has no revision"))?, objects.collect::<Result<_, _>>()?))
}

fn check_version(file: &[u8]) -> Result<(), SnapshotError> {
    let Some(rest) = file.strip_prefix(SNAPSHOT_MAGIC.as_bytes()) else {
        return Err(if SNAPSHOT_MAGIC.as_bytes().starts_with(file) {
            SnapshotError::Truncated
        } else {
            SnapshotError::Foreign
        });
    };
    let end = memchr::memchr(b'\n', rest).ok_or(SnapshotError::Truncated)?;
    match str::from_utf8(&rest[..end]).ok().and_then(|version| version.parse().ok()) {
        Some(SNAPSHOT_VERSION) => Ok(()),
        Some(found) if found > SNAPSHOT_VERSION => Err(SnapshotError::Newer(found)),
        _ => Err(SnapshotError::Damaged("it has no version".into())),
    }
}

/// All but the last line, if that is their checksum.
fn checked_body(file: &[u8]) -> Result<&[u8], SnapshotError> {
    let ended = file.strip_suffix(b"\n").ok_or(SnapshotError::Truncated)?;
    let (body, last) = ended.split_at(memchr::memrchr(b'\n', ended).map_or(0, |end| end + 1));
    if last.strip_prefix(b"sha256 ").ok_or(SnapshotError::Truncated)? != hex(digest(&SHA256, body).as_ref()).as_bytes()
    {
        return Err(SnapshotError::Damaged("its checksum does not match".into()));
    }
    Ok(body)
}
