use muster_model::Json;
use muster_proto::{DeleteCollectionRequest, DeleteRequest, Propagation, UpdateRequest, write::Request};
use muster_testkit::{
    TestStore,
    objects::{config_map, namespace, pod, with},
};
use serde_json::{Value, json};

use crate::names;

#[tokio::test]
async fn each_propagation_policy_leaves_its_own_finalizer() {
    let store = TestStore::start().await;
    store.create(with(config_map("owner"), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    for (policy, finalizers) in [
        (Propagation::Orphan, json!(["example.com/hold", "orphan"])),
        (Propagation::Default, json!(["example.com/hold", "orphan"])),
        (Propagation::Foreground, json!(["example.com/hold", "foregroundDeletion"])),
        (Propagation::Background, json!(["example.com/hold"])),
    ] {
        assert_eq!(store.try_delete("cm", "owner", policy).await.unwrap()["metadata"]["finalizers"], finalizers);
    }
    store.patch("cm", "owner", json!({"metadata": {"finalizers": null}})).await;
    assert_eq!(store.get("cm", "owner").await, None);
}

#[tokio::test]
async fn a_grace_period_can_only_be_shortened() {
    let store = TestStore::start().await;
    store.create(with(pod("slow"), json!({"spec": {"nodeName": "node-0"}}))).await;
    for (asked, left) in
        [(None, Some(30)), (Some(90), Some(30)), (Some(10), Some(10)), (None, Some(10)), (Some(0), None)]
    {
        let request = DeleteRequest {
            resource: "pods".into(),
            name: "slow".into(),
            grace_period_seconds: asked,
            ..Default::default()
        };
        store.write(Request::Delete(request)).await.unwrap();
        assert_eq!(
            store.get("pods", "slow").await.map(|pod| pod["metadata"]["deletionGracePeriodSeconds"].int()),
            left
        );
    }
}

#[tokio::test]
async fn a_namespace_closes_at_once_and_goes_when_it_is_finalized() {
    let store = TestStore::start().await;
    store.create(namespace("shop")).await;
    let closing = store.delete("ns", "shop").await;
    assert_eq!(closing["status"]["phase"], "Terminating");
    assert!(store.try_create(config_map("shop/late")).await.unwrap_err().has_cause("NamespaceTerminating"));
    let json = with(closing, json!({"spec": {"finalizers": Value::Null}})).to_string().into();
    store
        .write(Request::Update(UpdateRequest { json, subresource: "finalize".into(), ..Default::default() }))
        .await
        .unwrap();
    assert_eq!(store.get("ns", "shop").await, None);
    assert_eq!(store.try_delete("ns", "default", Propagation::Default).await.unwrap_err().code, 403);
}

#[tokio::test]
async fn a_collection_is_deleted_by_selector_in_one_namespace() {
    let store = TestStore::start().await;
    for name in ["a", "b", "kube-public/a"] {
        store.create(config_map(name)).await;
    }
    let each = Some(DeleteRequest { resource: "cm".into(), ..Default::default() });
    let request = DeleteCollectionRequest { each, label_selector: "app=a".into(), ..Default::default() };
    assert_eq!(store.client().store().delete_collection(request).await.unwrap().into_inner().items.len(), 1);
    assert_eq!(names(&store.list("cm", "app").await), ["b", "a"]);
}
