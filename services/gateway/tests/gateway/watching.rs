//! Watches.

use muster_model::Json;
use muster_testkit::objects::config_map;
use serde_json::{Value, json};

use crate::harness::{MAPS, METADATA, TABLE, TestGateway, names};

fn brief(event: &Value) -> String {
    format!("{} {} {}", event["type"].str(), event["object"]["kind"].str(), event["object"]["metadata"]["name"].str())
}

#[tokio::test]
async fn a_watch_gives_the_present_then_each_change_and_ends_with_the_gateway() {
    let gateway = TestGateway::start().await;
    gateway.store.create(config_map("a")).await;
    let mut watch = gateway.follow(&format!("{MAPS}?watch=true&labelSelector=app&pretty=true"), "*/*").await;
    gateway.store.patch("configmaps", "a", json!({"data": {"k": "v"}})).await;
    gateway.store.delete("configmaps", "a").await;
    for expected in ["ADDED ConfigMap a", "MODIFIED ConfigMap a", "DELETED ConfigMap a"] {
        assert_eq!(brief(&watch.event().await), expected);
    }
    gateway.stop.cancel();
    assert_eq!(watch.line().await, None);
}

#[tokio::test]
async fn initial_events_end_with_a_bookmark_from_which_a_watch_resumes() {
    let gateway = TestGateway::start().await;
    gateway.store.create(config_map("a")).await;
    let path = format!("{MAPS}?watch=1&labelSelector=app");
    let initial = format!("{path}&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true");
    let mut watch = gateway.follow(&initial, METADATA).await;
    assert_eq!(brief(&watch.event().await), "ADDED PartialObjectMetadata a");
    let bookmark = watch.event().await;
    assert_eq!(brief(&bookmark), "BOOKMARK PartialObjectMetadata ");
    assert_eq!(bookmark["object"]["metadata"]["annotations"], json!({"k8s.io/initial-events-end": "true"}));

    gateway.store.create(config_map("b")).await;
    let revision = bookmark["object"]["metadata"]["resourceVersion"].str();
    let mut resumed = gateway.follow(&format!("{path}&resourceVersion={revision}"), "*/*").await;
    assert_eq!(brief(&resumed.event().await), "ADDED ConfigMap b");
}

#[tokio::test]
async fn a_table_watch_gives_its_columns_once() {
    let gateway = TestGateway::start().await;
    let mut watch = gateway.follow(&format!("{MAPS}?watch=1&labelSelector=app"), TABLE).await;
    for (name, has_columns) in [("a", true), ("b", false)] {
        gateway.store.create(config_map(name)).await;
        let table = watch.event().await["object"].take();
        assert_eq!((table["rows"][0]["cells"][0].str(), table["columnDefinitions"].is_set()), (name, has_columns));
    }
}

#[tokio::test]
async fn a_watch_ends_cleanly_when_its_time_is_up_or_its_store_goes() {
    let mut gateway = TestGateway::start().await;
    gateway.store.create(config_map("a")).await;
    let path = "/api/v1/watch/namespaces/default/configmaps/a";
    assert_eq!(brief(&gateway.get(&format!("{path}?timeoutSeconds=1")).await.json), "ADDED ConfigMap a");

    let mut watch = gateway.follow(path, "*/*").await;
    watch.event().await;
    gateway.store.stop().await;
    assert_eq!(watch.line().await, None);
}

#[tokio::test]
async fn expiry_is_an_event_and_a_bad_selector_is_a_status_code() {
    let mut gateway = TestGateway::start().await;
    let old = gateway.store.create(config_map("a")).await["metadata"]["resourceVersion"].take();
    gateway.store.create(config_map("b")).await;
    // History does not outlast a restart.
    gateway.store.restart().await;
    let expired = gateway.get(&format!("{MAPS}?watch=1&resourceVersion={}", old.str())).await;
    assert_eq!((expired.code, expired.json["type"].str()), (200, "ERROR"));
    assert_eq!((expired.json["object"]["code"].int(), expired.json["object"]["reason"].str()), (410, "Expired"));
    assert_eq!(gateway.get(&format!("{MAPS}?watch=1&labelSelector=a+b")).await.code, 400);
}

#[tokio::test]
async fn a_watch_from_the_future_gives_only_what_follows_it_and_a_list_waits_for_it() {
    let gateway = TestGateway::start().await;
    let first = gateway.store.create(config_map("a")).await;
    let future = first["metadata"]["resourceVersion"].str().parse::<u64>().unwrap() + 1;
    let path = format!("{MAPS}?labelSelector=app&resourceVersion={future}");
    let mut watch = gateway.follow(&format!("{path}&watch=1"), "*/*").await;
    let (list, _) = tokio::join!(gateway.get(&path), gateway.store.create(config_map("b")));
    assert_eq!(names(&list.json["items"]), ["a", "b"]);
    gateway.store.create(config_map("c")).await;
    assert_eq!(brief(&watch.event().await), "ADDED ConfigMap c");
}
