//! The recipes of `docs/troubleshooting.md`, the examples of `docs/simulation.md`, and a laptop that sleeps.

use std::time::Duration;

use muster_model::Json;
use muster_testkit::objects::pod;
use serde_json::json;

use crate::{harness::eventually, scene::Scene};

const WAITING: &str = "/status/containerStatuses/0/state/waiting/reason";

#[tokio::test]
async fn pending() {
    let scene = Scene::of("troubleshooting/pending.yaml", 1).await;
    scene.tells("FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.").await;
    scene.shows("pods", "/status/phase", &["Pending"]).await;
}

#[tokio::test]
async fn image_pull_back_off() {
    let scene = Scene::of("troubleshooting/image-pull.yaml", 1).await;
    scene.tells("Failed", "Failed to pull image \"nginx:not-real\"").await;
    scene.shows("pods", WAITING, &["ImagePullBackOff"]).await;
}

#[tokio::test]
async fn crash_loop_back_off() {
    let scene = Scene::of("troubleshooting/crash-loop.yaml", 10).await;
    scene.tells("BackOff", "Back-off restarting failed container app").await;
    scene.shows("pods", WAITING, &["CrashLoopBackOff"]).await;
    scene.shows("pods", "/status/containerStatuses/0/lastState/terminated/reason", &["Error"]).await;
}

#[tokio::test]
async fn stuck_in_container_creating() {
    let scene = Scene::of("troubleshooting/container-creating.yaml", 1).await;
    scene.tells("FailedCreatePodSandBox", "network plugin is not ready").await;
    scene.tells("FailedMount", "configmap \"api-settings\" not found").await;
    scene.shows("pods", WAITING, &["ContainerCreating"; 2]).await;
    scene.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "api-settings"}})).await;
    scene.shows("pods", "/status/phase", &["Pending", "Running"]).await;
}

#[tokio::test]
async fn quota_reached() {
    let scene = Scene::of("troubleshooting/quota.yaml", 1).await;
    scene.tells("FailedCreate", "exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2").await;
    scene.objects.await_running_pods(2).await;
}

#[tokio::test]
async fn a_strangers_pod_adopted() {
    let scene = Scene::of("troubleshooting/adopted-pod.yaml", 1).await;
    scene.shows("pods", "/metadata/ownerReferences/0/name", &["cache"; 2]).await;
    scene.shows("pods", "/spec/containers/0/image", &["busybox:1.36", "redis:7"]).await;
}

#[tokio::test]
async fn a_rollout_past_its_deadline() {
    let scene = Scene::of("troubleshooting/stuck-rollout.yaml", 10).await;
    scene.tells("Unhealthy", "Readiness probe failed").await;
    let has_timed_out = async || {
        let deployments = scene.objects.list("deployments").await.unwrap();
        deployments[0]["status"]["conditions"].items().iter().any(|it| it["reason"] == "ProgressDeadlineExceeded")
    };
    eventually(has_timed_out, true).await;
}

#[tokio::test]
async fn a_dead_node() {
    let scene = Scene::of("troubleshooting/dead-node.yaml", 10).await;
    scene.shows("pods", "/spec/nodeName", &["node-2"]).await;
    scene.set_down("node-2", true).await;
    scene.tells("TaintManagerEviction", "Marking for deletion Pod default/ledger-").await;
    scene.objects.await_running_pods(2).await;
    scene.set_down("node-2", false).await;
    scene.objects.await_running_pods(1).await;
    assert_ne!(scene.objects.column("pods", "/spec/nodeName").await, ["node-2"]);
}

#[tokio::test]
async fn the_example_node_takes_a_pod_that_needs_a_gpu() {
    let scene = Scene::of("examples/gpu-node.yaml", 1).await;
    let mut pod = pod("train");
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"nvidia.com/gpu": 1}});
    pod["spec"]["tolerations"] = json!([{"key": "nvidia.com/gpu", "operator": "Exists"}]);
    scene.apply(pod).await;
    scene.objects.await_running_pods(1).await;
    scene.shows("pods", "/spec/nodeName", &["gpu-1"]).await;
}

#[tokio::test]
async fn the_example_rules_crash_some_workers_and_not_others() {
    let scene = Scene::of("examples/simulation-rules.yaml", 20).await;
    for number in 0..20 {
        let mut pod = pod("worker");
        pod["metadata"]["name"] = format!("worker-{number}").into();
        scene.objects.create(pod).await.unwrap();
    }
    scene.shows("pods", WAITING, &[[""; 14].as_slice(), &["CrashLoopBackOff"; 6]].concat()).await;
}

#[tokio::test]
async fn a_pause_of_the_whole_process_marks_no_node_as_lost() {
    // At this speed a node has five seconds of grace.
    let scene = Scene::of("troubleshooting/dead-node.yaml", 10).await;
    scene.objects.await_running_pods(1).await;
    let before = (scene.objects.list("nodes").await.unwrap(), scene.objects.list("pods").await.unwrap());
    scene.up.process.send("STOP").await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    scene.up.process.send("CONT").await;
    for _ in 0..2 {
        let renewals = async || scene.objects.column("leases", "/spec/renewTime").await;
        let last = renewals().await;
        eventually(async || renewals().await != last, true).await;
    }
    assert_eq!((scene.objects.list("nodes").await.unwrap(), scene.objects.list("pods").await.unwrap()), before);
}
