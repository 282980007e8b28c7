//! The token, the health checks and the reviews.

use muster_testkit::PATIENCE;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use crate::harness::{MAPS, TestGateway, head_of};

#[tokio::test]
async fn only_health_and_version_go_without_the_token() {
    let gateway = TestGateway::start().await;
    for (path, code) in [
        ("/healthz", 200),
        ("/livez", 200),
        ("/readyz/store", 403),
        ("/version", 200),
        ("/healthz/../api", 403),
        ("/", 403),
        ("/api", 403),
        ("/openapi/v3", 403),
        (MAPS, 403),
    ] {
        assert_eq!(gateway.send(gateway.anonymous("GET", path), "").await.code, code, "{path}");
    }
    for path in [MAPS, "/healthz", "/version"] {
        let wrong = gateway.send(gateway.anonymous("GET", path).header("authorization", "Bearer other"), "").await;
        assert_eq!((wrong.code, &wrong.json["reason"]), (401, &json!("Unauthorized")), "{path}");
    }
    assert_eq!(gateway.get(MAPS).await.code, 200);
    assert_eq!(gateway.get("/version").await.json["gitVersion"], "v1.34.3");
}

#[tokio::test]
async fn plain_http_is_told_to_use_https() {
    let gateway = TestGateway::start().await;
    let mut socket = TcpStream::connect(gateway.address).await.unwrap();
    socket.write_all(b"GET /version HTTP/1.1\r\n\r\n").await.unwrap();
    assert!(head_of(&mut socket).await.starts_with("HTTP/1.0 400"));
}

#[tokio::test]
async fn without_its_store_the_gateway_is_alive_but_not_ready_and_then_recovers() {
    let mut gateway = TestGateway::start().await;
    assert_eq!(gateway.get(MAPS).await.code, 200);
    gateway.store.stop().await;
    assert_eq!(gateway.get("/livez").await.text, "ok");
    let unready = gateway.get("/readyz").await;
    assert_eq!((unready.code, unready.text.as_str()), (500, "[+]ping ok\n[-]store failed\nreadyz check failed\n"));
    let refused = gateway.get(MAPS).await;
    assert_eq!((refused.code, refused.headers["retry-after"].as_bytes()), (503, &b"1"[..]));

    gateway.store.restart().await;
    timeout(PATIENCE, async { while gateway.get("/readyz").await.code != 200 {} }).await.unwrap();
    assert_eq!(gateway.get(MAPS).await.code, 200);
}

#[tokio::test]
async fn reviews_are_answered_by_the_store() {
    let gateway = TestGateway::start().await;
    let review = async |path: &str, spec| gateway.call("POST", &format!("/apis/{path}"), &json!({"spec": spec})).await;
    let access = json!({"user": "ann", "resourceAttributes": {"verb": "delete", "resource": "pods"}});

    let own = review("authorization.k8s.io/v1/selfsubjectaccessreviews", access.clone()).await;
    assert_eq!((own.code, &own.json["status"]), (201, &json!({"allowed": true})));
    let other = review("authorization.k8s.io/v1/subjectaccessreviews", access).await;
    assert_eq!(other.json["status"], json!({"allowed": false}));
    assert_eq!(review("authorization.k8s.io/v1/selfsubjectaccessreviews", json!({})).await.code, 422);

    let rules = review("authorization.k8s.io/v1/selfsubjectrulesreviews", json!({"namespace": "default"})).await;
    assert_eq!(rules.json["status"]["resourceRules"][0]["verbs"], json!(["*"]));
    let user = review("authentication.k8s.io/v1/selfsubjectreviews", json!({})).await;
    assert_eq!(user.json["status"]["userInfo"]["username"], "admin");
    for (token, expected) in [(muster_testkit::TOKEN, json!(true)), ("other", json!(null))] {
        let checked = review("authentication.k8s.io/v1/tokenreviews", json!({"token": token})).await;
        assert_eq!(checked.json["status"]["authenticated"], expected);
    }
}

#[tokio::test]
async fn requests_are_counted_and_a_made_up_method_gets_no_series_of_its_own() {
    let gateway = TestGateway::start().await;
    assert_eq!(gateway.send(gateway.anonymous("BREW", "/api"), "").await.code, 403);
    let metrics = muster_metrics::render().unwrap();
    assert!(metrics.lines().any(|line| line == r#"muster_gateway_requests_total{code="403",method="other"} 1"#));
    assert!(metrics.contains(r#"muster_gateway_request_seconds_count{method="other"}"#), "{metrics}");
}
