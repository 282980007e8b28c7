//! Each button, and each way in which it is refused.

use muster_model::Json;
use muster_testkit::objects::{bare, pod, with, workload};
use serde_json::{Value, json};

use crate::harness::{BEARER, start};

fn order(object: &Value, action: Value) -> Value {
    let (metadata, group) = (&object["metadata"], if object["apiVersion"] == "v1" { "" } else { "apps" });
    let named = json!({"group": group, "kind": object["kind"], "namespace": metadata["namespace"].str(), "name": metadata["name"]});
    with(json!({"object": named, "uid": metadata["uid"]}), action)
}

fn set_image(image: &str) -> Value {
    json!({"action": "setImage", "container": "main", "image": image})
}

#[tokio::test]
async fn it_scales_and_sets_one_container_s_image() {
    let (store, dashboard) = start().await;
    let containers = |image| json!([{"name": "side", "image": "side:1"}, {"name": "main", "image": image}]);
    for kind in ["Deployment", "StatefulSet", "ReplicaSet"] {
        let spec = json!({"spec": {"template": {"spec": {"containers": containers("app:1")}}}});
        let web = store.create(with(workload(kind, "web", 1), spec)).await;
        let scaled = dashboard.act(&order(&web, json!({"action": "scale", "replicas": 4}))).await;
        assert_eq!(scaled, (200, format!("{}/web scaled to 4", kind.to_lowercase())));
        assert_eq!(dashboard.act(&order(&web, set_image("app:2"))).await.0, 200);

        let spec = &store.get(&kind.to_lowercase(), "web").await.unwrap()["spec"];
        let images: Vec<_> =
            spec["template"]["spec"]["containers"].items().iter().map(|it| it["image"].str()).collect();
        assert_eq!((spec["replicas"].int(), images), (4, vec!["side:1", "app:2"]));
    }
}

#[tokio::test]
async fn undo_restores_the_template_before_the_newest() {
    let (store, dashboard) = start().await;
    let _running = store.run(muster_deployment::drivers().into_iter().chain(muster_statefulset::drivers())).await;
    for (kind, history) in [("Deployment", "replicasets"), ("StatefulSet", "controllerrevisions")] {
        let resource = kind.to_lowercase();
        let web = store.create(workload(kind, "web", 0)).await;
        let undo = order(&web, json!({"action": "undo"}));
        store.until(history, "", |kept| kept.len() == 1).await;
        assert_eq!(dashboard.act(&undo).await, (400, "There is no earlier revision to go back to.".into()));

        let change = |label: &str| {
            let template = json!({"metadata": {"labels": {label: "yes"}}});
            json!({"metadata": {"annotations": {"kubernetes.io/change-cause": label}}, "spec": {"template": template}})
        };
        let second = store.patch(&resource, "web", change("second")).await;
        store.until(history, "", |kept| kept.len() == 2).await;
        store.patch(&resource, "web", change("third")).await;
        store.until(history, "", |kept| kept.len() == 3).await;

        assert_eq!(dashboard.act(&undo).await, (200, format!("{resource}/web rolled back to revision 2")));
        let undone = store.get(&resource, "web").await.unwrap();
        assert_eq!(undone["spec"]["template"], second["spec"]["template"]);
        let cause = if kind == "Deployment" { "second" } else { "third" };
        assert_eq!(undone["metadata"]["annotations"]["kubernetes.io/change-cause"], cause);
    }
}

#[tokio::test]
async fn it_deletes_a_pod_but_not_a_later_one_of_its_name() {
    let (store, dashboard) = start().await;
    let delete = order(&store.create(pod("one")).await, json!({"action": "deletePod"}));
    assert_eq!(dashboard.act(&delete).await, (200, "pod/one deleted".into()));
    assert_eq!(store.get("pods", "one").await, None);
    assert_eq!(dashboard.act(&delete).await, (404, r#"pods "one" not found"#.into()));
    store.create(pod("one")).await;
    assert_eq!(dashboard.act(&delete).await.0, 409);
}

#[tokio::test]
async fn it_takes_a_node_down_and_brings_it_back() {
    let (store, dashboard) = start().await;
    let node = store.create(bare("v1", "Node", "edge")).await;
    for (down, annotation) in [(true, "true"), (false, "")] {
        assert_eq!(dashboard.act(&order(&node, json!({"action": "setDown", "down": down}))).await.0, 200);
        let node = store.get("nodes", "edge").await.unwrap();
        assert_eq!(node["metadata"]["annotations"]["muster.sim/down"].str(), annotation);
    }
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_changes_nothing() {
    let (mut store, dashboard) = start().await;
    let web = store.create(with(workload("Deployment", "web", 1), json!({"spec": {"paused": true}}))).await;
    for (action, code, cause) in [
        (json!({"action": "scale", "replicas": -1}), 422, "greater than or equal to 0"),
        (json!({"action": "scale", "replicas": 1e12}), 400, "cannot be read"),
        (set_image(""), 422, "image: Required value"),
        (with(set_image("app:2"), json!({"container": "other"})), 400, r#"no container "other""#),
        (set_image(&"x".repeat(20_000)), 400, "length limit"),
        (json!({"action": "undo"}), 400, "paused"),
        (json!({"action": "deletePod"}), 400, "cannot be done to deployment/web"),
        (json!({"action": "setDown", "down": true}), 400, "cannot be done to deployment/web"),
        (json!({"action": "explode"}), 400, "explode"),
    ] {
        let (seen, message) = dashboard.act(&order(&web, action)).await;
        assert!(seen == code && message.contains(cause), "wanted {code} {cause}, saw {seen} {message}");
    }
    assert_eq!(dashboard.send("POST /api/actions", &[BEARER], "{").await.status(), 400);
    assert_eq!(store.get("deploy", "web").await.unwrap(), web);

    store.stop().await;
    assert_eq!(dashboard.act(&order(&web, set_image("app:2"))).await.0, 503);
}
