//! The store's two cores.

use bytes::Bytes;
use fastrand::Rng;
use muster_apiserver::{Follower, Published, Settings, Writer};
use muster_model::{Revision, Status, Time};
use muster_proto::{BatchResponse, FollowRequest, Source, Write};

/// Its methods publish each write at once. To play a disk that lags, carry the commits between the two yourself.
pub struct Store {
    pub writer: Writer,
    pub published: Published,
}

impl Store {
    /// `stored` is the table and text of each object that a disk would hold.
    pub fn open<'a>(
        config: &Settings,
        stored: impl IntoIterator<Item = &'a (String, Bytes)>,
        revision: Revision,
        rng: Rng,
        now: Time,
    ) -> Result<Self, Status> {
        let mut writer = Writer::new(config, revision, rng);
        stored.into_iter().try_for_each(|(table, json)| writer.load(table, json.clone())).map_err(Status::internal)?;
        let mut store = Self { published: Published::new(&writer, &config.limits), writer };
        store.tick(now);
        Ok(store)
    }

    pub fn follow(&self, sources: Vec<Source>) -> Result<Follower, Status> {
        Follower::open(FollowRequest { sources, ..FollowRequest::default() }, &self.published)
    }

    pub fn batch(&mut self, writes: Vec<Write>, now: Time) -> BatchResponse {
        let mut results = Vec::with_capacity(writes.len());
        for write in writes {
            results.push(self.writer.write(write, results.last(), now));
        }
        self.published.publish(self.writer.take_commit());
        BatchResponse { results, revision: self.published.revision() }
    }

    /// Makes the writes that the store owes of itself.
    pub fn tick(&mut self, now: Time) {
        self.writer.tick(now);
        self.published.publish(self.writer.take_commit());
    }
}
