//! The `StreamBatches` call.

use futures_util::{StreamExt, TryStreamExt, stream};
use muster_client::Client;
use muster_proto::{BatchRequest, BatchResponse, CreateRequest, Write, write::Request, write_result::Outcome};
use muster_testkit::{PATIENCE, TestStore, objects::config_map};
use tokio::{sync::oneshot, time::timeout};
use tonic::{Code, Streaming};

fn creating(names: &[&str]) -> BatchRequest {
    let create =
        |name| Request::Create(CreateRequest { json: config_map(name).to_string().into(), ..Default::default() });
    let writes = names.iter().map(|name| Write { request: Some(create(name)), after_previous: false }).collect();
    BatchRequest { writes, ..Default::default() }
}

fn codes(response: BatchResponse) -> Vec<i32> {
    let code = |outcome| if let Some(Outcome::Failed(failure)) = outcome { failure.code } else { 201 };
    response.results.into_iter().map(|result| code(result.outcome)).collect()
}

/// Sends one batch, and leaves the stream open until the sender is dropped.
async fn hold_open(client: &Client, name: &str) -> Result<(oneshot::Sender<()>, Streaming<BatchResponse>), Code> {
    let (open, closed) = oneshot::channel();
    let batches = stream::iter([creating(&[name])]).chain(stream::pending()).take_until(closed);
    let mut responses = client.store().stream_batches(batches).await.map_err(|error| error.code())?.into_inner();
    assert_eq!(codes(timeout(PATIENCE, responses.message()).await.unwrap().unwrap().unwrap()), [201]);
    Ok((open, responses))
}

#[tokio::test]
async fn batches_are_answered_in_order_and_a_failed_write_does_not_end_the_stream() {
    let store = TestStore::start().await;
    let batches = stream::iter([creating(&["a", "b"]), creating(&["b", "c"]), creating(&[]), creating(&["d"])]);
    let responses = store.client().store().stream_batches(batches).await.unwrap().into_inner();
    let all: Vec<_> = timeout(PATIENCE, responses.map_ok(codes).try_collect()).await.unwrap().unwrap();
    assert_eq!(all, [vec![201, 201], vec![409, 201], vec![], vec![201]]);
}

#[tokio::test]
async fn a_stream_needs_the_token_even_where_reads_are_open() {
    let store = TestStore::start_with(|config| config.open_reads = true).await;
    let stranger = Client::new(&store.address(), "").unwrap();
    assert_eq!(hold_open(&stranger, "a").await.unwrap_err(), Code::Unauthenticated);
}

#[tokio::test]
async fn streams_stop_at_their_limit_until_one_ends_and_calls_go_on() {
    let store = TestStore::start_with(|config| config.limits.requests_in_flight = 2).await;
    let client = store.client();
    let held = [hold_open(&client, "a").await.unwrap(), hold_open(&client, "b").await.unwrap()];
    assert_eq!(hold_open(&client, "c").await.unwrap_err(), Code::ResourceExhausted);
    store.create(config_map("still-served")).await;
    drop(held);
    timeout(PATIENCE, async { while hold_open(&client, "c").await.is_err() {} }).await.unwrap();
}

#[tokio::test]
async fn a_stop_ends_an_idle_stream_and_keeps_what_it_wrote() {
    let mut store = TestStore::start().await;
    let (_open, mut responses) = hold_open(&store.client(), "kept").await.unwrap();
    store.restart().await;
    assert_eq!(timeout(PATIENCE, responses.message()).await.unwrap().unwrap_err().code(), Code::Unavailable);
    assert!(store.get("cm", "kept").await.is_some());
}
