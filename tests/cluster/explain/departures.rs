//! Who deleted a Pod that is gone.

use muster_proto::CreateRequest;
use muster_testkit::objects::{bare, pod, with, workload};
use serde_json::json;

use super::{container, pods, web};
use crate::{harness::eventually, scene::Scene};

impl Scene {
    /// As `pod/NAME`, once it runs and its Events have been written.
    async fn only_pod(&self) -> String {
        self.objects.await_running_pods(1).await;
        let name = self.objects.column("pods", "/metadata/name").await.remove(0);
        self.tells("Scheduled", &name).await;
        format!("pod/{name}")
    }
}

#[tokio::test]
async fn a_client_by_deletion_or_eviction() {
    let scene = Scene::with("", [pod("a"), pod("b")]).await;
    scene.objects.await_running_pods(2).await;
    scene.delete("pods", "a").await;
    scene.blames("pod/a", "Deleted", "Pod/a", "deleted by the client janitor at 20", "").await;
    let (resource, name, subresource) = ("pods".into(), "b".into(), "eviction".into());
    let json = bare("policy/v1", "Eviction", "b").to_string().into();
    let eviction = CreateRequest { resource, name, subresource, json, ..CreateRequest::default() };
    scene.objects.0.clone().create(eviction).await.unwrap();
    scene.blames("pod/b", "Deleted", "Pod/b", "through the Eviction API", "PodDisruptionBudget").await;
}

#[tokio::test]
async fn a_rollout_and_then_a_scaling() {
    let scene = Scene::with("", [web(1)]).await;
    let first = scene.only_pod().await;
    scene.patch("deploy", "web", pods(container(json!({"image": "app:2"})))).await;
    scene.blames(&first, "Deleted", "ReplicaSet/web-", "in the rollout of revision 2", "").await;
    let second = scene.only_pod().await;
    scene.patch("deploy", "web", json!({"spec": {"replicas": 0}})).await;
    scene.blames(&second, "Deleted", "ReplicaSet/web-", "deployment/web was scaled down", "").await;
}

#[tokio::test]
async fn a_stateful_set_that_shrank() {
    let scene = Scene::with("", [workload("StatefulSet", "db", 2)]).await;
    scene.is_healthy("sts/db").await;
    scene.patch("sts", "db", json!({"spec": {"replicas": 1}})).await;
    scene.blames("pod/db-1", "Deleted", "StatefulSet/db", "statefulset/db was scaled down to 1", "").await;
}

#[tokio::test]
async fn the_garbage_collector() {
    let scene = Scene::with("", [web(1)]).await;
    let pod = scene.only_pod().await;
    scene.delete("deploy", "web").await;
    scene.blames(&pod, "Deleted", "ReplicaSet/web-", "was deleted with deployment/web", "--cascade=orphan").await;
}

#[tokio::test]
async fn preemption() {
    let class = with(bare("scheduling.k8s.io/v1", "PriorityClass", "high"), json!({"value": 10}));
    let scene = Scene::with("--nodes 1 --node-pods 1", [class, pod("low")]).await;
    let victim = scene.only_pod().await;
    scene.apply(with(pod("urgent"), json!({"spec": {"priorityClassName": "high"}}))).await;
    scene.blames(&victim, "Deleted", "Pod/urgent", "the scheduler preempted pod/low", "priority").await;
}

#[tokio::test]
async fn a_lost_node() {
    let scene = Scene::of("troubleshooting/dead-node.yaml", 10).await;
    let pod = scene.only_pod().await;
    scene.set_down("node-2", true).await;
    scene.tells("TaintManagerEviction", "Marking for deletion").await;
    scene.objects.await_running_pods(2).await;
    scene.set_down("node-2", false).await;
    scene.blames(&pod, "Deleted", "Node/node-2", "the node was lost", "toleration").await;
}

#[tokio::test]
async fn nobody_is_named_once_the_events_have_expired() {
    let scene = Scene::with("--event-ttl 1s", [pod("a")]).await;
    scene.objects.await_running_pods(1).await;
    scene.delete("pods", "a").await;
    eventually(async || scene.why("pod/a").await.0, Some(2)).await;
}
