//! The limit on stored bytes.

use muster_proto::{CreateRequest, PatchRequest, WriteOptions, write::Request};
use muster_testkit::{
    TestStore,
    objects::{config_map, pod, with, workload},
};
use serde_json::{Value, json};

const REFUSAL: &str = "the cluster is at its limit of 640Ki of stored objects, which --max-stored-bytes sets";

/// The built-in objects and some ballast take all but 256 KiB of its limit.
async fn small_store() -> TestStore {
    let store = TestStore::start_with(|config| config.limits.stored_bytes = 640 << 10).await;
    let mut ballast = 384 << 10;
    let others = ["apiservices", "flowschemas", "prioritylevelconfigurations", "serviceaccounts"];
    for table in muster_rbac::TABLES.into_iter().chain(others) {
        ballast -= store.list(table, "").await.iter().map(|object| object.to_string().len() + 768).sum::<usize>();
    }
    store.create(with(config_map("ballast"), data(ballast))).await;
    store
}

fn data(bytes: usize) -> Value {
    json!({"data": {"text": "x".repeat(bytes)}})
}

/// Leaves less room than the smallest object takes.
async fn fill(store: &TestStore) {
    for bytes in [50_000, 5_000, 0] {
        for number in 0.. {
            let map = with(config_map(&format!("filler-{bytes}-{number}")), data(bytes));
            if let Err(refusal) = store.try_create(map).await {
                assert!(refusal.code == 403 && refusal.message.contains(REFUSAL), "{refusal}");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_full_store_refuses_growth_and_a_delete_makes_room() {
    let mut store = small_store().await;
    fill(&store).await;
    store.restart().await;
    assert!(store.try_create(config_map("more")).await.unwrap_err().message.contains(REFUSAL));
    assert!(store.try_patch("cm", "filler-50000-0", data(52_000)).await.unwrap_err().message.contains(REFUSAL));
    store.patch("cm", "filler-50000-0", json!({"data": {"text": "y".repeat(50_000)}})).await;
    store.delete("cm", "filler-50000-0").await;
    store.create(with(config_map("more"), data(40_000))).await;
}

#[tokio::test]
async fn a_full_store_can_report_and_wind_down_within_a_bounded_reserve() {
    let store = small_store().await;
    store.create(workload("ReplicaSet", "web", 9)).await;
    store.create(with(pod("held"), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    fill(&store).await;
    let report = |bytes: usize| json!({"status": {"message": "x".repeat(bytes)}});
    store.patch("pods/status", "held", report(5_000)).await;
    assert!(store.try_patch("pods/status", "held", report(360_000)).await.unwrap_err().message.contains(REFUSAL));

    store.patch("rs", "web", json!({"spec": {"replicas": 0}})).await;
    store.delete("pods", "held").await;
    store.patch("pods", "held", json!({"metadata": {"finalizers": null}})).await;
    assert_eq!(store.get("pods", "held").await, None);
}

#[tokio::test]
async fn replicas_of_one_template_stop_at_the_limit_too() {
    let store = small_store().await;
    let metadata = json!({"name": null, "generateName": "web-", "annotations": {"bulk": "x".repeat(8_000)}});
    let json = with(pod("web"), json!({"metadata": metadata})).to_string().into();
    let request = Request::Create(CreateRequest { json, ..Default::default() });
    let mut made = 0;
    while made < 100 && store.write(request.clone()).await.is_ok() {
        made += 1;
    }
    assert!((20..30).contains(&made), "{made} Pods of 9 kB were made");
}

#[tokio::test]
async fn replicas_can_be_lowered_by_a_new_manager_even_when_the_reserve_is_used_up() {
    let store = small_store().await;
    let options = |manager: &str| Some(WriteOptions { field_manager: manager.into(), ..Default::default() });
    let json = workload("ReplicaSet", "web", 9).to_string().into();
    store
        .write(Request::Create(CreateRequest { json, options: options("maker"), ..Default::default() }))
        .await
        .unwrap();
    store.create(pod("chatty")).await;
    fill(&store).await;
    let mut bytes = 0;
    for step in [50_000, 5_000, 500, 50] {
        while store
            .try_patch("pods/status", "chatty", json!({"status": {"message": "x".repeat(bytes + step)}}))
            .await
            .is_ok()
        {
            bytes += step;
        }
    }
    let json = json!({"spec": {"replicas": 1}}).to_string().into();
    let patch = PatchRequest {
        resource: "rs".into(),
        name: "web".into(),
        json,
        options: options("another"),
        ..Default::default()
    };
    store.write(Request::Patch(patch)).await.unwrap();
}

#[tokio::test]
async fn events_have_a_share_of_their_own() {
    let store = small_store().await;
    let long =
        |number: usize| with(crate::limits::event(&format!("event-{number}")), json!({"message": "x".repeat(10_000)}));
    for number in 0..14 {
        store.create(long(number)).await;
    }
    assert!(store.try_create(with(long(14), json!({"reason": "x".repeat(10_000)}))).await.is_err());
    store.create(with(config_map("large"), data(230_000))).await;
}
