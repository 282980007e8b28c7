//! The batches since the last checkpoint. Two files take turns: a checkpoint begins at a turn, and once it is in place
//! the file that was left can be written over.
//!
//! A record is a batch's number and length as 8 bytes each, its edits, and a CRC-32 of all that. An edit is the lengths
//! of its key and value as 4 bytes each, the second being all ones for a removal, and then both. Numbers are big-endian.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    os::unix::fs::FileExt,
    path::Path,
};

use bytes::{Buf, BufMut, Bytes};

/// A key, and its value unless it is removed.
pub type Edit = (Vec<u8>, Option<Bytes>);

const REMOVED: u32 = u32::MAX;
const HEAD_BYTES: usize = 16;
const CRC_BYTES: usize = 4;
/// Files grow in steps and are then written over, because a sync that changes a file's size takes twice as long.
const GROWTH: u64 = 256 << 10;

pub struct Journal {
    /// The first is being written.
    files: [Half; 2],
    written: u64,
    /// The number of the batch that the first file starts with, or will.
    first: u64,
}

struct Half {
    file: File,
    size: u64,
}

impl Half {
    /// A page at a time: Linux caches one long write as one large page, which each later sync would go through.
    fn pad_from(&mut self, end: u64) -> io::Result<()> {
        const PAGE: u64 = 4096;
        let mut offset = end;
        let size = end.next_multiple_of(GROWTH);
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
    /// Gives `each` the edits of the batches after `checkpointed`, in order, and goes on after the last of them.
    /// `None` means that some are missing from the beginning or the middle, which no crash can cause.
    pub fn open(
        folder: &Path,
        checkpointed: u64,
        mut each: impl FnMut(&[u8], Option<&[u8]>),
    ) -> io::Result<Option<Self>> {
        let mut older = Reader::open(&folder.join("journal-a"))?;
        let mut newer = Reader::open(&folder.join("journal-b"))?;
        if older.number() > newer.number() {
            std::mem::swap(&mut older, &mut newer);
        }
        let mut next = checkpointed + 1;
        let mut first = newer.number().unwrap_or(next);
        if first > next {
            older.replay(&mut next, &mut each)?;
        }
        if first > next {
            return Ok(None);
        }
        let mut written = newer.replay(&mut next, &mut each)?;
        // A file is read as far as its numbers run on, so one that ends before the checkpoint is begun afresh.
        if newer.last != Some(next - 1) {
            written = 0;
            first = next;
        }
        Ok(Some(Self { files: [newer.into_half(), older.into_half()], written, first }))
    }

    /// Returns once the batch is durable.
    pub fn append(&mut self, number: u64, edits: &[Edit]) -> io::Result<()> {
        let [half, _] = &mut self.files;
        let record = encode(number, edits);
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

    /// Whether the other file has nothing that a checkpoint of this batch lacks.
    pub fn can_turn(&self, checkpointed: u64) -> bool {
        self.first <= checkpointed + 1
    }

    /// Goes on with batch `next` in the other file, which is cut to at most `size`.
    pub fn turn(&mut self, next: u64, size: u64) -> io::Result<()> {
        self.files.swap(0, 1);
        self.written = 0;
        self.first = next;
        let [half, _] = &mut self.files;
        if half.size > size {
            half.file.set_len(size)?;
            half.size = size;
        }
        Ok(())
    }
}

/// Reads one file from its start, a record at a time.
struct Reader {
    file: BufReader<File>,
    size: u64,
    /// Where `record` starts.
    offset: u64,
    /// The number and the edits of the record that comes next, if that is whole.
    record: Option<(u64, Vec<u8>)>,
    /// The number of the record before it.
    last: Option<u64>,
}

impl Reader {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let size = file.metadata()?.len();
        // A store that was killed may not have synced its last record, which from now on counts as written.
        if size > 0 {
            file.sync_data()?;
        }
        let mut reader = Self { file: BufReader::new(file), size, offset: 0, record: None, last: None };
        reader.record = reader.read_record()?;
        Ok(reader)
    }

    fn number(&self) -> Option<u64> {
        self.record.as_ref().map(|(number, _)| *number)
    }

    /// Gives the edits of batch `next` and those after it, and returns where the last ends.
    /// What is left of an earlier turn is not a whole record, or has a lower number, and so ends the file.
    fn replay(&mut self, next: &mut u64, each: &mut impl FnMut(&[u8], Option<&[u8]>)) -> io::Result<u64> {
        while let Some((number, edits)) = self.record.take() {
            if self.last.is_some_and(|last| number != last + 1) {
                break;
            }
            if number == *next {
                decode_edits(&edits, each).ok_or_else(|| io::Error::other("its journal has a malformed record"))?;
                *next += 1;
            }
            self.last = Some(number);
            self.offset += (HEAD_BYTES + edits.len() + CRC_BYTES) as u64;
            self.record = self.read_record()?;
        }
        Ok(self.offset)
    }

    fn read_record(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        let Some(room) = self.size.checked_sub(self.offset + (HEAD_BYTES + CRC_BYTES) as u64) else { return Ok(None) };
        let mut head = [0; HEAD_BYTES];
        self.file.read_exact(&mut head)?;
        let mut fields = &head[..];
        let number = fields.get_u64();
        let length = fields.get_u64();
        if length > room {
            return Ok(None);
        }
        let mut edits = vec![0; length as usize];
        self.file.read_exact(&mut edits)?;
        let mut stored_crc = [0; CRC_BYTES];
        self.file.read_exact(&mut stored_crc)?;

        let mut crc = crc32fast::Hasher::new();
        crc.update(&head);
        crc.update(&edits);
        Ok((crc.finalize() == u32::from_be_bytes(stored_crc)).then_some((number, edits)))
    }

    fn into_half(self) -> Half {
        Half { file: self.file.into_inner(), size: self.size }
    }
}

fn encode(number: u64, edits: &[Edit]) -> Vec<u8> {
    let length: usize = edits.iter().map(|(key, value)| 8 + key.len() + value.as_ref().map_or(0, Bytes::len)).sum();
    let mut record = Vec::with_capacity(HEAD_BYTES + length + CRC_BYTES);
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

fn decode_edits(mut edits: &[u8], each: &mut impl FnMut(&[u8], Option<&[u8]>)) -> Option<()> {
    while !edits.is_empty() {
        let key_length = edits.try_get_u32().ok()?;
        let value_length = edits.try_get_u32().ok()?;
        let key = edits.split_off(..key_length as usize)?;
        match value_length {
            REMOVED => each(key, None),
            length => each(key, Some(edits.split_off(..length as usize)?)),
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;

    /// All have one size, so that what is left of an earlier turn starts with a whole record.
    fn batch(number: u64) -> Vec<Edit> {
        vec![(b"set".to_vec(), Some(number.to_be_bytes().to_vec().into())), (b"removed".to_vec(), None)]
    }

    fn batches(numbers: RangeInclusive<u64>) -> Vec<Edit> {
        numbers.flat_map(batch).collect()
    }

    fn open(folder: &Path, checkpointed: u64) -> Option<(Journal, Vec<Edit>)> {
        let mut edits = Vec::new();
        let note = |key: &[u8], value: Option<&[u8]>| edits.push((key.to_vec(), value.map(Bytes::copy_from_slice)));
        Some((Journal::open(folder, checkpointed, note).unwrap()?, edits))
    }

    fn after(folder: &Path, checkpointed: u64) -> Option<Vec<Edit>> {
        open(folder, checkpointed).map(|(_, edits)| edits)
    }

    #[test]
    fn batches_come_back_in_order_from_both_files_and_not_from_an_earlier_turn() {
        let folder = tempfile::tempdir().unwrap();
        let (mut journal, _) = open(folder.path(), 0).unwrap();
        for number in 1..=8 {
            if number == 5 || number == 8 {
                journal.turn(number, u64::MAX).unwrap();
            }
            journal.append(number, &batch(number)).unwrap();
        }
        assert_eq!(after(folder.path(), 4), Some(batches(5..=8)));
        assert_eq!(after(folder.path(), 7), Some(batch(8)));
        assert_eq!(after(folder.path(), 8), Some(Vec::new()));
        assert_eq!(after(folder.path(), 3), None);
    }

    #[test]
    fn a_record_that_is_torn_anywhere_is_left_out_whole_and_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let first = encode(1, &batch(1));
        let second = encode(2, &batch(2));
        for cut in 0..second.len() {
            std::fs::write(folder.path().join("journal-a"), [&first, &second[..cut], &[0; 64]].concat()).unwrap();
            let (mut journal, found) = open(folder.path(), 0).unwrap();
            assert_eq!(found, batch(1), "cut at {cut}");
            journal.append(2, &batch(2)).unwrap();
            assert_eq!(after(folder.path(), 0), Some(batches(1..=2)), "cut at {cut}");
        }
    }

    #[test]
    fn no_order_of_turns_checkpoints_and_crashes_loses_a_batch() {
        let folder = tempfile::tempdir().unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut journal, _) = open(folder.path(), 0).unwrap();
        let mut last = 0;
        let mut checkpointed = 0;
        let mut in_progress = None;
        for _ in 0..1000 {
            match rng.u8(..5) {
                0 if in_progress.is_none() => {
                    if journal.can_turn(checkpointed) && journal.written() > 0 {
                        journal.turn(last + 1, rng.u64(..400)).unwrap();
                    }
                    in_progress = Some(last);
                }
                1 => checkpointed = in_progress.take().unwrap_or(checkpointed),
                2 => {
                    let (reopened, found) = open(folder.path(), checkpointed).unwrap();
                    assert_eq!(found, batches(checkpointed + 1..=last));
                    journal = reopened;
                    in_progress = None;
                }
                _ => {
                    last += 1;
                    journal.append(last, &batch(last)).unwrap();
                }
            }
        }
    }
}
