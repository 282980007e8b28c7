use std::fs;

use muster_proto::{BatchRequest, CreateRequest, EventType, UpdateRequest, Write, write::Request};
use muster_store::FORMAT_VERSION;
use muster_testkit::{
    TestStore,
    objects::{bare, config_map, namespace, with},
};
use serde_json::{Value, json};
use tonic::Code;

use crate::{
    folders::{checkpoint_in, folder_of, refusal, start_on_copy},
    limits::event,
    revision_of,
    streams::{events, watch},
};

#[tokio::test]
async fn objects_that_grew_shrank_or_went_are_the_same_after_a_restart() {
    let mut store = TestStore::start().await;
    let sized = |bytes: usize| json!({"data": {"text": "x".repeat(bytes)}});
    for (name, first, second) in [("grew", 1, 900_000), ("shrank", 20_000, 5_000), ("went", 20_000, 1)] {
        store.create(with(config_map(name), sized(first))).await;
        store.patch("cm", name, sized(second)).await;
    }
    store.delete("cm", "went").await;
    store.create(event("noted")).await;
    let before = [store.list("cm", "").await, store.list("events", "").await, store.list("ns", "").await];
    store.restart().await;
    assert_eq!([store.list("cm", "").await, store.list("events", "").await, store.list("ns", "").await], before);
}

#[tokio::test]
async fn writes_that_fill_the_journal_many_times_over_are_there_after_a_restart() {
    let mut store = TestStore::start().await;
    for round in 0..24 {
        let text = round.to_string().repeat(500_000);
        store.create(with(config_map(&format!("map-{round}")), json!({"data": {"text": text}}))).await;
        if round % 3 == 2 {
            store.delete("cm", &format!("map-{}", round / 2)).await;
        }
    }
    let before = store.list("cm", "").await;
    store.restart().await;
    assert!(store.list("cm", "").await == before);
}

#[tokio::test]
async fn a_watch_across_a_restart_goes_on_exactly_or_is_told_to_relist() {
    let mut store = TestStore::start().await;
    let behind = revision_of(&store.create(config_map("missed")).await) - 1;
    store.restart().await;
    store.create(config_map("after")).await;
    assert_eq!(events(&mut watch(&store, "app", behind).await, 1).await, Err(Code::OutOfRange));
    let resumed = events(&mut watch(&store, "app", behind + 1).await, 1).await.unwrap();
    assert_eq!(resumed, [(EventType::Added, "after".to_owned(), behind + 2)]);
}

/// On etcd, the batch takes many transactions, and so does each of the last two writes.
#[tokio::test]
async fn a_long_batch_and_writes_of_any_size_are_the_same_after_a_restart() {
    let mut store = TestStore::start().await;
    store.create(namespace("noisy")).await;
    let events = (0..300)
        .map(|number| with(event(&format!("noisy/e{number}")), json!({"involvedObject": {"namespace": "noisy"}})));
    let maps =
        (0..300).map(|number| with(config_map(&format!("m{number}")), json!({"data": {"text": "x".repeat(12_000)}})));
    let long_name = bare("rbac.authorization.k8s.io/v1", "ClusterRole", "long");
    let long_name = with(long_name, json!({"metadata": {"name": "n".repeat(1_200_000)}}));
    let create = |object: Value| Write {
        request: Some(Request::Create(CreateRequest { json: object.to_string().into(), ..Default::default() })),
        after_previous: true,
    };
    let writes = events.chain(maps).chain([long_name]).map(create).collect();
    store.client().store().batch(BatchRequest { writes, ..Default::default() }).await.unwrap();
    assert_eq!(store.list("events", "").await.len(), 300);
    store.create(with(config_map("escaped"), json!({"data": {"text": "\n".repeat(1_000_000)}}))).await;
    store.delete("ns", "noisy").await;
    let finalized = with(store.get("ns", "noisy").await.unwrap(), json!({"spec": {"finalizers": []}}));
    let (json, subresource) = (finalized.to_string().into(), "finalize".into());
    store.write(Request::Update(UpdateRequest { json, subresource, ..Default::default() })).await.unwrap();

    let before =
        [store.list("cm", "app").await, store.list("clusterroles", "app").await, store.list("events", "").await];
    assert_eq!(before.each_ref().map(Vec::len), [301, 1, 0]);
    store.restart().await;
    assert!(
        [store.list("cm", "app").await, store.list("clusterroles", "app").await, store.list("events", "").await]
            == before
    );
}

#[tokio::test]
async fn a_crash_loses_no_acknowledged_write_and_no_revision_is_used_again() {
    let store = TestStore::start_on_sled(|_| {}).await;
    let kept = store.create(config_map("kept")).await;
    let last = revision_of(&store.create(event("unsynced")).await);
    let heir = start_on_copy(folder_of(&store)).await;
    assert_eq!(heir.get("cm", "kept").await, Some(kept));
    assert!(revision_of(&heir.create(config_map("next")).await) > last);
    assert_eq!(events(&mut watch(&heir, "app", last).await, 1).await, Err(Code::OutOfRange));
}

#[tokio::test]
async fn a_folder_that_is_in_use_newer_or_emptied_is_refused() {
    let mut store = TestStore::start_on_sled(|_| {}).await;
    let folder = folder_of(&store).join("store");
    assert!(refusal(folder_of(&store)).unwrap().contains("is in use by another Muster"));
    store.stop().await;

    fs::write(folder.join("format"), format!("{}\n", FORMAT_VERSION + 1)).unwrap();
    assert!(refusal(folder_of(&store)).unwrap().contains("use a newer Muster"));
    fs::write(folder.join("format"), format!("{FORMAT_VERSION}\n")).unwrap();
    fs::remove_dir_all(checkpoint_in(folder_of(&store))).unwrap();
    assert!(refusal(folder_of(&store)).unwrap().contains("is damaged"));
}
