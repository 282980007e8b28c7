//! The store's two cores, joined by a disk that holds each write as soon as it is made.

use std::collections::BTreeMap;

use bytes::Bytes;
use fastrand::Rng;
use muster_model::{Status, Time};
use muster_proto::{FollowRequest, Source, Write, WriteResult};
use muster_store::{Config, Follower, Published, Writer};

use crate::mirror::{Mirror, Object, Transition};

pub struct Store {
    pub published: Published,
    /// Everything but loose Events.
    pub mirror: Mirror,
    writer: Writer,
    observer: Follower,
    /// Each object's table and text, by UID.
    disk: BTreeMap<String, (String, Bytes)>,
}

impl Store {
    pub fn new(rng: &mut Rng, now: Time) -> Result<Self, Status> {
        Self::open(&BTreeMap::new(), 0, rng, now)
    }

    /// Keeps only what the disk has.
    pub fn crash(&mut self, rng: &mut Rng, now: Time) -> Result<(), Status> {
        *self = Self::open(&self.disk, self.writer.revision() + 1000, rng, now)?;
        Ok(())
    }

    fn open(disk: &BTreeMap<String, (String, Bytes)>, revision: u64, rng: &mut Rng, now: Time) -> Result<Self, Status> {
        let config = Config::default();
        let mut writer = Writer::new(&config, revision, rng.fork());
        disk.values().try_for_each(|(table, json)| writer.load(table, json.clone())).map_err(Status::internal)?;
        let mut published = Published::new(&writer, &config.limits);
        writer.tick(now);
        published.publish(writer.take_commit());
        let everything = Source { resource: "*".into(), ..Source::default() };
        let observer =
            Follower::open(FollowRequest { sources: vec![everything], ..FollowRequest::default() }, &published)?;
        let mut store = Self { published, mirror: Mirror::default(), writer, observer, disk: BTreeMap::new() };
        store.observe()?;
        Ok(store)
    }

    pub fn write(
        &mut self,
        write: Write,
        previous: Option<&WriteResult>,
        now: Time,
    ) -> Result<(WriteResult, Vec<Transition>), Status> {
        let result = self.writer.write(write, previous, now);
        self.published.publish(self.writer.take_commit());
        Ok((result, self.observe()?))
    }

    fn observe(&mut self) -> Result<Vec<Transition>, Status> {
        let mut transitions = Vec::new();
        while let Some(response) = self.observer.next(&self.published, 0)? {
            for delta in response.deltas {
                let transition = self.mirror.apply(&delta);
                match &transition.new {
                    Some(object) => self.disk.insert(delta.uid, (table_of(object), delta.json)),
                    None => self.disk.remove(transition.latest().uid()),
                };
                transitions.push(transition);
            }
        }
        Ok(transitions)
    }
}

fn table_of(object: &serde_json::Value) -> String {
    let group =
        object["apiVersion"].as_str().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    let mut resources = muster_model::schema::table().resources.iter();
    let plural =
        resources.find(|known| known.group == group && object["kind"] == known.kind).map_or("", |known| known.plural);
    muster_model::GroupName { group, name: plural }.to_string()
}
