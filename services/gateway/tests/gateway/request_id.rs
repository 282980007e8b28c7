//! A request's one ID, as its client and the store see it.

use std::convert::Infallible;

use http::{Request, Response};
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use muster_client::Client;
use muster_gateway::Config;
use tokio::{net::TcpListener, sync::mpsc};
use tower::ServiceExt;

use crate::harness::{MAPS, TestGateway};

#[tokio::test]
async fn every_reply_has_an_id_which_the_client_may_choose() {
    let gateway = TestGateway::start().await;
    let id_of = async |request| gateway.send(request, "").await.headers["audit-id"].to_str().unwrap().to_owned();
    let served = id_of(gateway.request("GET", MAPS)).await;
    let refused = id_of(gateway.anonymous("GET", MAPS)).await;
    assert_eq!((served.len(), refused.len()), (36, 36));
    assert_ne!(served, refused);
    assert_eq!(id_of(gateway.request("GET", MAPS).header("audit-id", "my\tid 1")).await, "my\tid 1");
    for unusable in [String::new(), "x".repeat(129), "é".to_owned()] {
        assert_eq!(id_of(gateway.request("GET", MAPS).header("audit-id", unusable.as_bytes())).await.len(), 36);
    }
}

#[tokio::test]
async fn each_call_to_the_store_carries_the_id() {
    // A second gateway reaches the store through a relay, which notes each call's ID.
    let mut gateway = TestGateway::start().await;
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(&relay.local_addr().unwrap().to_string(), muster_testkit::TOKEN).unwrap();
    let (seen, mut ids) = mpsc::unbounded_channel();
    let store = gateway.store.client().channel();
    let forward = service_fn(move |request: Request<Incoming>| {
        // The gateway follows the FaultRules for itself, and not for any request.
        if !request.uri().path().ends_with("/Follow") {
            seen.send(request.headers().get(muster_proto::REQUEST_ID).cloned()).unwrap();
        }
        let reply = store.clone().oneshot(request.map(tonic::body::Body::new));
        async { Ok::<Response<_>, Infallible>(reply.await.unwrap()) }
    });
    tokio::spawn(async move {
        loop {
            let socket = TokioIo::new(relay.accept().await.unwrap().0);
            tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(socket, forward.clone()));
        }
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    gateway.address = listener.local_addr().unwrap();
    let config = Config::new(gateway.credentials.clone());
    tokio::spawn(muster_gateway::serve(config, listener, client, gateway.stop.clone()));

    for (method, path, body) in [
        ("POST", MAPS, r#"{"metadata": {"name": "a"}}"#),
        ("GET", MAPS, ""),
        ("GET", &format!("{MAPS}/a"), ""),
        ("GET", &format!("{MAPS}?watch=1&timeoutSeconds=1"), ""),
        ("DELETE", MAPS, ""),
        ("GET", "/readyz", ""),
        ("GET", "/apis", ""),
    ] {
        let answer = gateway.send(gateway.request(method, path), body).await;
        assert!(answer.code < 300, "{method} {path}: {}", answer.text);
        assert!(!ids.is_empty(), "{method} {path}");
        while let Ok(id) = ids.try_recv() {
            assert_eq!(id.as_ref(), answer.headers.get("audit-id"), "{method} {path}");
        }
    }
}
