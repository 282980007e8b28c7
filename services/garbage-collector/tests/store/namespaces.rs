use muster_testkit::objects::{bare, namespace, pod};

use super::*;

#[tokio::test]
async fn a_namespace_is_emptied_pods_first_and_says_what_holds_it() {
    let (store, collector) = start().await;
    store.create(namespace("shop")).await;
    store.create(held(pod("shop/till"))).await;
    store.create(config_map("shop/prices")).await;
    store.create(config_map("prices")).await;
    store.create(with(bare("v1", "Event", "shop/news"), json!({"involvedObject": {"namespace": "shop"}}))).await;
    store.delete("namespaces", "shop").await;

    let stuck = store.until_object("namespaces", "shop", |found| found["status"]["conditions"].is_set()).await;
    assert_eq!(
        stuck["status"]["conditions"][3]["message"],
        "Some resources are remaining: pods. has 1 resource instances"
    );
    assert!(store.get("configmaps", "shop/prices").await.is_some());

    collector.stop().await;
    release(&store, "pods", "shop/till").await;
    let _collector = store.run(drivers()).await;
    store.until_gone("namespaces", "shop").await;
    assert_eq!((store.list("configmaps", "app").await.len(), store.list("events", "").await.len()), (1, 0));
}

#[tokio::test]
async fn a_finalizer_of_the_namespace_itself_outlasts_its_contents() {
    let (store, _collector) = start().await;
    store.create(held(namespace("shop"))).await;
    store.delete("namespaces", "shop").await;
    store.until_object("namespaces", "shop", |found| found["spec"]["finalizers"].is_null()).await;
    release(&store, "namespaces", "shop").await;
    store.until_gone("namespaces", "shop").await;
}
