//! What a viewer is sent, and what that costs the store.

use muster_client::Client;
use muster_model::Json;
use muster_testkit::{
    PATIENCE, TOKEN, TestStore,
    objects::{bare, namespace, pod, with, workload},
};
use serde_json::{Value, json};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    time::timeout,
};

use crate::harness::{Dashboard, create_settled, names, roots, start};

#[tokio::test]
async fn a_view_follows_changes_within_its_namespace_and_search() {
    let (store, dashboard) = start().await;
    store.create(namespace("other")).await;
    let mut views = dashboard.view("in=other&search=WE").await;
    assert_eq!(views.until(|_| true).await["graph"]["groups"], json!([]));
    for name in ["web", "other/shop", "other/web"] {
        store.create(workload("Deployment", name, 1)).await;
    }
    let view = views.until(|view| view["totals"]["workloads"]["all"] == 2).await;
    assert_eq!(names(roots(&view)), ["web"]);
    assert_eq!(roots(&view)[0]["object"]["namespace"], "other");
    store.delete("deploy", "other/web").await;
    views.until(|view| view["graph"]["groups"] == json!([])).await;
}

#[tokio::test]
async fn a_selection_has_its_explanation_annotations_and_events() {
    let (store, dashboard) = start().await;
    let _running = store.run(muster_deployment::drivers()).await;
    store.create(workload("Deployment", "other", 1)).await;
    store.create(with(workload("Deployment", "web", 2), json!({"metadata": {"annotations": {"a": "<b>"}}}))).await;
    store.until_event("web", "ScalingReplicaSet").await;
    store.until_event("other", "ScalingReplicaSet").await;
    store
        .patch("deploy", "web", json!({"spec": {"paused": true, "template": {"metadata": {"labels": {"v": "2"}}}}}))
        .await;

    let mut views = dashboard.view("group=apps&kind=Deployment&namespace=default&name=web").await;
    let view = views.until(|view| view["detail"]["why"]["cause"]["message"].str().contains("paused")).await;
    assert_eq!(view["detail"]["annotations"][0], json!(["a", "<b>"]));
    assert_eq!(view["detail"]["controls"]["containers"], json!([{"name": "main", "image": "app:1"}]));
    assert_eq!(roots(&view)[1]["cause"], view["detail"]["why"]["cause"]);
    assert_eq!(names(&view["events"]), ["web"]);
}

#[tokio::test]
async fn the_chart_has_every_step_however_fast_they_come() {
    let (store, dashboard) = start().await;
    let uid = &store.create(workload("Deployment", "web", 2)).await["metadata"]["uid"];
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid, "controller": true});
    for (name, revision) in [("old", "1"), ("new", "2")] {
        let metadata =
            json!({"ownerReferences": [owner], "annotations": {"deployment.kubernetes.io/revision": revision}});
        store.create(with(workload("ReplicaSet", name, 2), json!({"metadata": metadata}))).await;
    }
    let resize = async |name: &str, pods: i64| {
        let status = json!({"status": {"replicas": pods, "readyReplicas": pods}});
        store.patch("replicasets/status", name, status).await
    };
    resize("old", 2).await;
    let mut views = dashboard.view("").await;
    views.until(|view| view["rollout"]["isSettled"] == true).await;
    for (name, pods) in [("new", 1), ("old", 1), ("new", 2), ("old", 0)] {
        resize(name, pods).await;
    }
    let rollout = &views.until(|view| view["rollout"]["isSettled"] == true).await["rollout"];
    let ready: Value = rollout["samples"].items().iter().map(|sample| sample["ready"].clone()).collect();
    assert_eq!(names(&rollout["sets"]), ["old", "new"]);
    assert_eq!(ready, json!([[2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]));
}

#[tokio::test]
async fn long_lists_are_cut_and_keep_what_fails() {
    let store = TestStore::start_with(|config| config.data_dir = None).await;
    let dashboard = Dashboard::of(store.client()).await;
    for node in 0..20 {
        store.create(bare("v1", "Node", &format!("node-{node}"))).await;
    }
    for index in 100..200 {
        store.create(with(pod(&format!("pod-{index}")), json!({"spec": {"nodeName": "node-19"}}))).await;
        create_settled(&store, workload("Deployment", &format!("web-{index}"), 0)).await;
    }
    store.patch("pods/status", "pod-199", json!({"status": {"phase": "Failed"}})).await;

    let view = dashboard.view("").await.until(|_| true).await;
    assert_eq!((view["totals"]["pods"]["all"].int(), view["nodes"]["more"].int()), (100, 8));
    assert_eq!(names(roots(&view))[0], "pod-199");
    let group = &view["graph"]["groups"][0];
    let shown: i64 = roots(&view).items().iter().map(|root| root["count"].int()).sum();
    assert_eq!(shown + group["folded"].int() + group["more"].int(), 200);
    assert_eq!(group["folded"], 100);
    let pods = &view["nodes"]["cards"][11]["pods"];
    let shown = names(&pods["shown"]);
    assert_eq!((pods["count"].int(), shown.len(), shown.last()), (100, 30, Some(&"pod-199")));
}

#[tokio::test]
async fn an_outage_is_told_and_the_view_comes_back() {
    let (mut store, dashboard) = start().await;
    store.create(pod("before")).await;
    let mut views = dashboard.view("").await;
    views.until(|view| view["totals"]["pods"]["all"] == 1).await;
    store.stop().await;
    views.until_line(|line| line["trouble"].str().contains("store")).await;
    store.restart().await;
    store.delete("pods", "before").await;
    store.create(pod("after")).await;
    views.until(|view| names(&view["nodes"]["unplaced"]["shown"]) == ["after"]).await;
}

/// Passes connections on to the store, and counts those made and those ended.
async fn counting_relay(store: String) -> (String, watch::Receiver<(u32, u32)>) {
    let (listener, (count, counts)) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::channel((0, 0)));
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            count.send_modify(|(made, _)| *made += 1);
            let (mut far, count) = (TcpStream::connect(&store).await.unwrap(), count.clone());
            tokio::spawn(async move {
                copy_bidirectional(&mut near, &mut far).await.ok();
                count.send_modify(|(_, ended)| *ended += 1);
            });
        }
    });
    (address, counts)
}

#[tokio::test]
async fn viewers_share_one_watch_which_lasts_only_as_long_as_they_do() {
    let store = TestStore::start().await;
    let (relay, mut connections) = counting_relay(store.address()).await;
    let dashboard = Dashboard::of(Client::new(&relay, TOKEN).unwrap()).await;
    assert_eq!(dashboard.send("GET /", &[], "").await.status(), 200);
    assert_eq!(dashboard.send("GET /api/view", &[], "").await.status(), 401);
    assert_eq!(*connections.borrow(), (0, 0));

    for round in 1..=2 {
        let (mut first, mut second) = (dashboard.view("").await, dashboard.view("search=pod").await);
        first.until(|_| true).await;
        drop(first);
        store.create(pod(&format!("pod-{round}"))).await;
        second.until(|view| view["totals"]["pods"]["all"] == round).await;
        assert_eq!(*connections.borrow(), (round, round - 1));
        drop(second);
        timeout(PATIENCE, connections.wait_for(|counts| *counts == (round, round))).await.unwrap().unwrap();
    }
}
