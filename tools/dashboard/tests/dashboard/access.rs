//! Who is answered, and what never leaves.

use muster_client::Client;
use muster_dashboard::link_token;
use muster_testkit::{
    TOKEN,
    objects::{bare, pod, with},
};
use serde_json::json;

use crate::harness::{BEARER, start, text};

const DELETE: &str = r#"{"action": "deletePod", "object": {"kind": "Pod", "name": "kept"}}"#;
const CALLS: [(&str, &str); 2] = [("GET /api/view", ""), ("POST /api/actions", DELETE)];

#[tokio::test]
async fn every_call_needs_the_token_in_a_bearer_header() {
    let (store, dashboard) = start().await;
    store.create(pod("kept")).await;
    let of_another_cluster = format!("Bearer {}", link_token("other"));
    for (call, body) in CALLS {
        for header in [
            ("accept", "*/*"),
            ("authorization", "Bearer "),
            ("authorization", "Bearer test-toke"),
            ("authorization", "Basic test-token"),
            ("authorization", &of_another_cluster),
            ("cookie", "token=test-token"),
        ] {
            let reply = dashboard.send(&format!("{call}?token={TOKEN}"), &[header], body).await;
            assert_eq!(reply.status(), 401, "{call} with {header:?}");
        }
    }
    assert!(store.get("pods", "kept").await.is_some());
}

#[tokio::test]
async fn the_token_of_the_link_opens_the_dashboard_and_not_the_store() {
    let (store, dashboard) = start().await;
    let token = link_token(TOKEN);
    let reply = dashboard.send("GET /api/view", &[("authorization", &format!("Bearer {token}"))], "").await;
    assert_eq!(reply.status(), 200);
    let secrets = muster_proto::ListRequest { resource: "secrets".into(), ..Default::default() };
    let refusal = Client::new(&store.address(), &token).unwrap().store().list(secrets).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::Unauthenticated);
}

#[tokio::test]
async fn another_site_is_refused_even_with_the_token() {
    let (store, dashboard) = start().await;
    store.create(pod("kept")).await;
    for (call, body) in CALLS.into_iter().chain([("OPTIONS /api/actions", "")]) {
        for header in [
            ("origin", "http://site.example"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("host", "site.example"),
            ("host", "127.0.0.1.site.example:80"),
            ("host", "localhost.site.example"),
        ] {
            let reply = dashboard.send(call, &[BEARER, header], body).await;
            assert_eq!(reply.status(), 403, "{call} with {header:?}");
            assert!(!reply.headers().keys().any(|name| name.as_str().starts_with("access-control")));
        }
    }
    assert_eq!(dashboard.send("GET /", &[("host", "site.example")], "").await.status(), 403);
    assert!(store.get("pods", "kept").await.is_some());

    for host in ["localhost:9", "[::1]:9", &dashboard.address.to_string()] {
        let own = [BEARER, ("host", host), ("origin", &format!("http://{host}")), ("sec-fetch-site", "same-origin")];
        assert_eq!(dashboard.send("GET /api/view", &own, "").await.status(), 200, "{host}");
    }
}

#[tokio::test]
async fn each_file_of_the_page_is_served_under_the_policy() {
    let (_store, dashboard) = start().await;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page")).unwrap().map(Result::unwrap) {
        let reply = dashboard.send(&format!("GET /{}", file.file_name().display()), &[], "").await;
        let policy = reply.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && !reply.headers().contains_key("set-cookie"));
        assert_eq!(text(reply).await, std::fs::read_to_string(file.path()).unwrap());
    }
    assert_eq!(dashboard.send("GET /../Cargo.toml", &[], "").await.status(), 404);
}

#[tokio::test]
async fn nothing_of_a_secret_s_contents_is_sent() {
    let (store, dashboard) = start().await;
    let owner = &store.create(pod("owner")).await["metadata"];
    let metadata = json!({
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "copy": "hunter2"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "owner", "uid": owner["uid"]}],
    });
    store
        .create(with(bare("v1", "Secret", "key"), json!({"metadata": metadata, "data": {"key": "aHVudGVyMg=="}})))
        .await;
    let view = dashboard.view("kind=Secret&namespace=default&name=key&tab=yaml&search=key").await.until(|_| true).await;
    assert!(view["detail"]["yaml"]["text"].to_string().contains("(hidden)"), "{view}");
    assert!(!view.to_string().contains("hunter2") && !view.to_string().contains("aHVudGVyMg"), "{view}");
}
