//! Each thing that can hold an object up, and that `why` names it.

use muster_testkit::objects::{bare, config_map, namespace, pod, template, with, workload};
use serde_json::{Value, json};

use super::{container, pods, simulated, web};
use crate::scene::Scene;

pub fn of_spec(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    with(bare(api_version, kind, name), json!({"spec": spec}))
}

pub fn autoscaler(kind: &str, name: &str) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": kind, "name": name});
    of_spec("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", json!({"scaleTargetRef": target, "maxReplicas": 5}))
}

fn kinds_of_others(answer: &Value) -> Vec<&str> {
    answer["others"].as_array().unwrap().iter().map(|other| other["kind"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_image_that_cannot_be_pulled() {
    let scene = Scene::with("", [web(4)]).await;
    scene.is_healthy("deploy/web").await;
    scene.patch("deploy", "web", pods(container(json!({"image": "app:not-real"})))).await;
    scene
        .blames("deploy/web", "ImagePull", "Pod/web-", r#""app:not-real""#, "kubectl rollout undo deployment/web")
        .await;
    scene.patch("deploy", "web", pods(container(json!({"image": "app:2"})))).await;
    scene.is_healthy("deploy/web").await;
}

#[tokio::test]
async fn a_crash_loop_in_any_kind_of_workload() {
    let crashing = |kind, name| with(workload(kind, name, 2), pods(simulated("exit-code", "3")));
    let daemons = with(crashing("DaemonSet", "agent"), json!({"spec": {"replicas": null}}));
    let scene = Scene::with("", [crashing("Deployment", "web"), crashing("StatefulSet", "db"), daemons]).await;
    for (subject, pod) in [("deploy/web", "Pod/web-"), ("sts/db", "Pod/db-0"), ("ds/agent", "Pod/agent-")] {
        scene.blames(subject, "CrashLoop", pod, "exits with code 3", "take muster.sim/exit-code off").await;
    }
}

#[tokio::test]
async fn pods_that_are_not_ready_and_the_service_over_them() {
    let service =
        |name, app| of_spec("v1", "Service", name, json!({"selector": {"app": app}, "ports": [{"port": 80}]}));
    let unready = with(web(2), pods(simulated("ready", "false")));
    let scene = Scene::with("", [unready, service("web", "web"), service("typo", "wbe")]).await;
    for subject in ["deploy/web", "svc/web"] {
        scene.blames(subject, "Unready", "Pod/web-", "container main runs but is not ready", "muster.sim/ready").await;
    }
    scene.blames("svc/typo", "NoEndpoints", "Service/typo", "app=wbe matches no Pod", "correct the selector").await;
}

#[tokio::test]
async fn pods_that_fit_nowhere() {
    let greedy = with(web(2), pods(container(json!({"resources": {"requests": {"cpu": "64"}}}))));
    let picky = with(pod("picky"), json!({"spec": {"nodeSelector": {"disk": "ssd"}}}));
    let gated = with(pod("gated"), json!({"spec": {"schedulingGates": [{"name": "example.com/review"}]}}));
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "lost"}}]);
    let scene = Scene::with("", [greedy, picky, gated, with(pod("bare"), json!({"spec": {"volumes": volumes}}))]).await;
    scene.blames("deploy/web", "Unschedulable", "Pod/web-", "3 Insufficient cpu", "request less").await;
    scene.blames("pod/picky", "Unschedulable", "Pod/picky", "node affinity/selector", "label a node").await;
    scene.blames("pod/gated", "SchedulingGated", "Pod/gated", "example.com/review", "schedulingGates").await;
    scene.blames("pod/bare", "UnboundClaim", "PersistentVolumeClaim/lost", "does not exist", "create").await;
}

#[tokio::test]
async fn a_pod_that_cannot_start() {
    let scene = Scene::of("troubleshooting/container-creating.yaml", 1).await;
    scene.blames("pod/offline", "Sandbox", "Pod/offline", "network plugin is not ready", "sandbox-error").await;
    scene.blames("pod/unmounted", "MissingConfiguration", "ConfigMap/api-settings", "not found", "optional").await;
}

#[tokio::test]
async fn a_quota() {
    let scene = Scene::of("troubleshooting/quota.yaml", 1).await;
    let fix = "kubectl -n team edit resourcequota/small";
    scene.blames("deploy/web -n team", "Quota", "ResourceQuota/small", "limited: pods=2", fix).await;
}

