//! What the gateway tells about the cluster itself: its metrics, its components and its keys.

use muster_model::Json;
use muster_proto::FollowRequest;
use serde_json::json;

use crate::harness::{TABLE, TestGateway, names};

const COMPONENTS: &str = "/api/v1/componentstatuses";

#[tokio::test]
async fn metrics_and_keys_need_a_right_to_their_paths() {
    let gateway = TestGateway::start().await;
    for path in ["/metrics", "/.well-known/openid-configuration", "/openid/v1/jwks", COMPONENTS] {
        assert_eq!(gateway.send(gateway.anonymous("GET", path), "").await.code, 403, "{path}");
        assert_eq!(gateway.get(path).await.code, 200, "{path}");
    }
    assert!(gateway.get("/metrics").await.text.contains("muster_gateway_requests_total{"));
}

#[tokio::test]
async fn a_component_is_healthy_while_it_follows_the_store() {
    let gateway = TestGateway::start().await;
    let health = async || {
        let table = gateway.get_as(COMPONENTS, TABLE).await.json;
        table["rows"].items().iter().map(|row| row["cells"][1].str().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(health().await, ["Unhealthy", "Healthy", "Unhealthy"]);
    let request = FollowRequest { follower: "default-scheduler-1".into(), ..FollowRequest::default() };
    let _stream = gateway.store.client().store().follow(request).await.unwrap();
    assert_eq!(health().await, ["Unhealthy", "Healthy", "Healthy"]);

    let scheduler = gateway.get(&format!("{COMPONENTS}/scheduler")).await;
    assert_eq!(scheduler.json["conditions"], json!([{"type": "Healthy", "status": "True", "message": "ok"}]));
    assert!(scheduler.headers["warning"].to_str().unwrap().contains("deprecated in v1.19+"));
    let others = gateway.get(&format!("{COMPONENTS}?fieldSelector=metadata.name!=scheduler")).await.json;
    assert_eq!(names(&others["items"]), ["controller-manager", "etcd-0"]);
    assert_eq!(gateway.get(&format!("{COMPONENTS}/other")).await.code, 404);
    assert_eq!(gateway.call("POST", COMPONENTS, &json!({})).await.code, 405);
}
