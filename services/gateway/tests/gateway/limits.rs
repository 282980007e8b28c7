//! Each limit, from just under and just over.

use std::time::Duration;

use http_body_util::BodyExt;
use muster_gateway::{Limits, MAX_BODY_BYTES, MAX_HEADER_BYTES};
use muster_model::{Json, schema::MAX_VALUES};
use muster_testkit::{
    PATIENCE,
    objects::{config_map, with},
};
use serde_json::json;
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::client::TlsStream;

use crate::harness::{MAPS, TestGateway, head_of};

const OBJECT: &str = r#"{"metadata":{"generateName":"a-"}}"#;
const BRIEF: Duration = Duration::from_millis(500);

fn padded(size: usize) -> String {
    OBJECT.to_owned() + &" ".repeat(size - OBJECT.len())
}

/// A create whose body the gateway is now waiting for.
async fn held_create(gateway: &TestGateway, size: usize) -> TlsStream<TcpStream> {
    let headers = format!("Content-Length: {size}\r\nExpect: 100-continue\r\n\r\n");
    let mut stream = gateway.begin(&format!("POST {MAPS}"), &headers).await.unwrap();
    assert!(head_of(&mut stream).await.starts_with("HTTP/1.1 100"));
    stream
}

async fn finish(stream: &mut TlsStream<TcpStream>, rest: &str) -> String {
    stream.write_all(rest.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    head_of(stream).await
}

/// Tries until it works. A client that is cut off because the machine is busy just tries again.
async fn eventually(mut attempt: impl AsyncFnMut() -> bool) {
    let attempts = async {
        while !attempt().await {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, attempts).await.unwrap();
}

async fn answers(gateway: &TestGateway, path: &str, code: u16) -> bool {
    gateway.open(gateway.request("GET", path), "").await.is_ok_and(|response| response.status() == code)
}

#[tokio::test]
async fn body_size() {
    let gateway = TestGateway::start().await;
    assert_eq!(gateway.send(gateway.request("POST", MAPS), padded(MAX_BODY_BYTES)).await.code, 201);
    let refused = gateway.send(gateway.request("POST", MAPS), padded(MAX_BODY_BYTES + 1)).await;
    assert_eq!((refused.code, refused.json["message"].str()), (413, "Request entity too large: limit is 3145728"));

    let chunks = format!("{:x}\r\n{}\r\n0\r\n\r\n", MAX_BODY_BYTES + 1, padded(MAX_BODY_BYTES + 1));
    for rest in [format!("Transfer-Encoding: chunked\r\n\r\n{chunks}"), "Content-Length: 99999999999\r\n\r\n".into()] {
        let mut stream = gateway.begin(&format!("POST {MAPS}"), &rest).await.unwrap();
        assert!(head_of(&mut stream).await.starts_with("HTTP/1.1 413"));
    }
}

#[tokio::test]
async fn size_of_a_body_as_json() {
    let gateway = TestGateway::start().await;
    for (length, code) in [(MAX_BODY_BYTES / 64 - 8, 201), (MAX_BODY_BYTES / 64, 413)] {
        let yaml = format!("metadata: {{name: a}}\nunknown: [&text {}{}]", "x".repeat(length), ", *text".repeat(63));
        assert_eq!(gateway.call_as("POST", MAPS, "application/yaml", yaml).await.code, code);
    }
}

#[tokio::test]
async fn values_in_a_body() {
    let gateway = TestGateway::start().await;
    // The object, its metadata, its name and the list are four.
    for (zeros, code) in [(MAX_VALUES - 4, 201), (MAX_VALUES - 3, 413)] {
        let object = json!({"metadata": {"name": "a"}, "unknown": vec![0; zeros]});
        assert_eq!(gateway.call("POST", MAPS, &object).await.code, code);
    }
    let yaml = gateway.call_as("POST", MAPS, "application/yaml", format!("a: [{}]", "0,".repeat(2 * MAX_VALUES))).await;
    assert!(yaml.json["message"].str().ends_with("more values than the limit of 150000"));
}

#[tokio::test]
async fn size_of_a_reply_as_yaml() {
    let gateway = TestGateway::start().await;
    for name in 1..=9 {
        gateway
            .store
            .create(with(config_map(&name.to_string()), json!({"data": {"text": "x".repeat(1_040_000)}})))
            .await;
    }
    for (limit, code) in [(8, 200), (9, 406)] {
        let request = gateway.request("GET", &format!("{MAPS}?limit={limit}")).header("accept", "application/yaml");
        assert_eq!(gateway.open(request, "").await.unwrap().status(), code);
    }
}

#[tokio::test]
async fn header_size() {
    let gateway = TestGateway::start().await;
    for (padding, expected) in [(MAX_HEADER_BYTES - 200, "HTTP/1.1 200"), (MAX_HEADER_BYTES, "HTTP/1.1 431")] {
        let headers = format!("Padding: {}\r\n\r\n", "x".repeat(padding));
        let head = head_of(&mut gateway.begin("GET /version", &headers).await.unwrap()).await;
        assert!(head.starts_with(expected), "{head}");
    }
}

#[tokio::test]
async fn large_bodies_together() {
    const MEMORY: usize = 200_000;
    let gateway = TestGateway::with_limits(Limits { large_body_bytes: MEMORY, ..Limits::default() }).await;
    let create = async |size| gateway.send(gateway.request("POST", MAPS), padded(size)).await.code;
    assert_eq!([create(MEMORY).await, create(MEMORY + 1).await, create(MEMORY).await], [201, 429, 201]);

    // A body that has nearly all arrived holds its share, which keeps out other large ones but no small one.
    let mut held = None;
    eventually(async || {
        let stream = held.insert(held_create(&gateway, MEMORY).await);
        stream.write_all(padded(MEMORY - 1).as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        create(OBJECT.len()).await == 201 && create(MEMORY / 2).await == 429
    })
    .await;
    assert_eq!(create(OBJECT.len()).await, 201);
}

#[tokio::test]
async fn requests_in_flight() {
    let gateway = TestGateway::with_limits(Limits { requests_in_flight: 2, ..Limits::default() }).await;
    let _watch = gateway.follow(&format!("{MAPS}?watch=1"), "*/*").await;
    let (mut first, _second) = (held_create(&gateway, OBJECT.len()).await, held_create(&gateway, 1).await);
    let refused = gateway.get(MAPS).await;
    assert_eq!((refused.code, refused.headers["retry-after"].as_bytes()), (429, &b"1"[..]));
    assert!(refused.json["message"].str().contains("2 requests in flight"));
    assert_eq!(gateway.get("/readyz").await.code, 200);

    assert!(finish(&mut first, OBJECT).await.starts_with("HTTP/1.1 201"));
    assert_eq!(gateway.get(MAPS).await.code, 200);
}

#[tokio::test]
async fn open_watches() {
    let gateway = TestGateway::with_limits(Limits { watches: 2, ..Limits::default() }).await;
    let path = format!("{MAPS}?watch=1");
    let (first, _second) = (gateway.follow(&path, "*/*").await, gateway.follow(&path, "*/*").await);
    let refused = gateway.get(&path).await;
    assert!(refused.code == 429 && refused.json["message"].str().contains("2 open watches"));
    assert_eq!(gateway.get(MAPS).await.code, 200);

    drop(first);
    eventually(async || answers(&gateway, &path, 200).await).await;
}

#[tokio::test]
async fn long_lists() {
    let gateway = TestGateway::with_limits(Limits { long_lists: 1, ..Limits::default() }).await;
    for name in ["a", "b", "c"] {
        gateway.store.create(with(config_map(name), json!({"data": {"text": "x".repeat(900_000)}}))).await;
    }
    let unread = gateway.follow(MAPS, "*/*").await;
    assert_eq!((gateway.get(MAPS).await.code, gateway.get(&format!("{MAPS}?limit=1")).await.code), (429, 200));

    drop(unread);
    eventually(async || answers(&gateway, MAPS, 200).await).await;
}

#[tokio::test]
async fn connections() {
    let gateway = TestGateway::with_limits(Limits { connections: 2, ..Limits::default() }).await;
    let with_token = async || {
        let mut stream = gateway.begin(&format!("GET {MAPS}"), "").await.unwrap();
        assert!(finish(&mut stream, "\r\n").await.starts_with("HTTP/1.1 200"));
        stream
    };
    let first = with_token().await;
    let mut idle = TcpStream::connect(gateway.address).await.unwrap();
    let _second = with_token().await;
    assert_eq!(head_of(&mut idle).await, "", "the one without the token makes way");
    assert!(gateway.connect("h2").await.is_err());

    drop(first);
    eventually(async || answers(&gateway, MAPS, 200).await).await;
}

#[tokio::test]
async fn a_connection_outlives_a_burst_of_cancelled_requests() {
    let gateway = TestGateway::start().await;
    let connection = gateway.connect("h2").await.unwrap();
    assert!(timeout(PATIENCE, muster_testkit::survives_cancelled_requests(connection, 1000)).await.unwrap());
}

#[tokio::test]
async fn a_sender_may_pause_within_the_limit() {
    let gateway = TestGateway::start().await;
    let mut slow = gateway.begin(&format!("POST {MAPS}"), "").await.unwrap();
    for piece in [&format!("Content-Length: {}\r\n", OBJECT.len()), "\r\n", &OBJECT[..5]] {
        assert_eq!(gateway.get(MAPS).await.code, 200);
        slow.write_all(piece.as_bytes()).await.unwrap();
    }
    assert!(finish(&mut slow, &OBJECT[5..]).await.starts_with("HTTP/1.1 201"));
}

#[tokio::test]
async fn a_sender_that_stalls_is_cut_off() {
    let gateway = TestGateway::with_limits(Limits { patience: BRIEF, ..Limits::default() }).await;
    let no_handshake = async { assert_eq!(head_of(&mut TcpStream::connect(gateway.address).await.unwrap()).await, "") };
    let no_request = eventually(async || match gateway.connect("h2").await {
        Ok(mut stream) => !head_of(&mut stream).await.ends_with('\n'),
        Err(_) => false,
    });
    let stalls = async |rest: &str, last_words: &str| {
        eventually(async || match gateway.begin(&format!("POST {MAPS}"), rest).await {
            Ok(mut stream) => head_of(&mut stream).await.get(..12).unwrap_or_default() == last_words,
            Err(_) => false,
        })
        .await;
    };
    tokio::join!(
        no_handshake,
        no_request,
        stalls("Content-Le", ""),
        stalls("Content-Length: 9\r\n\r\n{", "HTTP/1.1 408")
    );
}

#[tokio::test]
async fn a_watcher_that_stops_reading_loses_its_place() {
    let gateway = TestGateway::with_limits(Limits { patience: BRIEF, watches: 1, ..Limits::default() }).await;
    gateway.store.create(with(config_map("a"), json!({"data": {"text": "x".repeat(1_000_000)}}))).await;
    let (path, mut unread) = (format!("{MAPS}?watch=1"), None);
    eventually(async || {
        unread = gateway.open(gateway.request("GET", &path), "").await.ok();
        unread.as_ref().is_some_and(|response| response.status() == 200)
    })
    .await;
    eventually(async || answers(&gateway, &path, 200).await).await;
}

#[tokio::test]
async fn only_so_many_readers_may_stall() {
    let limits = Limits { patience: 2 * PATIENCE, watches: 2, stalled_readers: 1, ..Limits::default() };
    let gateway = TestGateway::with_limits(limits).await;
    gateway.store.create(with(config_map("a"), json!({"data": {"text": "x".repeat(1_000_000)}}))).await;
    let path = format!("{MAPS}?watch=1&labelSelector=app");
    let watch = async || gateway.open(gateway.request("GET", &format!("{path}&timeoutSeconds=1")), "").await.unwrap();
    let stalled = [watch().await, watch().await];
    eventually(async || answers(&gateway, &format!("{path}%3Dnone"), 200).await).await;

    let mut finished = 0;
    for response in stalled {
        finished += usize::from(response.into_body().collect().await.is_ok());
    }
    assert_eq!(finished, 1);
}

#[tokio::test]
async fn time_to_reply() {
    for (request_time, query) in [(BRIEF, ""), (2 * PATIENCE, "?timeout=10ms")] {
        let gateway = TestGateway::with_limits(Limits { request_time, ..Limits::default() }).await;
        let mut stream = gateway.begin(&format!("POST {MAPS}{query}"), "Content-Length: 9\r\n\r\n").await.unwrap();
        assert!(head_of(&mut stream).await.starts_with("HTTP/1.1 504"));
    }
}
