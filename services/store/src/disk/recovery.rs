//! What a start finds: the newest checkpoint, and the journal's edits since. Neither is changed by being read.

use std::{collections::BTreeMap, path::Path};

use sled::IVec;

use super::{
    checkpoint,
    folder::{Folder, OpenError, remove},
    integrity::{self, Seal},
    journal::Journal,
    keys::{OBJECTS_PREFIX, SEAL_KEY},
};

pub struct Recovered {
    /// The number of the last batch that the checkpoint holds.
    pub checkpointed: u64,
    /// The seal of the last batch of all.
    pub seal: Seal,
    /// A copy of the checkpoint. A new cluster has none.
    copy: Option<sled::Db>,
    /// The last value that the journal gives each key, or `None` for a removal.
    edits: BTreeMap<IVec, Option<IVec>>,
}

impl Recovered {
    pub fn open(folder: &Folder) -> Result<(Self, Journal), OpenError> {
        let failed = |cause| folder.failed(cause);
        let copy = folder.checkpoint().map_err(failed)?.map(|path| open_copy(folder, &path)).transpose()?;
        let decode = |seal: &[u8]| Seal::decode(seal).ok_or_else(|| folder.damaged("it has a broken seal"));
        let mut seal = Seal::default();
        if let Some(copy) = &copy
            && let Some(stored) = integrity::read(folder, || copy.get(SEAL_KEY))?
        {
            seal = decode(&stored)?;
        }
        let checkpointed = seal.batch;

        let mut edits = BTreeMap::new();
        let note_edit = |key: &[u8], value: Option<&[u8]>| drop(edits.insert(IVec::from(key), value.map(IVec::from)));
        let journal = Journal::open(&folder.store(), checkpointed, note_edit).map_err(failed)?;
        let journal = journal.ok_or_else(|| folder.damaged("its journal does not go on from its checkpoint"))?;
        if let Some(Some(journalled)) = edits.remove(SEAL_KEY) {
            seal = decode(&journalled)?;
        }
        if seal.batch == 0 && folder.is_marked() {
            return Err(folder.damaged("it has lost its contents"));
        }
        edits.retain(|key, _| key.starts_with(OBJECTS_PREFIX));
        Ok((Self { checkpointed, seal, copy, edits }, journal))
    }

    /// Gives the key and the text of each chunk, in order of key, until `each` fails.
    pub fn for_each_chunk(
        self,
        folder: &Folder,
        mut each: impl FnMut(&[u8], &[u8]) -> Result<(), OpenError>,
    ) -> Result<(), OpenError> {
        let mut edits = self.edits.into_iter().peekable();
        let mut give = |(key, value): (IVec, Option<IVec>)| value.map_or(Ok(()), |value| each(&key, &value));
        if let Some(copy) = self.copy {
            let mut entries = copy.scan_prefix(OBJECTS_PREFIX);
            while let Some((key, value)) = integrity::read(folder, || entries.next().transpose())? {
                while let Some(earlier) = edits.next_if(|(edited, _)| *edited < key) {
                    give(earlier)?;
                }
                let replacement = edits.next_if(|(edited, _)| *edited == key);
                give(replacement.unwrap_or((key, Some(value))))?;
            }
            drop(entries);
            checkpoint::close(copy, &folder.draft()).map_err(|cause| folder.failed(cause))?;
        }
        edits.try_for_each(give)
    }
}

fn open_copy(folder: &Folder, original: &Path) -> Result<sled::Db, OpenError> {
    let draft = folder.draft();
    remove(&draft).and_then(|()| checkpoint::copy_tree(original, &draft)).map_err(|cause| folder.failed(cause))?;
    integrity::read(folder, || checkpoint::open(&draft))
}
