//! What makes a cluster with several charts readable: groups, folds, links and an object's contents.

use muster_model::Json;
use muster_testkit::objects::{bare, pod, with, workload};
use serde_json::{Value, json};

use crate::harness::{create_settled, names, roots, start};

fn of_release(object: Value, release: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {"meta.helm.sh/release-name": release}}}))
}

fn service(name: &str, app: &str) -> Value {
    with(bare("v1", "Service", name), json!({"spec": {"selector": {"app": app}, "ports": [{"port": 80}]}}))
}

#[tokio::test]
async fn trouble_comes_first_and_what_is_healthy_is_folded_until_it_is_asked_for() {
    let (store, dashboard) = start().await;
    for release in ["cache", "shop"] {
        for index in 0..4 {
            create_settled(&store, of_release(workload("Deployment", &format!("{release}-{index}"), 0), release)).await;
        }
    }
    store.create(of_release(service("typo", "nothing"), "shop")).await;

    let view = dashboard.view("").await.until(|_| true).await;
    let groups = view["graph"]["groups"].items();
    let summary: Vec<_> = groups.iter().map(|it| (it["key"].str(), it["health"].str(), it["folded"].int())).collect();
    assert_eq!(summary, [("default/shop", "Failing", 4), ("default/cache", "Healthy", 4)]);
    assert_eq!(names(roots(&view)), ["typo"]);
    assert_eq!(roots(&view)[0]["cause"]["kind"], "NoEndpoints");

    let opened = dashboard.view("open=default/shop").await.until(|_| true).await;
    assert_eq!(names(roots(&opened)), ["typo", "shop-0", "shop-1", "shop-2", "shop-3"]);
    let selected = dashboard.view("kind=Deployment&namespace=default&name=shop-2").await.until(|_| true).await;
    assert_eq!(names(roots(&selected)), ["typo", "shop-2"]);
}

#[tokio::test]
async fn a_service_and_its_pods_name_each_other() {
    let (store, dashboard) = start().await;
    store.create(with(pod("web"), json!({"metadata": {"labels": {"app": "web"}}}))).await;
    store.create(pod("other")).await;
    store.create(service("front", "web")).await;

    let view = dashboard.view("kind=Service&namespace=default&name=front").await.until(|_| true).await;
    assert_eq!(names(&view["detail"]["pods"]["shown"]), ["web"]);
    let card = roots(&view).items().iter().find(|root| root["object"]["name"] == "front").unwrap();
    assert_eq!(names(&card["children"]), ["web"]);
    let view = dashboard.view("kind=Pod&namespace=default&name=web").await.until(|_| true).await;
    assert_eq!(view["detail"]["services"][0]["name"], "front");
}

#[tokio::test]
async fn a_pod_shows_its_containers_conditions_references_logs_and_yaml() {
    let (store, dashboard) = start().await;
    let containers = json!([{"name": "main", "image": "app:1", "envFrom": [{"secretRef": {"name": "key"}}]}]);
    store.create(with(pod("web"), json!({"spec": {"containers": containers}}))).await;
    let crash = json!({"terminated": {"exitCode": 3, "reason": "Error"}});
    let status = json!({
        "conditions": [{"type": "Ready", "status": "False", "reason": "ContainersNotReady"}],
        "containerStatuses": [{"name": "main", "image": "app:1", "restartCount": 2, "state": crash}],
    });
    store.patch("pods/status", "web", json!({"status": status})).await;
    let detail = async |tab: &str| {
        let query = format!("kind=Pod&namespace=default&name=web&tab={tab}");
        dashboard.view(&query).await.until(|_| true).await.unset("detail")
    };

    let overview = detail("").await;
    assert_eq!(overview["containers"][0]["state"], "Exited with 3");
    assert_eq!(overview["conditions"][0]["reason"], "ContainersNotReady");
    assert!(overview["uses"].items().iter().any(|used| used["kind"] == "Secret" && used["name"] == "key"));
    assert!(overview["yaml"].is_null() && overview["logs"].is_null());
    assert!(detail("logs").await["logs"]["containers"][0]["lines"].to_string().contains("exited with code 3"));
    let yaml = detail("yaml").await["yaml"]["text"].str().to_owned();
    assert!(yaml.contains("\nkind: Pod\n") && !yaml.contains("managedFields"), "{yaml}");
}
