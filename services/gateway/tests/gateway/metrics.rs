//! The resource metrics API.

use muster_testkit::objects::{bare, pod, running, with};
use serde_json::json;

use crate::harness::{TestGateway, names};

const METRICS: &str = "/apis/metrics.k8s.io/v1beta1";

#[tokio::test]
async fn running_pods_and_ready_nodes_have_usage() {
    let gateway = TestGateway::start().await;
    let store = &gateway.store;
    for (name, status) in [("up", "True"), ("down", "Unknown")] {
        store
            .create(with(
                bare("v1", "Node", name),
                json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
            ))
            .await;
    }
    store
        .create(with(bare("muster.sim/v1", "SimulationRule", "all"), json!({"spec": {"pods": {"memory": "64Mi"}}})))
        .await;
    for (name, cpu) in [("a", "250m"), ("b", "1"), ("pending", "9")] {
        store
            .create(with(
                pod(name),
                json!({"metadata": {"annotations": {"muster.sim/cpu": cpu}}, "spec": {"nodeName": "up"}}),
            ))
            .await;
    }
    for name in ["a", "b"] {
        store.patch("pods/status", name, running(true)).await;
    }

    let get = async |path: &str| gateway.get(&format!("{METRICS}{path}")).await;
    assert_eq!(get("").await.json["resources"][1]["kind"], "PodMetrics");
    for (path, expected) in [
        ("/pods", &["a", "b"][..]),
        ("/namespaces/default/pods?labelSelector=app%3Db", &["b"]),
        ("/pods?fieldSelector=metadata.name!%3Db", &["a"]),
        ("/namespaces/other/pods", &[]),
        ("/nodes", &["up"]),
    ] {
        assert_eq!(names(&get(path).await.json["items"]), expected, "{path}");
    }
    let containers = &get("/namespaces/default/pods/a").await.json["containers"];
    assert_eq!(*containers, json!([{"name": "main", "usage": {"cpu": "250m", "memory": "64Mi"}}]));
    assert_eq!(get("/nodes/up").await.json["usage"], json!({"cpu": "1250m", "memory": "128Mi"}));
    for (path, code) in [
        ("/namespaces/default/pods/pending", 404),
        ("/pods?labelSelector=%3D%3D%3D", 400),
        ("/pods?fieldSelector=spec.odd%3D1", 400),
        ("/pods?watch=1", 405),
    ] {
        assert_eq!(get(path).await.code, code, "{path}");
    }
    assert_eq!(gateway.get(&format!("/openapi/v3{METRICS}")).await.code, 200);
}