#[tokio::test]
async fn a_quota_that_stops_a_surge_after_its_events_have_expired() {
    let quota = of_spec("v1", "ResourceQuota", "three", json!({"hard": {"pods": "3"}}));
    let scene = Scene::with("--event-ttl 1s", [quota, web(3)]).await;
    scene.is_healthy("deploy/web").await;
    scene.patch("deploy", "web", pods(container(json!({"image": "app:2"})))).await;
    scene.blames("deploy/web", "Quota", "ResourceQuota/three", "used: pods=3", "surge").await;
    scene.shows("events", "/reason", &[]).await;
    scene.blames("deploy/web", "Quota", "ResourceQuota/three", "used: pods=3", "surge").await;
}

#[tokio::test]
async fn the_limit_range_whose_bound_is_broken() {
    let range = |name, max| of_spec("v1", "LimitRange", name, json!({"limits": [{"type": "Container", "max": max}]}));
    let large = with(web(1), pods(container(json!({"resources": {"limits": {"cpu": "2", "memory": "1Gi"}}}))));
    let scene = Scene::with("", [range("a", json!({"memory": "2Gi"})), range("b", json!({"cpu": "1"})), large]).await;
    scene.blames("deploy/web", "LimitRange", "LimitRange/b", "maximum cpu usage per Container is 1", "widen").await;
}

#[tokio::test]
async fn a_missing_account_or_class() {
    let needing = |name, spec| with(workload("Deployment", name, 1), pods(json!({"spec": spec})));
    let workloads =
        [needing("a", json!({"serviceAccountName": "bot"})), needing("b", json!({"priorityClassName": "top"}))];
    let scene = Scene::with("", workloads).await;
    scene
        .blames("deploy/a", "MissingServiceAccount", "ServiceAccount/bot", "not found", "create serviceaccount bot")
        .await;
    scene.blames("deploy/b", "MissingPriorityClass", "PriorityClass/top", "top", "create priorityclass top").await;
}

#[tokio::test]
async fn a_paused_rollout() {
    let scene = Scene::with("", [web(2)]).await;
    scene.is_healthy("deploy/web").await;
    let change = with(pods(container(json!({"image": "app:2"}))), json!({"spec": {"paused": true}}));
    scene.patch("deploy", "web", change).await;
    scene.blames("deploy/web", "Paused", "Deployment/web", "paused", "kubectl rollout resume deployment/web").await;
}

#[tokio::test]
async fn a_rollout_that_timed_out_on_slow_pods() {
    let slow =
        with(with(web(1), pods(simulated("start-delay", "10h"))), json!({"spec": {"progressDeadlineSeconds": 5}}));
    let scene = Scene::with("--speed 10", [slow]).await;
    scene
        .blames("deploy/web", "ProgressDeadline", "Deployment/web", "deadline of 5 s", "progressDeadlineSeconds")
        .await;
}

#[tokio::test]
async fn a_fault_under_a_timed_out_rollout_is_the_cause_and_the_deadline_is_told_too() {
    let scene = Scene::of("troubleshooting/stuck-rollout.yaml", 10).await;
    scene.shows("deploy", "/status/conditions/1/reason", &["ProgressDeadlineExceeded"]).await;
    let answer = scene.blames("deploy/checkout", "Unready", "Pod/checkout-", "readiness probe", "").await;
    assert_eq!(kinds_of_others(&answer), ["ProgressDeadline"]);
}

#[tokio::test]
async fn a_dead_node() {
    let bound = with(workload("StatefulSet", "db", 1), pods(json!({"spec": {"nodeName": "node-1"}})));
    let scene = Scene::with("--speed 50", [bound]).await;
    scene.is_healthy("sts/db").await;
    scene.set_down("node-1", true).await;
    for subject in ["sts/db", "pod/db-0", "node/node-1"] {
        scene.blames(subject, "DeadNode", "Node/node-1", "NotReady", "annotate node/node-1 muster.sim/down-").await;
    }
    scene.set_down("node-1", false).await;
    scene.is_healthy("sts/db").await;
}

#[tokio::test]
async fn a_finalizer_that_holds_an_object_and_its_namespace() {
    let held = with(config_map("team/keep"), json!({"metadata": {"finalizers": ["example.com/backup"]}}));
    let scene = Scene::with("", [namespace("team"), held]).await;
    scene.delete("namespaces", "team").await;
    for subject in ["ns/team", "cm/keep -n team"] {
        scene.blames(subject, "Finalizer", "ConfigMap/keep", "example.com/backup", "/metadata/finalizers/0").await;
    }
}

