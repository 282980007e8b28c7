//! How far behind a reader can be.

use muster_proto::ListRequest;
use muster_testkit::{TestStore, objects::config_map};
use serde_json::json;

use crate::{
    revision_of,
    streams::{events, watch},
};

const OBJECT_BYTES: usize = 200_000;
const ROUNDS: usize = 60;

async fn with_history_of_five_changes() -> TestStore {
    TestStore::start_with(|config| config.limits.history_bytes = 5 * OBJECT_BYTES).await
}

async fn rewrite(store: &TestStore, round: usize) -> u64 {
    let text = format!("{round:05}").repeat(OBJECT_BYTES / 5);
    revision_of(&store.patch("cm", "bulky", json!({"data": {"n": text}})).await)
}

#[tokio::test]
async fn trimming_large_objects_keeps_all_that_fits() {
    let store = with_history_of_five_changes().await;
    store.create(config_map("bulky")).await;
    for round in 0..12 {
        let latest = rewrite(&store, round).await;
        if round >= 3 {
            assert_eq!(events(&mut watch(&store, "app", latest - 3).await, 3).await.unwrap()[2].2, latest);
        }
    }
}

#[tokio::test]
async fn an_open_watch_that_falls_far_behind_misses_nothing() {
    let store = with_history_of_five_changes().await;
    let start = revision_of(&store.create(config_map("bulky")).await);
    let mut slow = watch(&store, "app", start).await;
    for round in 0..ROUNDS {
        rewrite(&store, round).await;
    }
    assert_eq!(events(&mut slow, ROUNDS).await.unwrap()[ROUNDS - 1].2, start + ROUNDS as u64);

    // What the watch has taken is no longer kept for it.
    rewrite(&store, ROUNDS).await;
    assert_eq!(events(&mut watch(&store, "app", start).await, 1).await, Err(tonic::Code::OutOfRange));
}

#[tokio::test]
async fn a_watch_can_start_from_a_list_that_a_burst_of_writes_followed() {
    let store = with_history_of_five_changes().await;
    store.create(config_map("bulky")).await;
    let request = ListRequest { resource: "cm".into(), ..Default::default() };
    let listed = store.client().store().list(request).await.unwrap().into_inner().revision;
    for round in 0..10 {
        rewrite(&store, round).await;
    }
    assert_eq!(events(&mut watch(&store, "app", listed).await, 10).await.unwrap()[0].2, listed + 1);
}
