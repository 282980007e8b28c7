use muster_grpc::from_grpc;
use muster_model::{Reason, Status};
use muster_proto::{Encoding, Form, ListRequest};
use muster_testkit::{
    TestStore,
    objects::{config_map, pod, with},
};
use serde_json::{Value, json};

use crate::{names, revision_of};

async fn page(store: &TestStore, request: ListRequest) -> Result<(Vec<Value>, String), Status> {
    let request = ListRequest { encoding: Encoding::Bytes.into(), ..request };
    let response = store.client().store().list(request).await.map_err(|error| from_grpc(&error))?.into_inner();
    Ok((response.items.iter().map(|item| serde_json::from_slice(&item.json).unwrap()).collect(), response.r#continue))
}

fn labelled(limit: i64, token: &str) -> ListRequest {
    ListRequest {
        resource: "cm".into(),
        label_selector: "app".into(),
        limit,
        r#continue: token.into(),
        ..Default::default()
    }
}

#[tokio::test]
async fn all_pages_come_from_one_snapshot() {
    let store = TestStore::start().await;
    for name in ["a", "c", "e", "g"] {
        store.create(config_map(name)).await;
    }
    let (first, token) = page(&store, labelled(1, "")).await.unwrap();
    store.delete("cm", "c").await;
    store.create(config_map("d")).await;
    store.patch("cm", "e", json!({"data": {"n": "1"}})).await;
    store.patch("cm", "e", json!({"data": {"n": "2"}})).await;
    let (rest, token) = page(&store, labelled(3, &token)).await.unwrap();
    assert_eq!((names(&first), names(&rest), token.as_str()), (vec!["a"], vec!["c", "e", "g"], ""));
    assert_eq!(rest[1]["data"], Value::Null);
}

#[tokio::test]
async fn the_remaining_count_is_of_the_snapshot_too() {
    let store = TestStore::start().await;
    for name in ["a", "b", "c", "d"] {
        store.create(pod(name)).await;
    }
    let list = async |token: String| {
        let request = ListRequest { resource: "pods".into(), limit: 1, r#continue: token, ..Default::default() };
        store.client().store().list(request).await.unwrap().into_inner()
    };
    let first = list(String::new()).await;
    store.delete("pods", "c").await;
    store.create(pod("e")).await;
    store.create(pod("f")).await;
    assert_eq!((first.remaining_item_count, list(first.r#continue).await.remaining_item_count), (Some(3), Some(2)));
}

#[tokio::test]
async fn a_token_expires_with_the_history() {
    let store = TestStore::start_with(|config| {
        config.limits.history_bytes = 0;
        config.limits.held_history_bytes = 0;
    })
    .await;
    store.create(config_map("a")).await;
    store.create(config_map("b")).await;
    let (_, token) = page(&store, labelled(1, "")).await.unwrap();
    for round in 0..4 {
        store.patch("cm", "b", json!({"data": {"n": round.to_string().repeat(100_000)}})).await;
    }
    let expired = page(&store, labelled(1, &token)).await.unwrap_err();
    assert_eq!(expired.reason, Reason::Expired);
    store.create(config_map("c")).await;
    let (rest, _) = page(&store, labelled(5, &expired.r#continue.unwrap())).await.unwrap();
    assert_eq!(names(&rest), ["b", "c"]);
    assert_eq!(page(&store, labelled(1, "nonsense")).await.unwrap_err().reason, Reason::BadRequest);
}

#[tokio::test]
async fn a_resource_version_is_exact_a_floor_or_too_large() {
    let store = TestStore::start().await;
    let then = revision_of(&store.create(config_map("a")).await);
    store.create(config_map("b")).await;
    let at = async |revision: u64, mode: &str| {
        let request = ListRequest {
            resource_version: revision.to_string(),
            resource_version_match: mode.into(),
            ..labelled(0, "")
        };
        page(&store, request).await.map(|(items, _)| items.len()).map_err(|status| status.code)
    };
    assert_eq!([at(then, "Exact").await, at(then, "NotOlderThan").await, at(then, "").await], [Ok(1), Ok(2), Ok(2)]);
    assert_eq!(
        [at(then + 99, "").await, at(0, "Exact").await, at(then, "Newest").await],
        [Err(504), Err(422), Err(422)]
    );
}

#[tokio::test]
async fn fields_select_and_rows_have_cells() {
    let store = TestStore::start().await;
    store.create(pod("waiting")).await;
    store.create(with(pod("placed"), json!({"spec": {"nodeName": "node-0"}}))).await;
    let rows = |fields: &str| ListRequest {
        resource: "po".into(),
        field_selector: fields.into(),
        form: Form::Row.into(),
        ..Default::default()
    };
    let (found, _) = page(&store, rows("spec.nodeName!=,status.phase=Pending")).await.unwrap();
    assert_eq!((found.len(), &found[0]["cells"][0]), (1, &json!("placed")));
    assert_eq!(found[0]["object"]["kind"], "PartialObjectMetadata");
    assert_eq!(
        page(&store, rows("spec.hostname=a")).await.unwrap_err().message,
        "field label not supported: spec.hostname"
    );
}
