//! The leader's reads and writes of the cluster's keys.

use std::sync::Arc;

use bytes::Bytes;
use muster_model::{Name, Revision};
use prost::Message;

use super::{
    EtcdError, Lead,
    keys::{self, Folder, Head, Keys},
    members::FIRST_PATIENCE,
    packing::Step,
    rpc::{CompactionRequest, KeyValue, RangeRequest, RequestOp, TxnRequest, kv_client::KvClient},
};

/// etcd keeps between one and two times this much of what was overwritten.
const COMPACT_EVERY_BYTES: usize = 32 << 20;
/// What etcd adds to an operation, roughly.
const BYTES_AN_OPERATION: usize = 64;
/// A range is limited by keys alone, so the limit follows the size of the last page.
const PAGE_BYTES: usize = 8 << 20;
const FIRST_PAGE_KEYS: usize = 64;
/// Even if all are whole chunks, they stay under the 2 GiB of a gRPC message.
const MOST_PAGE_KEYS: usize = 4000;

pub struct Records {
    pub(super) lead: Arc<Lead>,
    pub(super) head: Head,
    /// The revision of etcd at which the head was last written, or 0 if there is none.
    head_written_at: i64,
}

impl Records {
    /// Takes over from the last leader, whose last write may have to be finished or dropped.
    pub async fn open(lead: Arc<Lead>) -> Result<Self, EtcdError> {
        let (mut records, stored) = Self::unread(lead).await?;
        match stored.as_deref().map(Head::parse).transpose()? {
            Some(head) if head.restoring => return Err(EtcdError::HalfRestored),
            Some(head) => records.head = head,
            None if records.has_objects().await? => return Err(EtcdError::Damaged("its head is missing".into())),
            None => {}
        }
        records.recover_journal().await?;
        Ok(records)
    }

    /// Records that take the cluster for empty, and the head that is stored.
    pub(super) async fn unread(lead: Arc<Lead>) -> Result<(Self, Option<Bytes>), EtcdError> {
        let mut records = Self { lead, head: Head::EMPTY, head_written_at: 0 };
        let stored = records.page(keys::range(&records.keys().head)).await?.0.pop();
        records.head_written_at = stored.as_ref().map_or(0, |head| head.mod_revision);
        Ok((records, stored.map(|head| head.value)))
    }

    pub(super) fn keys(&self) -> &Keys {
        &self.lead.etcd.keys
    }

    pub fn revision(&self) -> Revision {
        self.head.revision
    }

    pub(super) async fn has_objects(&self) -> Result<bool, EtcdError> {
        let Folder { start, end } = &self.keys().objects;
        let (found, _) = self.page(RangeRequest { key: start.clone(), range_end: end.clone(), limit: 1 }).await?;
        // Without the lead, they could be those of a store that began after the head was read.
        self.lead.confirm().await?;
        Ok(!found.is_empty())
    }

    /// Each object's table and text.
    pub async fn objects(&self) -> Result<Vec<(Name, Bytes)>, EtcdError> {
        let mut objects = Vec::<(Name, Bytes)>::new();
        let gather = |KeyValue { key, value, .. }| match (self.keys().read_chunk(&key), objects.last_mut()) {
            ((_, false), Some((_, json))) => *json = [&json[..], &value].concat().into(),
            // A copy, so that one object does not keep its whole page in memory.
            ((table, _), _) => objects.push((table.into(), Bytes::copy_from_slice(&value))),
        };
        self.scan(&self.keys().objects, gather).await?;
        match (objects.len() as i64, self.head.objects) {
            (found, written) if found == written => Ok(objects),
            (found, written) => Err(EtcdError::Damaged(format!("it has {found} objects, and {written} were written"))),
        }
    }

    /// Only the leader writes, so the pages agree without naming a revision that a compaction could take away.
    async fn scan(&self, folder: &Folder, mut each: impl FnMut(KeyValue)) -> Result<(), EtcdError> {
        let mut key = folder.start.clone();
        let mut limit = FIRST_PAGE_KEYS;
        loop {
            let request = RangeRequest { key, range_end: folder.end.clone(), limit: limit as i64 };
            let (page, has_more) = self.page(request).await?;
            let next = page.last().filter(|_| has_more).map(|last| [&last.key[..], b"\0"].concat());
            let bytes = page.iter().map(Message::encoded_len).sum::<usize>().max(1);
            limit = (page.len() * PAGE_BYTES / bytes).clamp(1, MOST_PAGE_KEYS.min(limit * 4));
            page.into_iter().for_each(&mut each);
            let Some(next) = next else { return self.lead.confirm().await };
            key = next.into();
        }
    }

    async fn page(&self, request: RangeRequest) -> Result<(Vec<KeyValue>, bool), EtcdError> {
        let read = |channel, timeouts: u32| {
            let request = RangeRequest { limit: (request.limit >> (2 * timeouts)).max(1), ..request.clone() };
            async move { KvClient::new(channel).max_decoding_message_size(usize::MAX).range(request).await }
        };
        let page = self.lead.insist(read).await?.into_inner();
        Ok((page.kvs, page.more))
    }

