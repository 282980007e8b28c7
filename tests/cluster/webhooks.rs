//! Controllers and crashes while webhooks are asked.

use std::collections::BTreeSet;

use muster_model::Json;
use muster_testkit::{
    objects::{bare, config_map, namespace, with, workload},
    webhook::{WebhookServer, add, allow, deny},
};
use serde_json::json;

use crate::{
    harness::{Folder, eventually},
    scene::Scene,
};

#[tokio::test]
async fn each_of_a_hundred_pods_is_shown_whole_and_mutated() {
    let server = WebhookServer::start(|_, _| add("/metadata/labels/stamped", "yes".into())).await;
    let stamp = server.configuration("Mutating", "stamp", "pods", json!({}));
    let scene = Scene::with("", [stamp, workload("ReplicaSet", "web", 100)]).await;
    scene.objects.await_running_pods(100).await;
    assert_eq!(scene.objects.column("pods", "/metadata/labels/stamped").await, ["yes"; 100]);

    let requests = server.requests();
    assert_eq!(requests.iter().map(|request| request["uid"].str()).collect::<BTreeSet<_>>().len(), 100);
    for request in requests {
        assert!(request["object"]["spec"]["containers"][0]["image"].is_set());
        assert_eq!(request["userInfo"]["username"], "system:serviceaccount:kube-system:replicaset-controller");
    }
}

#[tokio::test]
async fn a_rollout_goes_on_while_a_webhook_holds_the_pods_of_another() {
    let server = WebhookServer::start(|_, _| allow()).await;
    server.hold(true);
    let in_shop = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}});
    let gate = server.configuration("Validating", "gate", "pods", in_shop);
    let held = with(workload("Deployment", "held", 2), json!({"metadata": {"namespace": "shop"}}));
    let scene = Scene::with("", [namespace("shop"), gate, held]).await;
    server.until_asked(1).await;

    scene.apply(workload("Deployment", "web", 3)).await;
    scene.objects.await_running_pods(3).await;
    let next = json!({"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}});
    scene.patch("deployments", "web", next).await;
    scene.shows("pods", "/metadata/labels/version", &["2"; 3]).await;
    assert_eq!(server.requests().len(), 1, "the first call is still waiting");

    server.hold(false);
    scene.objects.await_running_pods(5).await;
}

#[tokio::test]
async fn a_controller_says_that_its_pod_is_refused_and_tries_again_when_the_configuration_changes() {
    let server = WebhookServer::start(|_, _| deny("not today")).await;
    let gate = server.configuration("Validating", "gate", "pods", json!({}));
    // At this speed the back-off soon outlasts the test, so only the change can bring the next try.
    let scene = Scene::with("--speed 0.001", [gate, workload("ReplicaSet", "web", 2)]).await;
    scene.tells("FailedCreate", r#"admission webhook "gate.example.com" denied the request: not today"#).await;
    scene.shows("replicasets", "/status/conditions/0/type", &["ReplicaFailure"]).await;
    scene.delete("validatingwebhookconfigurations", "gate").await;
    eventually(async || scene.objects.list("pods").await.unwrap().len(), 2).await;
}

#[tokio::test]
async fn kill_9_with_writes_parked_keeps_all_that_was_acknowledged_and_nothing_else() {
    let (folder, server) = (Folder::new(), WebhookServer::start(|_, _| allow()).await);
    let up = folder.up("").await;
    up.objects().create(server.configuration("Validating", "gate", "secrets", json!({}))).await.unwrap();
    up.objects().create(bare("v1", "Secret", "admitted")).await.unwrap();
    server.hold(true);
    let park = |number| {
        let objects = up.objects();
        tokio::spawn(async move { objects.create(bare("v1", "Secret", &format!("parked-{number}"))).await })
    };
    let parked: Vec<_> = (0..8).map(park).collect();
    server.until_asked(9).await;
    for number in 0..20 {
        up.objects().create(config_map(&format!("meanwhile-{number}"))).await.unwrap();
    }
    up.process.signal("KILL").await;
    for write in parked {
        assert!(write.await.unwrap().is_err());
    }

    let up = folder.up("").await;
    assert_eq!(up.objects().column("secrets", "/metadata/name").await, ["admitted"]);
    let maps = up.objects().column("configmaps", "/metadata/name").await;
    assert_eq!(maps.iter().filter(|name| name.starts_with("meanwhile")).count(), 20);
}

#[tokio::test]
async fn a_webhooks_path_is_cleaned_as_kubernetes_cleans_it() {
    let server = WebhookServer::start(|_, _| allow()).await;
    // envtest puts a slash before a path that has one already.
    let untidy = json!({"clientConfig": server.client_config("/old/../check/./maps/")});
    let scene = Scene::with("", [server.configuration("Validating", "gate", "configmaps", untidy)]).await;
    scene.apply(config_map("note")).await;
    assert_eq!(server.requests()[0]["path"], "check/maps");
}
