use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use muster_apiserver::MAX_OBJECT_BYTES;
use muster_model::{Reason, schema::MAX_DEPTH, selector::MAX_SELECTOR_BYTES};
use muster_proto::{BatchRequest, CreateRequest, ListRequest, WatchRequest, write::Request};
use muster_testkit::{
    PATIENCE, TestStore,
    objects::{bare, config_map, pod, with},
};
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::timeout};
use tonic::Code;

use crate::names;

pub fn event(name: &str) -> Value {
    with(bare("v1", "Event", name), json!({"involvedObject": {"kind": "Pod", "namespace": "default", "name": "web"}}))
}

#[tokio::test]
async fn an_object_may_be_as_large_as_etcd_allows() {
    let store = TestStore::start().await;
    let sized = |name, bytes| {
        with(pod(name), json!({"spec": {"containers": [{"name": "a", "image": "a", "args": ["x".repeat(bytes)]}]}}))
    };
    store.create(sized("under", MAX_OBJECT_BYTES - 2048)).await;
    assert_eq!(
        store.try_create(sized("over", MAX_OBJECT_BYTES)).await.unwrap_err().reason,
        Reason::RequestEntityTooLarge
    );
    store.create(with(config_map("escaped"), json!({"data": {"lines": "\n".repeat(1_000_000)}}))).await;
}

#[tokio::test]
async fn a_body_may_be_3_mib_and_nest_to_the_limit() {
    let store = TestStore::start().await;
    let send = async |name: &str, extra: String| {
        let json = format!(r#"{{"metadata":{{"name":"{name}"}},"extra":{extra}}}"#).into();
        let request = CreateRequest { resource: "cm".into(), json, ..Default::default() };
        store.write(Request::Create(request)).await.map(drop).map_err(|status| status.code)
    };
    let (padded, nested) = (|bytes| " ".repeat(bytes) + "0", |depth| "[".repeat(depth) + &"]".repeat(depth));
    assert_eq!([send("a", padded((3 << 20) - 100)).await, send("b", padded(3 << 20)).await], [Ok(()), Err(413)]);
    assert_eq!([send("c", nested(MAX_DEPTH - 1)).await, send("d", nested(MAX_DEPTH)).await], [Ok(()), Err(400)]);
}

#[tokio::test]
async fn a_selector_has_a_longest_length() {
    let store = TestStore::start().await;
    let list = async |bytes| {
        let request =
            ListRequest { resource: "cm".into(), label_selector: format!("{:bytes$}", "app"), ..Default::default() };
        store.client().store().list(request).await.map(drop).map_err(|error| error.code())
    };
    assert_eq!(
        [list(MAX_SELECTOR_BYTES).await, list(MAX_SELECTOR_BYTES + 1).await],
        [Ok(()), Err(Code::InvalidArgument)]
    );
}

#[tokio::test]
async fn pods_stop_at_their_limit_until_one_goes() {
    let store = TestStore::start_with(|config| config.limits.pods = 1).await;
    store.create(pod("a")).await;
    assert!(store.try_create(pod("b")).await.unwrap_err().message.contains("at its limit of 1 Pods"));
    store.delete("pods", "a").await;
    store.create(pod("b")).await;
}

#[tokio::test]
async fn watches_stop_at_their_limit_and_other_calls_go_on() {
    let store = TestStore::start_with(|config| config.limits.watches = 1).await;
    let open =
        async || store.client().store().watch(WatchRequest { resource: "cm".into(), ..Default::default() }).await;
    let _held = open().await.unwrap();
    assert_eq!(open().await.unwrap_err().code(), Code::ResourceExhausted);
    store.create(config_map("still-served")).await;
}

#[tokio::test]
async fn calls_in_flight_stop_at_their_limit_until_one_ends() {
    let store = TestStore::start_with(|config| config.limits.requests_in_flight = 1).await;
    let until_lists_give = async |wanted: Option<Code>| {
        let list =
            async || store.client().store().list(ListRequest { resource: "ns".into(), ..Default::default() }).await;
        while list().await.err().map(|error| error.code()) != wanted {}
    };
    let (end, ended) = oneshot::channel::<BatchRequest>();
    let (ended, mut client) = (ended.shared(), store.client().store());
    // A dry run stays in flight until its input ends. It is tried again if a list holds the one place.
    tokio::spawn(
        async move { while client.dry_run(ended.clone().into_stream().map(Result::unwrap)).await.is_err() {} },
    );
    timeout(PATIENCE, until_lists_give(Some(Code::ResourceExhausted))).await.unwrap();
    end.send(BatchRequest::default()).unwrap();
    timeout(PATIENCE, until_lists_give(None)).await.unwrap();
}

#[tokio::test]
async fn the_oldest_events_go_when_there_are_too_many() {
    let store = TestStore::start_with(|config| config.limits.events = 2).await;
    for name in ["a", "b"] {
        store.create(event(name)).await;
    }
    store.patch("events", "a", json!({"count": 2})).await;
    store.create(event("c")).await;
    assert_eq!(names(&store.list("events", "").await), ["a", "c"]);
}

#[tokio::test]
async fn an_event_expires_with_no_other_write_to_prompt_it() {
    let store = TestStore::start_with(|config| config.limits.event_lifetime = Duration::from_millis(50)).await;
    store.create(event("brief")).await;
    store.until_gone("events", "brief").await;
}
