//! The `DryRun` call.

use muster_grpc::from_grpc;
use muster_proto::{BatchRequest, CreateRequest, Write, write::Request, write_result::Outcome};
use muster_testkit::{
    TestStore,
    objects::{config_map, namespace, with},
};
use serde_json::{Value, json};

/// Creates each object in a batch of its own, and gives the code of each write or of the whole call.
async fn dry_run(store: &TestStore, objects: Vec<Value>) -> Result<Vec<i32>, u16> {
    let batches = objects.into_iter().map(|object| {
        let create = Request::Create(CreateRequest { json: object.to_string().into(), ..CreateRequest::default() });
        BatchRequest { writes: vec![Write { request: Some(create), after_previous: false }], ..BatchRequest::default() }
    });
    let response = store.client().store().dry_run(futures_util::stream::iter(batches)).await;
    let results = response.map_err(|error| from_grpc(&error).code)?.into_inner().results;
    let code = |outcome| if let Some(Outcome::Failed(failure)) = outcome { failure.code } else { 201 };
    Ok(results.into_iter().map(|result| code(result.outcome)).collect())
}

#[tokio::test]
async fn later_writes_see_the_cluster_and_the_earlier_ones_and_nothing_stays() {
    let store = TestStore::start().await;
    store.create(config_map("stored")).await;
    let objects = vec![config_map("stored"), config_map("shop/a"), namespace("shop"), config_map("shop/a")];
    assert_eq!(dry_run(&store, objects).await, Ok(vec![409, 404, 201, 201]));
    assert_eq!(store.get("namespaces", "shop").await, None);
}

#[tokio::test]
async fn what_one_holds_is_limited() {
    let store = TestStore::start_with(|config| config.limits.dry_run_bytes = 100_000).await;
    let holding = |bytes: usize| vec![with(config_map("a"), json!({"data": {"a": "x".repeat(bytes)}}))];
    assert_eq!(dry_run(&store, holding(98_000)).await, Ok(vec![201]));
    assert_eq!(dry_run(&store, holding(100_000)).await, Err(413));
}
