//! Which nodes a kubelet plays after a restart.

use muster_testkit::objects::{bare, names};

use super::*;

fn alone(count: Option<u32>) -> Config {
    Config { count, is_alone: true, ..Config::default() }
}

fn one_of_several(first_node: u32, count: Option<u32>) -> Config {
    Config { first_node, count, ..Config::default() }
}

/// Starts a kubelet, and waits until it has this many nodes on record.
async fn run(store: &TestStore, config: Config, count: u32) -> Running {
    let key = format!("muster.sim/kubelet-{}", config.first_node);
    let kubelet = store.run(drivers(config)).await;
    let is_recorded = |namespace: &Value| {
        let record = serde_json::from_str::<Value>(namespace["metadata"]["annotations"][&key].str());
        record.is_ok_and(|record| record["nodes"] == count)
    };
    store.until_object("namespaces", "kube-system", is_recorded).await;
    kubelet
}

async fn nodes(store: &TestStore) -> String {
    names(&store.list("nodes", "").await).join(" ")
}

#[tokio::test]
async fn a_restart_without_settings_keeps_the_nodes_and_their_size() {
    for is_alone in [true, false] {
        let store = TestStore::start().await;
        run(&store, Config::exactly(5, 7), 5).await.stop().await;
        store.delete("nodes", "node-4").await;
        let _kubelet = run(&store, Config { is_alone, ..Config::default() }, 5).await;
        run_pod(&store, "node-3", "on-a-kept-node").await;
        run_pod(&store, "node-4", "on-a-node-that-is-registered-again").await;
        let nodes = store.list("nodes", "").await;
        assert_eq!(nodes.iter().map(|node| node["status"]["allocatable"]["pods"].str()).collect::<Vec<_>>(), ["7"; 5]);
    }
}

#[tokio::test]
async fn a_lower_number_removes_the_surplus_and_lasts() {
    let store = TestStore::start().await;
    run(&store, alone(Some(5)), 5).await.stop().await;
    store.patch("nodes", "node-3", annotated("fake", "true")).await;
    store.create(bare("v1", "Node", "node-9")).await;
    run(&store, alone(Some(2)), 2).await.stop().await;
    assert_eq!(nodes(&store).await, "node-0 node-1 node-3 node-9", "the Nodes of users stay");
    run(&store, alone(Some(0)), 0).await.stop().await;
    run(&store, alone(None), 0).await.stop().await;
    assert_eq!(nodes(&store).await, "node-3 node-9");
}

#[tokio::test]
async fn without_a_record_a_lone_kubelet_goes_by_the_nodes_and_one_of_several_removes_none() {
    for (config, recorded, expected) in [
        (alone(None), 4, "node-0 node-1 node-2 node-3"),
        (alone(Some(1)), 1, "node-0"),
        (one_of_several(0, Some(1)), 1, "node-0 node-1 node-2 node-3"),
    ] {
        let store = TestStore::start().await;
        run(&store, alone(Some(4)), 4).await.stop().await;
        store.patch("namespaces", "kube-system", annotated("kubelet-0", "not a record")).await;
        let _kubelet = run(&store, config, recorded).await;
        assert_eq!(nodes(&store).await, expected);
    }
}

#[tokio::test]
async fn nodes_pass_from_one_kubelet_to_several_and_back() {
    let store = TestStore::start().await;
    run(&store, alone(Some(5)), 5).await.stop().await;
    let moved = store.get("nodes", "node-2").await.unwrap();
    let second = run(&store, one_of_several(2, Some(2)), 2).await;
    let first = run(&store, one_of_several(0, Some(2)), 2).await;
    assert_eq!(nodes(&store).await, "node-0 node-1 node-2 node-3");
    assert_eq!(store.get("nodes", "node-2").await.unwrap()["metadata"]["uid"], moved["metadata"]["uid"]);
    first.stop().await;
    second.stop().await;

    let _kubelet = run(&store, alone(None), 4).await;
    run_pod(&store, "node-3", "web").await;
}
