//! Watches and logs over a WebSocket.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::{SinkExt, StreamExt};
use muster_gateway::Limits;
use muster_testkit::{
    PATIENCE,
    objects::{config_map, pod, with},
};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{ClientRequestBuilder, Error, Message},
};

use crate::harness::{MAPS, PODS, TestGateway};

type Socket = WebSocketStream<TlsStream<TcpStream>>;

const ORIGIN: (&str, &str) = ("Origin", "https://localhost");
const PROTOCOL: &str = "Sec-WebSocket-Protocol";

/// Fails with the status code of a refused handshake.
async fn dial(gateway: &TestGateway, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
    let request = ClientRequestBuilder::new(format!("wss://{}{path}", gateway.address).parse().unwrap());
    let request = headers.iter().fold(request, |request, (name, value)| request.with_header(*name, *value));
    match client_async(request, gateway.connect("http/1.1").await.unwrap()).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(response)) => Err(response.status().as_u16()),
        Err(_) => Err(0),
    }
}

async fn dial_as_admin(gateway: &TestGateway, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
    let bearer = format!("Bearer {}", gateway.credentials.token);
    dial(gateway, path, &[headers, &[("Authorization", &bearer)]].concat()).await
}

async fn next(socket: &mut Socket) -> Message {
    timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap()
}

async fn event(socket: &mut Socket) -> Value {
    let message = next(socket).await;
    assert!(message.is_text(), "{message:?}");
    serde_json::from_str(message.to_text().unwrap()).unwrap()
}

fn watch_of(name: &str) -> String {
    format!("{MAPS}?watch=true&fieldSelector=metadata.name={name}")
}

#[tokio::test]
async fn each_event_is_one_text_message_however_large() {
    let gateway = TestGateway::start().await;
    let mut socket = dial_as_admin(&gateway, &watch_of("a"), &[ORIGIN]).await.unwrap();
    let large = "é".repeat(200_000);
    gateway.store.create(with(config_map("a"), json!({"data": {"text": large}}))).await;
    gateway.call("DELETE", &format!("{MAPS}/a"), &Value::Null).await;
    assert_eq!(event(&mut socket).await["object"]["data"]["text"], large);
    assert_eq!(event(&mut socket).await["type"], "DELETED");

    socket.send(Message::Ping("there?".into())).await.unwrap();
    assert_eq!(next(&mut socket).await, Message::Pong("there?".into()));
    gateway.stop.cancel();
    assert!(next(&mut socket).await.is_close());
}

#[tokio::test]
async fn an_expired_watch_gets_its_error_and_then_a_goodbye() {
    let mut gateway = TestGateway::start().await;
    let old = gateway.store.create(config_map("a")).await;
    gateway.store.create(config_map("b")).await;
    // History does not outlast a restart.
    gateway.store.restart().await;
    let path = format!("{MAPS}?watch=true&resourceVersion={}", old["metadata"]["resourceVersion"].as_str().unwrap());
    let mut socket = dial_as_admin(&gateway, &path, &[ORIGIN]).await.unwrap();
    assert_eq!(event(&mut socket).await["object"]["code"], 410);
    assert!(next(&mut socket).await.is_close());
}

#[tokio::test]
async fn a_token_may_come_as_a_subprotocol_beside_another() {
    let gateway = TestGateway::start().await;
    let as_protocol = |token| format!("base64url.bearer.authorization.k8s.io.{}", BASE64_URL_SAFE_NO_PAD.encode(token));
    let right = as_protocol(gateway.credentials.token.as_str());
    for (protocols, expected) in [
        (format!("{right}, chat"), Ok(())),
        (format!("{}, chat", as_protocol("wrong")), Err(401)),
        (format!("{right}, {right}, chat"), Err(401)),
        (format!("{right}!, chat"), Err(401)),
        (format!("{right}, chat, more"), Err(400)),
        (right.clone(), Err(401)),
    ] {
        let outcome = dial(&gateway, &watch_of("a"), &[ORIGIN, (PROTOCOL, &protocols)]).await;
        assert_eq!(outcome.map(drop), expected, "{protocols}");
    }
    assert_eq!(dial_as_admin(&gateway, &watch_of("a"), &[]).await.map(drop), Err(403));
}

#[tokio::test]
async fn a_socket_counts_as_a_watch_until_its_client_leaves() {
    let gateway = TestGateway::with_limits(Limits { watches: 1, ..Limits::default() }).await;
    let open = async || dial_as_admin(&gateway, &watch_of("a"), &[ORIGIN]).await;
    let first = open().await.unwrap();
    assert_eq!(open().await.map(drop), Err(429));
    drop(first);
    timeout(PATIENCE, async { while open().await.is_err() {} }).await.unwrap();
}

#[tokio::test]
async fn a_log_comes_as_bytes_or_as_base64_after_an_empty_message() {
    let gateway = TestGateway::start().await;
    gateway.store.create(with(pod("web"), json!({"spec": {"nodeName": "node-0"}}))).await;
    let status = json!({"name": "main", "image": "app:1", "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}});
    gateway.store.patch("pods/status", "web", json!({"status": {"containerStatuses": [status]}})).await;
    let path = format!("{PODS}/web/log?limitBytes=4");
    for (protocol, expected) in [
        ("binary.k8s.io", [Message::binary(""), Message::binary("[sim")]),
        ("other, base64.binary.k8s.io", [Message::text(""), Message::text("W3NpbQ==")]),
    ] {
        let mut socket = dial_as_admin(&gateway, &path, &[(PROTOCOL, protocol)]).await.unwrap();
        assert_eq!([next(&mut socket).await, next(&mut socket).await], expected);
        assert!(next(&mut socket).await.is_close());
    }
    assert_eq!(dial_as_admin(&gateway, &path, &[(PROTOCOL, "other")]).await.map(drop), Err(403));
}
