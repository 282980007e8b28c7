//! Changes as transactions that fit etcd's default limits.

use std::collections::BTreeMap;

use bytes::Bytes;
use muster_apiserver::object::Change;
use muster_model::Revision;

use super::{
    keys::{self, Keys},
    rpc::RequestOp,
};

/// Of etcd's 128 operations, one writes the head.
const MOST_EDITS: usize = 127;
/// Of etcd's 1,536 KiB, the rest is for framing, comparisons and the head.
const MOST_BYTES: usize = 1400 << 10;
const CHUNK_BYTES: usize = 512 << 10;

/// Whole writes that take effect together.
pub struct Step {
    /// The operations of each transaction. Only a single write that is too large has more than one.
    pub parts: Vec<Vec<RequestOp>>,
    pub revision: Revision,
    /// Objects created, less those removed.
    pub growth: i64,
}

/// Each key's last state, since a transaction may write a key only once.
#[derive(Default)]
struct Edits {
    values: BTreeMap<Bytes, Option<Bytes>>,
    /// Overwritten values are still counted.
    bytes: usize,
    growth: i64,
}

impl Edits {
    fn of(keys: &Keys, changes: &[Change]) -> Self {
        let mut edits = Self::default();
        for Change { table, key, old, new, .. } in changes {
            edits.growth += i64::from(new.is_some()) - i64::from(old.is_some());
            let old = old.as_ref().map_or(0, |old| old.json.len());
            let new = new.as_ref().map(|new| new.json.bytes());
            let mut chunks = new.iter().flat_map(|json| json.chunks(CHUNK_BYTES).map(|chunk| json.slice_ref(chunk)));
            for number in 0..old.max(new.as_ref().map_or(0, Bytes::len)).div_ceil(CHUNK_BYTES) {
                edits.set(keys.chunk(table, key, number), chunks.next());
            }
        }
        edits
    }

    fn set(&mut self, key: Bytes, value: Option<Bytes>) {
        self.bytes += size(&key, value.as_ref());
        self.values.insert(key, value);
    }

    fn into_parts(self) -> Vec<Vec<RequestOp>> {
        let mut parts = Vec::new();
        let mut part = Vec::new();
        let mut bytes = 0;
        for (key, value) in self.values {
            let size = size(&key, value.as_ref());
            if !fits(part.len() + 1, bytes + size) {
                parts.push(std::mem::take(&mut part));
                bytes = 0;
            }
            bytes += size;
            part.push(match value {
                Some(value) => keys::put(key, value),
                None => keys::delete(key),
            });
        }
        parts.push(part);
        parts
    }
}

fn size(key: &Bytes, value: Option<&Bytes>) -> usize {
    key.len() + value.map_or(0, Bytes::len)
}

fn fits(edits: usize, bytes: usize) -> bool {
    edits <= MOST_EDITS && bytes <= MOST_BYTES
}

/// Puts as many units in each step as fit one transaction, and never cuts one.
pub fn pack<'a>(keys: &Keys, units: impl Iterator<Item = &'a [Change]>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut gathered = Edits::default();
    let mut revision = 0;
    let mut end_step = |edits: Edits, revision| {
        if !edits.values.is_empty() {
            steps.push(Step { growth: edits.growth, parts: edits.into_parts(), revision });
        }
    };
    for unit in units {
        let edits = Edits::of(keys, unit);
        if !fits(gathered.values.len() + edits.values.len(), gathered.bytes + edits.bytes) {
            end_step(std::mem::take(&mut gathered), revision);
        }
        gathered.growth += edits.growth;
        edits.values.into_iter().for_each(|(key, value)| gathered.set(key, value));
        revision = unit.last().map_or(revision, |change| change.revision);
    }
    end_step(gathered, revision);
    steps
}

#[cfg(test)]
mod tests {
    use muster_apiserver::{Caller, Callout, Settings, WriteQueue, Writer};
    use muster_model::Time;
    use muster_proto::{BatchRequest, CreateRequest, Write, write::Request};
    use prost::Message;
    use serde_json::{Value, json};

    use super::*;

    fn steps_of(objects: impl IntoIterator<Item = Value>) -> (Revision, Vec<Step>) {
        let settings = Settings::default();
        let mut queue = WriteQueue::new(Writer::new(&settings, 0, fastrand::Rng::with_seed(1)), &settings.limits);
        queue.writer.tick(Time::default());
        let start = queue.writer.take_commit().revision;
        let create = |object: Value| {
            let create = CreateRequest { json: object.to_string().into(), ..CreateRequest::default() };
            Write { request: Some(Request::Create(create)), after_previous: false }
        };
        let batch = BatchRequest { writes: objects.into_iter().map(create).collect(), ..BatchRequest::default() };
        queue.run(batch, Caller::admin(), Time::default(), Callout::answer_offline);
        (start, pack(&Keys::new("/muster").unwrap(), queue.writer.take_commit().units()))
    }

    #[test]
    fn a_namespace_shares_a_transaction_with_what_it_is_given() {
        let namespace =
            |number| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("n{number}")}});
        let (start, steps) = steps_of((0..100).map(namespace));
        let shapes: Vec<_> =
            steps.iter().map(|step| (step.parts.len(), step.parts[0].len(), step.revision - start)).collect();
        assert_eq!(shapes, [(1, 126, 126), (1, 126, 252), (1, 48, 300)]);
    }

    #[test]
    fn a_write_that_is_too_large_has_a_step_of_its_own_in_parts_that_fit() {
        let map = |(name, text): (&str, String)| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}});
        let (_, steps) = steps_of([("a", "a".into()), ("b", "\n".repeat(1_000_000)), ("c", "c".into())].map(map));
        assert_eq!(steps.iter().map(|step| step.parts.len()).collect::<Vec<_>>(), [1, 2, 1]);
        assert!(steps[1].parts.iter().all(|part| part.iter().map(Message::encoded_len).sum::<usize>() < 1500 << 10));
    }
}
