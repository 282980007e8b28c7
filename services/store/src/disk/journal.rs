//! Batches that are durable and not yet in sled. Two files take turns, so that one is written while sled takes the other.
//!
//! A record is a batch's number and length as 8 bytes each, its edits, and a CRC-32 of all that. An edit is the lengths
//! of its key and value as 4 bytes each, the second being all ones for a removal, and then both. Numbers are big-endian.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::Path,
};

use bytes::{Buf, BufMut, Bytes};

/// A key, and its value unless it is removed.
pub type Edit = (Vec<u8>, Option<Bytes>);

const REMOVED: u32 = u32::MAX;
const HEAD_BYTES: usize = 16;
/// Files grow in steps and are then written over, because a sync that changes a file's size takes twice as long.
const GROWTH: u64 = 256 << 10;

pub struct Journal {
    /// The first is being written.
    files: [Half; 2],
    written: u64,
}

struct Half {
    file: File,
    size: u64,
}

impl Half {
    /// A page at a time: Linux caches one long write as one large page, which each later sync would go through.
    fn pad_from(&mut self, end: u64) -> io::Result<()> {
        const PAGE: u64 = 4096;
        let (mut offset, size) = (end, end.next_multiple_of(GROWTH));
        while offset < size {
            let length = PAGE - offset % PAGE;
            self.file.write_all_at(&[0; PAGE as usize][..length as usize], offset)?;
            offset += length;
        }
        self.size = size;
        Ok(())
    }
}

impl Journal {
    /// Also gives the batches that follow the one numbered `last`, in order and up to the first that is missing.
    pub fn open(folder: &Path, last: u64) -> io::Result<(Self, Vec<Vec<Edit>>)> {
        let mut found = BTreeMap::new();
        let mut open = |name| {
            let mut file =
                File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name))?;
            let mut bytes = Vec::new();
            let size = file.read_to_end(&mut bytes)? as u64;
            let mut bytes = Bytes::from(bytes);
            found.extend(std::iter::from_fn(|| decode(&mut bytes)));
            io::Result::Ok(Half { file, size })
        };
        let files = [open("journal-a")?, open("journal-b")?];
        Ok((Self { files, written: 0 }, (last + 1..).map_while(|number| found.remove(&number)).collect()))
    }

    /// Returns once the batch is durable.
    pub fn append(&mut self, number: u64, edits: &[Edit]) -> io::Result<()> {
        let ([half, _], record) = (&mut self.files, encode(number, edits));
        let end = self.written + record.len() as u64;
        half.file.write_all_at(&record, self.written)?;
        if end > half.size {
            half.pad_from(end)?;
        }
        self.written = end;
        half.file.sync_data()
    }

    /// The bytes of the file that is being written.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// Goes on in the other file, cut to at most `size`. sled must hold all that is in it.
    pub fn turn(&mut self, size: u64) -> io::Result<()> {
        self.files.swap(0, 1);
        self.written = 0;
        let [half, _] = &mut self.files;
        if half.size > size {
            half.file.set_len(size)?;
            half.size = size;
        }
        Ok(())
    }
}

fn encode(number: u64, edits: &[Edit]) -> Vec<u8> {
    let length: usize = edits.iter().map(|(key, value)| 8 + key.len() + value.as_ref().map_or(0, Bytes::len)).sum();
    let mut record = Vec::with_capacity(HEAD_BYTES + length + 4);
    record.put_u64(number);
    record.put_u64(length as u64);
    for (key, value) in edits {
        record.put_u32(key.len() as u32);
        record.put_u32(value.as_ref().map_or(REMOVED, |value| value.len() as u32));
        record.put_slice(key);
        record.put_slice(value.as_deref().unwrap_or_default());
    }
    record.put_u32(crc32fast::hash(&record));
    record
}

/// What is left of an earlier turn ends the file, or has numbers that sled is past.
fn decode(bytes: &mut Bytes) -> Option<(u64, Vec<Edit>)> {
    let take = |bytes: &mut Bytes, length: usize| (length <= bytes.len()).then(|| bytes.split_to(length));
    let whole = bytes.clone();
    let (number, length) = (bytes.try_get_u64().ok()?, usize::try_from(bytes.try_get_u64().ok()?).ok()?);
    let mut body = take(bytes, length)?;
    if bytes.try_get_u32().ok()? != crc32fast::hash(&whole[..HEAD_BYTES + length]) {
        return None;
    }
    let mut edits = Vec::new();
    while !body.is_empty() {
        let (key, value) = (body.try_get_u32().ok()?, body.try_get_u32().ok()?);
        let key = take(&mut body, key as usize)?.to_vec();
        edits.push((key, if value == REMOVED { None } else { Some(take(&mut body, value as usize)?) }));
    }
    Some((number, edits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(number: u64) -> Vec<Edit> {
        vec![(b"set".to_vec(), Some(vec![b'x'; number as usize].into())), (b"removed".to_vec(), None)]
    }

    fn after(folder: &Path, last: u64) -> Vec<Vec<Edit>> {
        Journal::open(folder, last).unwrap().1
    }

    #[test]
    fn batches_come_back_in_order_from_both_files_and_not_from_an_earlier_turn() {
        let folder = tempfile::tempdir().unwrap();
        let (mut journal, _) = Journal::open(folder.path(), 0).unwrap();
        for number in 1..=8 {
            if number == 5 || number == 8 {
                journal.turn(u64::MAX).unwrap();
            }
            journal.append(number, &batch(number)).unwrap();
        }
        assert_eq!(after(folder.path(), 4), [5, 6, 7, 8].map(batch));
        assert_eq!(after(folder.path(), 7), [batch(8)]);
        assert!(after(folder.path(), 0).is_empty() && after(folder.path(), 8).is_empty());
    }

    #[test]
    fn a_record_that_is_torn_anywhere_is_left_out_whole() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (encode(1, &batch(1)), encode(2, &batch(2)));
        for cut in 0..second.len() {
            std::fs::write(folder.path().join("journal-a"), [&first, &second[..cut], &[0; 64]].concat()).unwrap();
            assert_eq!(after(folder.path(), 0), [batch(1)], "cut at {cut}");
        }
    }
}