#[tokio::test]
async fn a_job_that_holds_its_namespace() {
    let once = with(with(template("task"), simulated("run-for", "1h")), json!({"spec": {"restartPolicy": "Never"}}));
    let spec = json!({"completions": 1, "completionMode": "Indexed", "backoffLimitPerIndex": 3, "template": once});
    let scene = Scene::with("", [namespace("team"), of_spec("batch/v1", "Job", "team/task", spec)]).await;
    scene.objects.await_running_pods(1).await;
    scene.delete("namespaces", "team").await;
    scene
        .blames("ns/team", "Finalizer", "Pod/task-0-", "job/task replaces it", "kubectl -n team delete job/task")
        .await;
}

#[tokio::test]
async fn a_disruption_budget_that_holds_a_drain() {
    let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}});
    let scene = Scene::with("--nodes 1", [web(2), of_spec("policy/v1", "PodDisruptionBudget", "all", spec)]).await;
    let (budget, counts) = ("PodDisruptionBudget/all", "needs 2 healthy Pods and has 2");
    scene.blames("pdb/all", "DisruptionBudget", budget, counts, "lower minAvailable").await;
    scene.is_healthy("deploy/web").await;
    assert_eq!(kinds_of_others(&scene.why("deploy/web").await.1), ["DisruptionBudget"]);
    scene.patch("nodes", "node-0", json!({"spec": {"unschedulable": true}})).await;
    for subject in ["node/node-0", "deploy/web"] {
        scene.blames(subject, "DisruptionBudget", budget, counts, "lower minAvailable").await;
    }
}

#[tokio::test]
async fn selectors_that_overlap() {
    let labels = json!({"app": "web", "track": "canary"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    let scene = Scene::with("", [web(2), with(workload("Deployment", "canary", 1), json!({"spec": spec}))]).await;
    for subject in ["deploy/web", "deploy/canary"] {
        scene.blames(subject, "OverlappingSelectors", "Deployment/web", "Pods of deployment/canary", "a label").await;
    }
}

#[tokio::test]
async fn an_autoscaler_that_cannot_work() {
    let scene = Scene::with("", [autoscaler("Deployment", "web")]).await;
    let (kind, scaler) = ("AutoscalerCannotScale", "HorizontalPodAutoscaler/scaler");
    scene.blames("hpa/scaler", kind, scaler, "FailedGetScale", "scaleTargetRef").await;
    scene.apply(with(web(1), pods(simulated("cpu", "100m")))).await;
    for subject in ["hpa/scaler", "deploy/web"] {
        scene.blames(subject, kind, scaler, "missing request for cpu", "the template of deployment/web").await;
    }
    scene.patch("deploy", "web", pods(container(json!({"resources": {"requests": {"cpu": "1"}}})))).await;
    scene.is_healthy("hpa/scaler").await;
}

#[tokio::test]
async fn an_autoscaler_that_aims_at_a_deployments_replica_set() {
    let scene = Scene::with("", [web(1)]).await;
    scene.is_healthy("deploy/web").await;
    scene.apply(autoscaler("ReplicaSet", &scene.objects.column("rs", "/metadata/name").await[0])).await;
    for subject in ["hpa/scaler", "deploy/web"] {
        let (scaler, fix) = ("HorizontalPodAutoscaler/scaler", r#""kind":"Deployment","name":"web""#);
        scene.blames(subject, "AutoscalerOnReplicaSet", scaler, "deployment/web controls", fix).await;
    }
}

#[tokio::test]
async fn a_job_that_failed_or_is_suspended() {
    let once = with(template("task"), json!({"spec": {"restartPolicy": "Never"}}));
    let job = |name, spec| with(of_spec("batch/v1", "Job", name, json!({"template": once})), json!({"spec": spec}));
    let failing = with(job("failing", json!({"backoffLimit": 0})), pods(simulated("exit-code", "7")));
    let scene = Scene::with("", [failing, job("held", json!({"suspend": true})), job("fine", json!({}))]).await;
    scene.blames("job/failing", "PodFailed", "Pod/failing-", "exited with code 7", "muster.sim/exit-code").await;
    scene.blames("job/held", "Suspended", "Job/held", "suspended", r#""suspend":false"#).await;
    scene.is_healthy("job/fine").await;
}

#[tokio::test]
async fn a_service_that_does_not_run() {
    let scene = Scene::with("--without scheduler", [web(1)]).await;
    scene.blames("deploy/web", "InProgress", "Pod/web-", "the scheduler service has yet to bind it", "--with").await;
    // The binding that was tried is only a dry run.
    scene.blames("deploy/web", "InProgress", "Pod/web-", "has yet to bind it", "wait").await;
}
