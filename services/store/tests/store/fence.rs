//! Batches that carry a controller's Lease and term.

use muster_proto::{BatchRequest, CreateRequest, Fence, Write, write::Request, write_result::Outcome};
use muster_testkit::{
    TestStore,
    objects::{bare, config_map, with},
};
use serde_json::json;

/// The status code of each of two creates.
async fn write_as(store: &TestStore, lease: &str, holder: &str, term: i64) -> Vec<i32> {
    let map = with(config_map(""), json!({"metadata": {"generateName": "map-", "labels": {"fenced": "yes"}}}));
    let create = Request::Create(CreateRequest { json: map.to_string().into(), ..Default::default() });
    let writes = vec![Write { request: Some(create), after_previous: false }; 2];
    let fence = Some(Fence { lease: lease.into(), holder: holder.into(), term });
    let response = store.client().store().batch(BatchRequest { writes, fence, ..Default::default() }).await;
    let code = |outcome| if let Some(Outcome::Failed(failure)) = outcome { failure.code } else { 201 };
    response.unwrap().into_inner().results.into_iter().map(|result| code(result.outcome)).collect()
}

#[tokio::test]
async fn only_the_holder_of_the_lease_writes_and_only_in_its_term() {
    let store = TestStore::start().await;
    let held = |holder, term| json!({"spec": {"holderIdentity": holder, "leaseTransitions": term}});
    let lease = with(bare("coordination.k8s.io/v1", "Lease", "job"), json!({"metadata": {"namespace": "kube-system"}}));
    store.create(with(lease, held("a", 0))).await;
    assert_eq!(write_as(&store, "job", "a", 0).await, [201, 201]);

    store.patch("leases", "kube-system/job", held("b", 1)).await;
    for (lease, holder, term) in [("job", "a", 0), ("job", "a", 1), ("job", "b", 0), ("other", "b", 1)] {
        assert_eq!(write_as(&store, lease, holder, term).await, [409, 409], "{lease} {holder} {term}");
    }
    assert_eq!(write_as(&store, "job", "b", 1).await, [201, 201]);

    store.patch("leases", "kube-system/job", held("", 1)).await;
    assert_eq!(write_as(&store, "job", "", 1).await, [409, 409]);
    assert_eq!(store.list("configmaps", "fenced").await.len(), 4);
}
