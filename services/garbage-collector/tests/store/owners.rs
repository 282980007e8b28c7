use muster_proto::{Conditions, DeleteRequest, write::Request};
use muster_testkit::objects::namespace;

use super::*;

#[tokio::test]
async fn an_object_goes_with_its_last_owner() {
    let (store, _collector) = start().await;
    let (left, right) = (store.create(config_map("left")).await, store.create(namespace("right")).await);
    let child = store.create(owned("child", &[&left, &right])).await;
    store.create(owned("grandchild", &[&child])).await;
    store.delete("configmaps", "left").await;
    store
        .until_object("configmaps", "child", |child| child["metadata"]["ownerReferences"] == json!([reference(&right)]))
        .await;
    store.delete("namespaces", "right").await;
    store.until_gone("configmaps", "grandchild").await;
}

#[tokio::test]
async fn a_foreground_deletion_waits_for_the_deepest_dependent() {
    let (store, _collector) = start().await;
    let top = store.create(config_map("top")).await;
    let middle = store.create(owned("middle", &[&top])).await;
    store.create(held(owned("bottom", &[&middle]))).await;
    store.try_delete("configmaps", "top", Propagation::Foreground).await.unwrap();
    store.until_object("configmaps", "bottom", is_deleting).await;
    catch_up(&store).await;
    assert_eq!(store.list("configmaps", "app").await.len(), 3);
    release(&store, "configmaps", "bottom").await;
    store.until("configmaps", "app", <[Value]>::is_empty).await;
}

#[tokio::test]
async fn a_ring_deleted_in_the_foreground_goes_whole() {
    let (store, _collector) = start().await;
    let rock = store.create(config_map("rock")).await;
    let paper = store.create(owned("paper", &[&rock])).await;
    let scissors = store.create(owned("scissors", &[&paper])).await;
    store.try_update(owned("rock", &[&scissors])).await.unwrap();
    store.try_delete("configmaps", "rock", Propagation::Foreground).await.unwrap();
    store.until("configmaps", "app", <[Value]>::is_empty).await;
}

#[tokio::test]
async fn an_owner_in_another_namespace_is_absent_and_one_of_an_unknown_kind_is_not() {
    let (store, _collector) = start().await;
    store.create(namespace("far")).await;
    let far = store.create(config_map("far/owner")).await;
    let unknown = json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "a", "uid": "a"}});
    store.create(owned("kept", &[&unknown])).await;
    store.create(owned("stray", &[&far])).await;
    store.until_gone("configmaps", "stray").await;
    store.until_event("stray", "OwnerRefInvalidNamespace").await;
    assert!(store.get("configmaps", "kept").await.is_some());
}

#[tokio::test]
async fn the_store_spares_an_object_whose_owners_changed_meanwhile() {
    let store = TestStore::start().await;
    let (old, new) = (store.create(config_map("old")).await, store.create(config_map("new")).await);
    store.create(owned("child", &[&old, &new])).await;
    let conditions =
        Some(Conditions { owner_uids: vec![old["metadata"]["uid"].str().into()], ..Conditions::default() });
    let delete =
        DeleteRequest { resource: "configmaps".into(), name: "child".into(), conditions, ..DeleteRequest::default() };
    assert_eq!(store.write(Request::Delete(delete)).await.unwrap_err().code, 409);
}

#[tokio::test]
async fn a_cascade_and_an_orphaning_finish_across_restarts() {
    let store = TestStore::start().await;
    let (parent, mut link) = (store.create(config_map("parent")).await, store.create(config_map("chain")).await);
    for number in 0..30 {
        store.create(owned(&format!("orphan-{number}"), &[&parent])).await;
        link = store.create(owned(&format!("link-{number}"), &[&link])).await;
    }
    store.try_delete("configmaps", "parent", Propagation::Orphan).await.unwrap();
    store.try_delete("configmaps", "chain", Propagation::Foreground).await.unwrap();
    for _ in 0..3 {
        store.run(drivers()).await.stop().await;
    }
    let _collector = store.run(drivers()).await;
    let left = store.until("configmaps", "app", |maps| maps.len() == 30).await;
    assert!(left.iter().all(|map| map["metadata"]["name"].str().starts_with("orphan")));
    assert!(left.iter().all(|map| map["metadata"]["ownerReferences"].is_null()));
}

#[tokio::test]
async fn the_store_refuses_a_collection_while_the_owner_exists_or_may_exist() {
    let store = TestStore::start().await;
    let live = store.create(config_map("live")).await;
    let unknown = json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "a", "uid": "a"}});
    store.create(owned("child", &[&live, &unknown])).await;
    let collect = async |owner: &Value| {
        let lost_owner_uids = vec![owner["metadata"]["uid"].str().into()];
        let conditions = Some(Conditions { lost_owner_uids, ..Conditions::default() });
        let delete = DeleteRequest { resource: "cm".into(), name: "child".into(), conditions, ..Default::default() };
        store.write(Request::Delete(delete)).await
    };
    assert!(collect(&live).await.unwrap_err().message.ends_with("its owner, ConfigMap \"live\", still exists"));
    assert!(collect(&unknown).await.unwrap_err().message.ends_with("is not served and may still exist"));

    // A successor with the owner's name is not the owner.
    store.delete("configmaps", "live").await;
    store.create(config_map("live")).await;
    collect(&live).await.unwrap();
}
