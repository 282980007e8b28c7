//! A store and every controller, moved in turn.

use std::time::Duration;

use fastrand::Rng;
use muster_apiserver::Settings;
use muster_catalog::{Controller, Nodes};
use muster_lockstep::{Actor, Store};
use muster_model::{Json, Time};
use muster_proto::{
    CreateRequest, DeleteRequest, Encoding, PatchRequest, PatchType, Source, Write, write::Request,
    write_result::Outcome,
};
use serde_json::Value;

/// More rounds than these in one instant are a hot loop.
const MAX_ROUNDS: usize = 1000;

pub struct TestCluster {
    pub now: Time,
    pub store: Store,
    pub actors: Vec<Actor>,
    /// The resource of each object that a controller has created.
    pub created: Vec<String>,
    /// Controllers get the objects whose text contains this with a stray word after it, which their views refuse.
    pub garbled: Option<&'static str>,
}

/// The resource of an object, by its kind.
pub fn resource_of(object: &Value) -> String {
    let group = object["apiVersion"].str().split_once('/').map_or("", |(group, _)| group);
    format!("{}.{group}", object["kind"].str())
}

impl TestCluster {
    pub fn start() -> Self {
        let now = Time::from_seconds(1_800_000_000);
        let store = Store::open(&Settings::default(), [], 0, Rng::with_seed(1), now).unwrap();
        let mut cluster = Self { now, store, actors: Vec::new(), created: Vec::new(), garbled: None };
        cluster.restart_controllers();
        cluster
    }

    pub fn restart_controllers(&mut self) {
        let services = Controller::all_without_heartbeats();
        self.actors = Actor::all(services, &Nodes::exactly(3, 110));
        self.settle();
    }

    /// The object as it was stored, or the store's refusal.
    pub fn write(&mut self, request: Request) -> Result<Value, String> {
        let write = Write { request: Some(request), after_previous: false };
        match self.store.batch(vec![write], self.now).results.remove(0).outcome.unwrap() {
            Outcome::Done(done) => Ok(serde_json::from_slice(&done.json).unwrap_or_default()),
            Outcome::Failed(failure) => Err(failure.message),
        }
    }

    pub fn create(&mut self, object: &Value) -> Result<Value, String> {
        let (json, encoding) = (object.to_string().into(), Encoding::Bytes.into());
        self.write(Request::Create(CreateRequest { json, encoding, ..CreateRequest::default() }))
    }

    pub fn patch(&mut self, object: &Value, subresource: &str, patch: &Value) -> Result<Value, String> {
        self.write(Request::Patch(PatchRequest {
            resource: resource_of(object),
            namespace: object["metadata"]["namespace"].str().into(),
            name: object["metadata"]["name"].str().into(),
            subresource: subresource.into(),
            r#type: PatchType::Merge.into(),
            json: patch.to_string().into(),
            encoding: Encoding::Bytes.into(),
            ..PatchRequest::default()
        }))
    }

    pub fn delete(&mut self, object: &Value) -> Result<Value, String> {
        self.write(Request::Delete(DeleteRequest {
            resource: resource_of(object),
            namespace: object["metadata"]["namespace"].str().into(),
            name: object["metadata"]["name"].str().into(),
            ..DeleteRequest::default()
        }))
    }

    pub fn list(&self, resource: &str) -> Vec<Value> {
        let mut follower = self.store.follow(vec![Source { resource: resource.into(), ..Source::default() }]).unwrap();
        let frames = std::iter::from_fn(|| follower.next(&self.store.published, 0).unwrap());
        frames.flat_map(|frame| frame.deltas).map(|delta| serde_json::from_slice(&delta.json).unwrap()).collect()
    }

    /// How many objects of a resource the controllers have created.
    pub fn count_created(&self, resource: &str) -> usize {
        self.created.iter().filter(|created| *created == resource).count()
    }

    /// Gives each controller one step. Returns whether any had something to do.
    pub fn round(&mut self) -> bool {
        let mut has_moved = false;
        for actor in &mut self.actors {
            while actor.fill_stream(&self.store.published) {
                let deltas = actor.next_frame_mut().into_iter().flat_map(|frame| &mut frame.deltas);
                for delta in deltas {
                    let text = String::from_utf8_lossy(&delta.json);
                    if self.garbled.is_some_and(|mark| text.contains(mark)) {
                        delta.json = format!("{text} stray").into();
                    }
                }
                actor.hear_frame();
            }
            has_moved |= actor.think(self.now);
            let Some(request) = actor.request.take() else { continue };
            let reply = self.store.batch(request.writes.clone(), self.now);
            for (write, result) in request.writes.into_iter().zip(&reply.results) {
                if let (Some(Request::Create(create)), Some(Outcome::Done(_))) = (write.request, &result.outcome)
                    && create.subresource.is_empty()
                {
                    self.created.push(create.resource);
                }
            }
            actor.batch_ended(reply.revision);
            actor.hear_reply(Some(reply), self.now);
        }
        has_moved
    }

    /// Does all that is due at this instant.
    pub fn settle(&mut self) {
        self.pass(Duration::ZERO, |_| {});
    }

    /// Lets time go by. `meddle` is a client that acts after every round.
    pub fn pass(&mut self, span: Duration, mut meddle: impl FnMut(&mut Self)) {
        let end = self.now + span;
        loop {
            let mut rounds = 0;
            while self.round() {
                meddle(self);
                rounds += 1;
                assert!(rounds < MAX_ROUNDS, "the controllers never come to rest");
            }
            match self.actors.iter().filter_map(|actor| actor.wake_at).min().filter(|next| *next <= end) {
                Some(next) => self.now = next,
                None => return self.now = end,
            }
        }
    }
}
