use std::collections::VecDeque;

use fastrand::Rng;
use muster_model::Time;
use muster_proto::{BatchRequest, CreateRequest, FollowRequest, Source, Write, write::Request};
use muster_testkit::objects::{bare, config_map, with};
use serde_json::{Value, json};

use super::*;
use crate::{Caller, Callout, Follower, Settings, WriteQueue, Writer};

/// The store's stages, each moved by hand, and one stream of ConfigMaps and Secrets.
struct Stages {
    queue: WriteQueue<()>,
    unsynced: VecDeque<Commit>,
    ahead: Ahead,
    published: Published,
    follower: Follower,
}

impl Stages {
    fn new() -> Self {
        let config = Settings::default();
        let mut writer = Writer::new(&config, 0, Rng::with_seed(0));
        writer.tick(Time::default());
        writer.take_commit();
        let published = Published::new(&writer, &config.limits);
        let sources = ["cm", "secrets"].map(|name| Source { resource: name.into(), ..Source::default() }).into();
        let request = FollowRequest { sources, after_revision: published.revision, ..FollowRequest::default() };
        let follower = Follower::open(request, &published).unwrap();
        Self {
            queue: WriteQueue::new(writer, &config.limits),
            unsynced: VecDeque::new(),
            ahead: Ahead::default(),
            published,
            follower,
        }
    }

    fn create(&mut self, object: &Value) -> Revision {
        let before = self.queue.writer.revision();
        let create = Request::Create(CreateRequest { json: object.to_string().into(), ..CreateRequest::default() });
        let writes = vec![Write { request: Some(create), after_previous: false }];
        let batch = BatchRequest { writes, ..BatchRequest::default() };
        let result = self.queue.run(batch, Caller::admin(), Time::default(), Callout::answer_offline);
        assert!(self.queue.writer.revision() > before, "{result:?}");
        before + 1
    }

    fn commit(&mut self) {
        let commit = self.queue.writer.take_commit();
        self.ahead.push(&commit);
        self.unsynced.push_back(commit);
    }

    fn sync_one(&mut self) {
        if let Some(commit) = self.unsynced.pop_front() {
            self.published.publish(commit);
        }
    }

    /// The revisions in the next message.
    fn read(&mut self) -> Vec<Revision> {
        let response = self.follower.next_with(&self.published, &self.ahead.beyond(&self.published), 0).unwrap();
        response.into_iter().flat_map(|response| response.deltas).map(|delta| delta.revision).collect()
    }
}

#[test]
fn each_change_comes_once_and_in_order_however_the_stages_interleave() {
    for seed in 0..40 {
        let (mut stages, mut rng) = (Stages::new(), Rng::with_seed(seed));
        let (mut made, mut seen) = (Vec::new(), Vec::new());
        for step in 0..60 {
            // Some are large, so that messages end in the middle of commits.
            let bulk = json!({"metadata": {"annotations": {"bulk": "x".repeat(rng.usize(..2) * 30_000)}}});
            let object = |kind| with(bare("v1", kind, &format!("o{step}")), bulk);
            match rng.u8(..8) {
                0 | 1 => made.push(stages.create(&object("ConfigMap"))),
                2 => made.push(stages.create(&object("Secret"))),
                3 => drop(stages.create(&object("ServiceAccount"))),
                4 => stages.commit(),
                5 => stages.sync_one(),
                6 => stages.ahead.forget_up_to(stages.published.revision),
                _ => seen.extend(stages.read()),
            }
        }
        stages.commit();
        seen.extend(std::iter::repeat_with(|| stages.read()).take_while(|read| !read.is_empty()).flatten());
        assert_eq!(seen, made, "seed {seed}");
    }
}

#[test]
fn a_new_kind_holds_back_what_follows_until_it_is_published() {
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"kind": "Lamp", "plural": "lamps"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let definition = bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", "lamps.example.com");

    let mut stages = Stages::new();
    let [before, _, after] =
        [config_map("a"), with(definition, json!({"spec": spec})), config_map("b")].map(|object| {
            let revision = stages.create(&object);
            stages.commit();
            revision
        });
    assert_eq!([stages.read(), stages.read()], [vec![before], vec![]]);
    stages.sync_one();
    stages.sync_one();
    assert_eq!(stages.read(), [after]);
}