    /// Makes a step's writes all or not at all.
    pub(super) async fn take(&mut self, Step { mut parts, revision, growth }: Step) -> Result<(), EtcdError> {
        let committed = (revision, self.head.objects + growth);
        if parts.len() == 1 {
            (self.head.revision, self.head.objects) = committed;
            return self.transact(parts.remove(0)).await;
        }
        // The transaction that writes entry 0 commits them all, so it comes last.
        for (number, part) in parts.iter().enumerate().rev() {
            if number == 0 {
                (self.head.revision, self.head.objects) = committed;
            }
            let entry = TxnRequest { success: part.clone(), ..TxnRequest::default() }.encode_to_vec();
            self.transact(vec![keys::put(self.keys().journal_entry(number), entry)]).await?;
        }
        self.replay(parts).await
    }

    async fn recover_journal(&mut self) -> Result<(), EtcdError> {
        let mut entries = Vec::new();
        self.scan(&self.keys().journal, |entry| entries.push(entry)).await?;
        match entries.first() {
            None => Ok(()),
            Some(first) if first.key != self.keys().journal_entry(0) => self.replay(Vec::new()).await,
            Some(_) => {
                let parts = entries.into_iter().map(|entry| TxnRequest::decode(entry.value).map(|txn| txn.success));
                let damaged = |error| EtcdError::Damaged(format!("its journal is unreadable: {error}"));
                self.replay(parts.collect::<Result<_, _>>().map_err(damaged)?).await
            }
        }
    }

    async fn replay(&mut self, parts: Vec<Vec<RequestOp>>) -> Result<(), EtcdError> {
        for part in parts {
            self.transact(part).await?;
        }
        self.transact(vec![self.keys().journal.clear()]).await
    }

    /// One transaction, made exactly once and only under the lead.
    ///
    /// It holds only if the head is as the last one left it. So it can be sent again when a reply is lost, and a
    /// copy that was held up on its way does nothing.
    pub(super) async fn transact(&mut self, mut success: Vec<RequestOp>) -> Result<(), EtcdError> {
        let due = self.count_toward_compaction(&success);
        let Keys { head, leader, .. } = self.keys();
        let written = Bytes::from(serde_json::to_vec(&self.head).unwrap_or_default());
        success.push(keys::put(head.clone(), written.clone()));
        let compare = vec![self.lead.fence(), keys::last_written_at(head, self.head_written_at)];
        let request = TxnRequest { compare, success, failure: vec![keys::get(leader), keys::get(head)] };
        let send = |channel, _| {
            let request = request.clone();
            async move { KvClient::new(channel).txn(request).await }
        };
        let response = self.lead.insist(send).await?.into_inner();
        self.head_written_at = if response.succeeded {
            response.header.unwrap_or_default().revision
        } else {
            let mut found = response.responses.into_iter().filter_map(|response| response.range);
            self.lead.require_holder(&found.next().unwrap_or_default())?;
            let ours = found.next().and_then(|mut head| head.kvs.pop()).filter(|head| head.value == written);
            ours.ok_or_else(|| EtcdError::Damaged("something else has written its head".into()))?.mod_revision
        };
        if let Some(revision) = due {
            self.compact(revision);
        }
        Ok(())
    }

    /// Gives the revision to compact up to, when it is time.
    fn count_toward_compaction(&mut self, operations: &[RequestOp]) -> Option<i64> {
        let bytes: usize = operations.iter().map(|operation| operation.encoded_len() + BYTES_AN_OPERATION).sum();
        // The head is written too. This also makes each head differ from the last.
        self.head.bytes_since_mark += bytes + 3 * BYTES_AN_OPERATION;
        if self.head.bytes_since_mark < COMPACT_EVERY_BYTES {
            return None;
        }
        self.head.bytes_since_mark = 0;
        Some(std::mem::replace(&mut self.head.mark, self.head_written_at)).filter(|mark| *mark > 0)
    }

    /// If it fails, the next one makes up for it.
    fn compact(&self, revision: i64) {
        let etcd = self.lead.etcd.clone();
        tokio::spawn(async move {
            let compact = |channel| async move { KvClient::new(channel).compact(CompactionRequest { revision }).await };
            match etcd.members.ask(FIRST_PATIENCE * 8, compact).await {
                Ok(_) => {}
                // Somebody else has compacted further.
                Err(EtcdError::Refused(why)) if why.contains("has been compacted") => {}
                Err(error @ EtcdError::Unreachable { .. }) => {
                    tracing::warn!(%error, "etcd's history was not compacted")
                }
                Err(error) => {
                    tracing::error!(%error, "etcd's history was not compacted, and will fill etcd unless it is")
                }
            }
        });
    }
}
