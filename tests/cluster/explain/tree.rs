//! `muster tree`.

use muster_testkit::{
    PATIENCE,
    objects::{config_map, namespace, workload},
};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{container, pods, simulated, web};
use crate::{harness::eventually, scene::Scene};

impl Scene {
    /// With single blanks between the cells.
    pub async fn tree(&self, arguments: &str) -> Vec<String> {
        let ended = self.folder.run(&format!("tree {arguments}")).await;
        assert_eq!(ended.code, Some(0), "{ended:?}");
        ended.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    async fn names(&self, resource: &str) -> Vec<String> {
        self.objects.column(resource, "/metadata/name").await
    }
}

#[tokio::test]
async fn it_shows_each_objects_revision_and_state_with_the_newest_set_first() {
    let scene = Scene::with("", [web(1)]).await;
    scene.is_healthy("deploy/web").await;
    let (old_set, old_pod) = (scene.names("rs").await.remove(0), scene.names("pods").await.remove(0));
    scene.patch("deploy", "web", pods(container(json!({"image": "app:not-real"})))).await;
    scene.blames("deploy/web", "ImagePull", "Pod/", "", "").await;
    let new_set = scene.names("rs").await.into_iter().find(|name| *name != old_set).unwrap();
    let new_pod = scene.names("pods").await.into_iter().find(|name| *name != old_pod).unwrap();
    let expected = [
        format!("├─ replicaset/{new_set} 2 0/1 ready"),
        format!("│ └─ pod/{new_pod} ImagePullBackOff"),
        format!("└─ replicaset/{old_set} 1 1/1 ready"),
        format!("└─ pod/{old_pod} Running"),
    ];
    eventually(async || scene.tree("deploy/web").await[2..].to_vec(), expected).await;
    assert_eq!(scene.tree("deploy/web").await[..2], ["OBJECT REVISION STATE", "deployment/web 2 1/1 ready"]);
    assert_eq!(scene.tree("").await, scene.tree("deploy").await);
}

#[tokio::test]
async fn like_pods_are_folded_and_an_odd_one_is_not() {
    let scene = Scene::with("", [workload("StatefulSet", "db", 30)]).await;
    scene.is_healthy("sts/db").await;
    scene.patch("pods", "db-17", simulated("ready", "false")).await;
    let expected = [
        "├─ pod/db-17 1 Running, not ready",
        "├─ pod/db-0 1 Running",
        "├─ pod/db-1 1 Running",
        "├─ pod/db-2 1 Running",
        "└─ and 26 more Pods 1 Running",
    ];
    eventually(async || scene.tree("sts/db").await[3..].to_vec(), expected).await;
    let roots: Value = serde_json::from_str(&scene.tree("sts/db -o json").await[0]).unwrap();
    assert_eq!((&roots[0]["object"]["name"], &roots[0]["children"][4]["like"]), (&json!("db"), &json!(26)));
}

#[tokio::test]
async fn it_keeps_to_a_namespace_unless_asked_for_all() {
    let scene = Scene::with("", [namespace("shop"), workload("ReplicaSet", "shop/cart", 0)]).await;
    scene.is_healthy("rs/cart -n shop").await;
    assert_eq!(scene.tree("").await, ["Nothing was found."]);
    assert_eq!(scene.tree("-n shop").await[1..], ["replicaset/cart 0/0 ready"]);
    assert_eq!(scene.tree("-A").await[1..], ["shop replicaset/cart 0/0 ready"]);
}

#[tokio::test]
async fn a_ring_of_owners_ends() {
    let scene = Scene::with("", [config_map("ring")]).await;
    let ring = scene.objects.list("cm").await.unwrap().into_iter().find(|it| it["metadata"]["name"] == "ring").unwrap();
    let itself = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "ring", "uid": ring["metadata"]["uid"]});
    scene.patch("cm", "ring", json!({"metadata": {"ownerReferences": [itself]}})).await;
    assert_eq!(scene.tree("").await[1..], ["configmap/ring", "└─ configmap/ring"]);
    scene.is_healthy("cm/ring").await;
}

#[tokio::test]
async fn a_watch_draws_each_change_until_it_is_interrupted() {
    let scene = Scene::with("", [web(1)]).await;
    let mut watch = scene.folder.spawn("tree deploy/web --watch");
    let mut lines = watch.lines();
    let mut draws = async |part: &str| {
        while !timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap().contains(part) {}
    };
    draws("1/1 ready").await;
    scene.patch("deploy", "web", json!({"spec": {"replicas": 2}})).await;
    draws("2/2 ready").await;
    scene.delete("deploy", "web").await;
    draws("deployment/web is gone.").await;
    assert_eq!(watch.signal("INT").await.code, Some(0));
}
