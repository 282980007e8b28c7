//! The store's queue and its published state, with no disk and no network between them.

use std::collections::BTreeSet;

use bytes::Bytes;
use fastrand::Rng;
use muster_apiserver::{Caller, Callout, Follower, Published, Settings, WriteQueue, Writer};
use muster_model::{Name, Revision, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, FollowRequest, Source, Write};

/// It publishes each batch at once, and calls no webhook.
pub struct Store {
    queue: WriteQueue<()>,
    pub published: Published,
    /// The webhooks that would have been asked so far. A conversion webhook goes by its definition's name.
    pub passed_over: BTreeSet<Name>,
}

impl Store {
    /// `stored` is the table and text of each object that a disk would hold.
    pub fn open<'a>(
        settings: &Settings,
        stored: impl IntoIterator<Item = &'a (String, Bytes)>,
        revision: Revision,
        rng: Rng,
        now: Time,
    ) -> Result<Self, Status> {
        let mut settings = settings.clone();
        settings.routes.is_offline = true;
        let mut writer = Writer::new(&settings, revision, rng);
        stored.into_iter().try_for_each(|(table, json)| writer.load(table, json.clone())).map_err(Status::internal)?;
        let published = Published::new(&writer, &settings.limits);
        let mut store =
            Self { queue: WriteQueue::new(writer, &settings.limits), published, passed_over: BTreeSet::new() };
        store.tick(now);
        Ok(store)
    }

    pub fn follow(&self, sources: Vec<Source>) -> Result<Follower, Status> {
        Follower::open(FollowRequest { sources, ..FollowRequest::default() }, &self.published)
    }

    pub fn batch(&mut self, writes: Vec<Write>, now: Time) -> BatchResponse {
        let answer = |callout: Callout| {
            if let Callout::Noted(webhook) = &callout {
                self.passed_over.insert(webhook.clone());
            }
            callout.answer_offline()
        };
        let response = self.queue.run(BatchRequest { writes, ..BatchRequest::default() }, Caller::admin(), now, answer);
        self.published.publish(self.queue.writer.take_commit());
        response
    }

    /// When the store next owes a write of itself.
    pub fn next_tick(&self) -> Option<Time> {
        self.queue.writer.next_tick()
    }

    /// Makes the writes that the store owes of itself.
    pub fn tick(&mut self, now: Time) {
        self.queue.writer.tick(now);
        self.published.publish(self.queue.writer.take_commit());
    }
}
