use muster_testkit::objects::{app_definition, bare, namespace};

use super::*;

fn app(name: &str) -> Value {
    bare("example.com/v1", "App", name)
}

#[tokio::test]
async fn an_owner_turns_absent_when_its_kind_is_defined() {
    let (store, _collector) = start().await;
    store.create(owned("early", &[&with(app("web"), json!({"metadata": {"uid": "never"}}))])).await;
    catch_up(&store).await;
    assert!(store.get("configmaps", "early").await.is_some());
    store.create(app_definition(json!({}), json!({}))).await;
    store.until_gone("configmaps", "early").await;
}

#[tokio::test]
async fn a_definition_takes_its_objects_and_their_dependents_along() {
    let (store, _collector) = start().await;
    store.create(app_definition(json!({}), json!({}))).await;
    let slow = store.create(held(app("slow"))).await;
    store.create(owned("settings", &[&slow])).await;
    store.delete("crds", "apps.example.com").await;
    store.until_object("apps", "slow", is_deleting).await;

    release(&store, "apps", "slow").await;
    store.until_gone("crds", "apps.example.com").await;
    assert_eq!(store.get("configmaps", "settings").await, None);
}

#[tokio::test]
async fn custom_objects_are_orphaned_and_go_with_their_namespace() {
    let (store, _collector) = start().await;
    store.create(app_definition(json!({}), json!({}))).await;
    store.create(namespace("shop")).await;
    let owner = store.create(app("shop/owner")).await;
    store.create(with(app("shop/kept"), json!({"metadata": {"ownerReferences": [reference(&owner)]}}))).await;
    store.try_delete("apps", "shop/owner", Propagation::Orphan).await.unwrap();
    store.until_gone("apps", "shop/owner").await;
    assert_eq!(store.get("apps", "shop/kept").await.unwrap()["metadata"]["ownerReferences"].items().len(), 0);
    store.delete("namespaces", "shop").await;
    store.until_gone("namespaces", "shop").await;
    assert_eq!(store.list("apps", "").await.len(), 0);
}

#[tokio::test]
async fn an_owner_whose_kind_is_withdrawn_and_served_again_keeps_its_dependents() {
    let (store, _collector) = start().await;
    let definition = app_definition(json!({}), json!({}));
    store.create(definition.clone()).await;
    let owner = store.create(app("web")).await;
    store.create(owned("settings", &[&owner])).await;
    for is_served in [false, true] {
        let version = with(definition["spec"]["versions"][0].clone(), json!({"served": is_served}));
        store.patch("crds", "apps.example.com", json!({"spec": {"versions": [version]}})).await;
        catch_up(&store).await;
        assert!(store.get("configmaps", "settings").await.is_some());
    }
    // The collector knows the owner again, so it notices when it goes.
    store.delete("apps", "web").await;
    store.until_gone("configmaps", "settings").await;
}
