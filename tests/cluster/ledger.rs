//! A writer that remembers what was acknowledged, so that a cluster can be held to it after a restart.

use std::collections::BTreeMap;

use fastrand::Rng;
use muster_client::StoreClient;
use muster_model::{Json, Revision};
use muster_proto::{CreateRequest, DeleteRequest, Encoding, ListRequest, UpdateRequest};
use serde_json::{Value, json};

/// From less than one of the disk's chunks to almost all that a ConfigMap can hold.
const SIZES: [usize; 10] = [20, 20, 20, 500, 500, 4_000, 9_000, 70_000, 300_000, 1_000_000];
const REUSED_NAMES: usize = 3;

/// The revision and the text of each ConfigMap.
type Maps = BTreeMap<String, (Revision, String)>;

pub struct Ledger {
    name: String,
    rng: Rng,
    acknowledged: Maps,
    /// The write that got no answer, and so may have been made or not. A deletion has no text.
    in_doubt: Option<(String, Option<String>)>,
    pub writes: usize,
}

impl Ledger {
    pub fn new(number: u64) -> Self {
        let (name, rng) = (format!("writer-{number}"), Rng::with_seed(number));
        Self { name, rng, acknowledged: Maps::new(), in_doubt: None, writes: 0 }
    }

    /// Creates, replaces or deletes a ConfigMap. Gives the revision of the write, unless it was a deletion.
    pub async fn write(&mut self, store: &mut StoreClient) -> tonic::Result<Option<Revision>> {
        // Some objects are written once and must last through every later round.
        let (name, bytes) = match self.rng.u32(..8) {
            0 => (format!("{}-lasting-{}", self.name, self.writes), 100),
            _ => (format!("{}-{}", self.name, self.rng.usize(..REUSED_NAMES)), self.rng.choice(SIZES).unwrap()),
        };
        let (exists, encoding) = (self.acknowledged.contains_key(&name), Encoding::None.into());
        let text = (!exists || self.rng.u32(..5) > 0).then(|| format!("{:016x} ", self.rng.u64(..)).repeat(bytes / 17));
        self.in_doubt = Some((name.clone(), text.clone()));
        let metadata = json!({"name": name, "labels": {"writer": self.name}});
        let json = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": text}});
        let (json, resource) = (json.to_string().into(), "configmaps".into());
        let response = match (&text, exists) {
            (None, _) => store.delete(DeleteRequest { resource, name: name.clone(), ..Default::default() }).await?,
            (_, true) => store.update(UpdateRequest { json, encoding, ..Default::default() }).await?,
            (_, false) => store.create(CreateRequest { json, encoding, ..Default::default() }).await?,
        };
        (self.in_doubt, self.writes) = (None, self.writes + 1);
        let state = text.map(|text| (response.into_inner().revision, text));
        let revision = state.as_ref().map(|(revision, _)| *revision);
        self.record(name, state);
        Ok(revision)
    }

    fn record(&mut self, name: String, state: Option<(Revision, String)>) {
        match state {
            Some(state) => self.acknowledged.insert(name, state),
            None => self.acknowledged.remove(&name),
        };
    }

    /// The cluster holds just what was acknowledged, and the write in doubt wholly or not at all.
    /// Gives that write's revision if it was made.
    pub async fn audit(&mut self, store: &mut StoreClient) -> Option<Revision> {
        let (found, mut revision) = (self.read(store).await, None);
        if let Some((name, text)) = self.in_doubt.take()
            && found.get(&name).map(|(_, text)| text) == text.as_ref()
        {
            revision = found.get(&name).map(|(revision, _)| *revision);
            self.record(name.clone(), found.get(&name).cloned());
        }
        for name in found.keys().chain(self.acknowledged.keys()) {
            let states = [found.get(name), self.acknowledged.get(name)];
            let [is, was] = states.map(|state| state.map(|(revision, text)| (revision, text.len())));
            assert!(states[0] == states[1], "{name} has the revision and size {is:?}, and {was:?} was acknowledged");
        }
        revision
    }

    async fn read(&self, store: &mut StoreClient) -> Maps {
        let (resource, label_selector) = ("configmaps".into(), format!("writer={}", self.name));
        let request = ListRequest { resource, label_selector, encoding: Encoding::Bytes.into(), ..Default::default() };
        let (mut pages, mut maps) = (store.stream_list(request).await.unwrap().into_inner(), Maps::new());
        while let Some(page) = pages.message().await.unwrap() {
            for map in page.items.iter().map(|item| serde_json::from_slice::<Value>(&item.json).unwrap()) {
                let state =
                    (map["metadata"]["resourceVersion"].str().parse().unwrap(), map["data"]["text"].str().into());
                maps.insert(map["metadata"]["name"].str().into(), state);
            }
        }
        maps
    }
}
