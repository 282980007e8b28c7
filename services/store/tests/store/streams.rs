use muster_model::{Json, Revision};
use muster_proto::{
    BatchRequest, Encoding, EventType, FollowRequest, FollowResponse, Source, WatchRequest, WatchResponse,
};
use muster_testkit::{
    PATIENCE, TestStore,
    objects::{app_definition, bare, config_map, namespace, pod, with},
};
use serde_json::{Value, json};
use tokio::time::timeout;
use tonic::{Code, Streaming};

use crate::revision_of;

pub async fn watch(store: &TestStore, labels: &str, after: Revision) -> Streaming<WatchResponse> {
    let request = WatchRequest {
        resource: "cm".into(),
        label_selector: labels.into(),
        resource_version: after.to_string(),
        encoding: Encoding::Bytes.into(),
        ..Default::default()
    };
    store.client().apart().store().watch(request).await.unwrap().into_inner()
}

/// The next events, each as its type, name and revision. Bookmarks are left out unless they end a snapshot.
pub async fn events(
    stream: &mut Streaming<WatchResponse>,
    count: usize,
) -> Result<Vec<(EventType, String, Revision)>, Code> {
    let mut seen = Vec::new();
    while seen.len() < count {
        let response = timeout(PATIENCE, stream.message()).await.unwrap().map_err(|error| error.code())?.unwrap();
        for event in
            response.events.iter().filter(|event| event.r#type() != EventType::Bookmark || event.end_of_snapshot)
        {
            let object: Value = serde_json::from_slice(&event.json).unwrap_or_default();
            assert!(object.is_null() || revision_of(&object) == event.revision);
            seen.push((event.r#type(), object["metadata"]["name"].str().to_owned(), event.revision));
        }
    }
    Ok(seen)
}

async fn next(stream: &mut Streaming<FollowResponse>) -> FollowResponse {
    timeout(PATIENCE, stream.message()).await.unwrap().unwrap().unwrap()
}

#[tokio::test]
async fn a_watch_gives_a_snapshot_a_bookmark_and_changes_as_its_selector_sees_them() {
    let store = TestStore::start().await;
    let lamp = |state: &str| json!({"metadata": {"labels": {"lamp": state}}});
    let start = revision_of(&store.create(with(config_map("hall"), lamp("on"))).await);
    let mut stream = watch(&store, "lamp=on", 0).await;
    store.create(config_map("porch")).await;
    store.patch("cm", "porch", lamp("on")).await;
    store.patch("cm", "porch", json!({"data": {"n": "1"}})).await;
    store.patch("cm", "hall", lamp("off")).await;
    store.delete("cm", "porch").await;
    let expected = [
        (EventType::Added, "hall", 0),
        (EventType::Bookmark, "", 0),
        (EventType::Added, "porch", 2),
        (EventType::Modified, "porch", 3),
        (EventType::Deleted, "hall", 4),
        (EventType::Deleted, "porch", 5),
    ];
    let expected = expected.map(|(kind, name, step)| (kind, name.to_owned(), start + step));
    assert_eq!(events(&mut stream, 6).await.unwrap(), expected);
    assert_eq!(events(&mut watch(&store, "lamp=on", start + 3).await, 2).await.unwrap(), expected[4..]);
}

#[tokio::test]
async fn bookmarks_keep_a_quiet_watch_resumable() {
    let store = TestStore::start().await;
    let start = revision_of(&store.create(config_map("noise")).await);
    let mut quiet = watch(&store, "app=nothing", start).await;
    let latest = revision_of(&store.patch("cm", "noise", json!({"data": {"n": "1"}})).await);
    loop {
        if let Some(event) = timeout(PATIENCE, quiet.message()).await.unwrap().unwrap().unwrap().events.first() {
            return assert_eq!((event.r#type(), event.revision), (EventType::Bookmark, latest));
        }
    }
}

#[tokio::test]
async fn a_reader_that_stalls_holds_up_nobody_and_is_told_to_relist() {
    const ROUNDS: usize = 60;
    let store = TestStore::start_with(|config| {
        config.limits.history_bytes = 1 << 20;
        config.limits.held_history_bytes = 1 << 20;
    })
    .await;
    let start = revision_of(&store.create(config_map("bulky")).await);
    let (mut stalled, mut brisk) = (watch(&store, "app", start).await, watch(&store, "app", start).await);
    for round in 0..ROUNDS {
        store.patch("cm", "bulky", json!({"data": {"n": format!("{round:05}").repeat(40_000)}})).await;
        assert_eq!(events(&mut brisk, 1).await.unwrap()[0].2, start + 1 + round as u64);
    }
    assert_eq!(events(&mut stalled, ROUNDS).await, Err(Code::OutOfRange));
}

#[tokio::test]
async fn churn_in_one_table_does_not_expire_a_watch_of_another() {
    let store = TestStore::start_with(|config| config.limits.history_bytes = 64 << 10).await;
    let start = revision_of(&store.create(namespace("busy")).await);
    store.create(config_map("calm")).await;
    for round in 0..20 {
        store
            .patch("ns", "busy", json!({"metadata": {"annotations": {"n": format!("{round:05}").repeat(4_000)}}}))
            .await;
    }
    assert_eq!(events(&mut watch(&store, "app", start).await, 1).await.unwrap()[0].1, "calm");
}

#[tokio::test]
async fn a_follower_gets_its_sources_in_one_order_and_hears_when_it_has_passed_its_batch() {
    let store = TestStore::start().await;
    let start = revision_of(&store.create(config_map("before")).await);
    store.create(pod("one")).await;
    store.create(config_map("two")).await;
    store.delete("pods", "one").await;
    let source = |resource: &str| Source { resource: resource.into(), ..Default::default() };
    let request = FollowRequest {
        sources: ["cm", "gadgets", "pods"].map(source).into(),
        after_revision: start,
        follower: "me".into(),
    };
    let mut stream = store.client().store().follow(request).await.unwrap().into_inner();
    let seen: Vec<_> =
        next(&mut stream).await.deltas.iter().map(|delta| (delta.source, delta.json.is_empty())).collect();
    assert_eq!(seen, [(2, false), (0, false), (2, false), (2, true)]);

    store.create(bare("v1", "Secret", "unfollowed")).await;
    let batch =
        store.client().store().batch(BatchRequest { follower: "me".into(), ..Default::default() }).await.unwrap();
    assert_eq!(next(&mut stream).await.revision, batch.into_inner().revision);
}

#[tokio::test]
async fn a_long_backlog_reaches_a_follower_whole_and_in_order() {
    let store = TestStore::start().await;
    let start = revision_of(&store.create(config_map("before")).await);
    let bulk = json!({"metadata": {"annotations": {"bulk": "x".repeat(200_000)}}});
    for round in 0..20 {
        store.create(with(if round % 3 == 0 { pod } else { config_map }(&format!("n{round}")), bulk.clone())).await;
    }
    let sources = ["pods", "cm"].map(|resource| Source { resource: resource.into(), ..Default::default() }).into();
    let request = FollowRequest { sources, after_revision: start, ..Default::default() };
    let (mut stream, mut revisions) = (store.client().store().follow(request).await.unwrap().into_inner(), Vec::new());
    while revisions.len() < 20 {
        let response = next(&mut stream).await;
        revisions.extend(response.deltas.iter().map(|delta| delta.revision - start));
        assert_eq!(revisions.last(), Some(&(response.revision - start)));
        assert!(response.deltas.len() <= 2);
    }
    assert_eq!(revisions, (1..=20).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_follower_can_ask_for_some_fields_of_the_objects_that_have_another() {
    let store = TestStore::start().await;
    store.create(pod("plain")).await;
    store
        .create(with(
            pod("mounting"),
            json!({"spec": {"automountServiceAccountToken": false, "volumes": [{"name": "scratch", "emptyDir": {}}]}}),
        ))
        .await;
    let paths = vec!["metadata.name".into(), "spec.volumes.name".into()];
    let sources = vec![Source {
        resource: "pods".into(),
        paths,
        having: "spec.volumes.csi,spec.volumes.emptyDir".into(),
        ..Default::default()
    }];
    let request = FollowRequest { sources, ..Default::default() };
    let deltas = next(&mut store.client().store().follow(request).await.unwrap().into_inner()).await.deltas;
    let texts: Vec<_> = deltas.into_iter().map(|delta| delta.json).collect();
    assert_eq!(texts, [r#"{"metadata":{"name":"mounting"},"spec":{"volumes":[{"name":"scratch"}]}}"#]);
}

#[tokio::test]
async fn a_follower_must_list_again_when_a_kind_is_withdrawn_or_comes_back_with_its_objects() {
    let store = TestStore::start().await;
    let definition = app_definition(json!({}), json!({}));
    store.create(definition.clone()).await;
    let before = revision_of(&store.create(bare("example.com/v1", "App", "web")).await);
    let serve = async |is_served: bool| {
        let version = with(definition["spec"]["versions"][0].clone(), json!({"served": is_served}));
        revision_of(&store.patch("crds", "apps.example.com", json!({"spec": {"versions": [version]}})).await)
    };
    let follow = async |resource: &str, after_revision| {
        let sources = vec![Source { resource: resource.into(), ..Default::default() }];
        let request = FollowRequest { sources, after_revision, ..Default::default() };
        store.client().store().follow(request).await.map(tonic::Response::into_inner)
    };
    let first_frame = async |resource, after| follow(resource, after).await?.message().await;
    let is_expired =
        async |resource, after| first_frame(resource, after).await.is_err_and(|error| error.code() == Code::OutOfRange);

    let withdrawn = serve(false).await;
    assert!(is_expired("*", before).await);
    let mut open = follow("*", withdrawn).await.unwrap();
    next(&mut open).await;
    let back = serve(true).await;
    assert_eq!(timeout(PATIENCE, open.message()).await.unwrap().unwrap_err().code(), Code::OutOfRange);
    assert!(is_expired("*", withdrawn).await && is_expired("apps.example.com", withdrawn).await);
    assert!(!is_expired("*", back).await);
    assert!(!is_expired("pods", before).await, "a follower of built-in kinds has missed nothing");
}
