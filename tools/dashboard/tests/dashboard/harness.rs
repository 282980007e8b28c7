//! A dashboard on a free port, and a client of it.

use std::{net::SocketAddr, time::Duration};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use muster_client::Client;
use muster_dashboard::Config;
use muster_model::Json;
use muster_testkit::{PATIENCE, TOKEN, TestStore};
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    time::{Instant, timeout_at},
};
use tokio_util::sync::{CancellationToken, DropGuard};

pub const BEARER: (&str, &str) = ("authorization", "Bearer test-token");

pub struct Dashboard {
    pub address: SocketAddr,
    _stop: DropGuard,
}

pub async fn start() -> (TestStore, Dashboard) {
    let store = TestStore::start().await;
    let dashboard = Dashboard::of(store.client()).await;
    (store, dashboard)
}

impl Dashboard {
    pub async fn of(client: Client) -> Self {
        let (listener, stop) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), CancellationToken::new());
        let (address, config) =
            (listener.local_addr().unwrap(), Config { linger: Duration::ZERO, ..Config::new(TOKEN) });
        tokio::spawn(muster_dashboard::serve(config, listener, client, stop.clone()));
        Self { address, _stop: stop.drop_guard() }
    }

    /// `line` is a method and a path.
    pub async fn send(&self, line: &str, headers: &[(&'static str, &str)], body: &str) -> Response<Incoming> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(path).header("host", self.address.to_string());
        let mut request = request.body(body.to_owned()).unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let socket = TcpStream::connect(self.address).await.unwrap();
        let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        sender.send_request(request).await.unwrap()
    }

    /// The status code and the message.
    pub async fn act(&self, order: &Value) -> (u16, String) {
        let reply = self.send("POST /api/actions", &[BEARER], &order.to_string()).await;
        let code = reply.status().as_u16();
        (code, serde_json::from_str::<Value>(&text(reply).await).unwrap()["message"].str().into())
    }

    pub async fn view(&self, query: &str) -> Views {
        let reply = self.send(&format!("GET /api/view?{query}"), &[BEARER], "").await;
        assert_eq!(reply.status(), 200);
        Views { body: reply.into_body(), unread: Vec::new() }
    }
}

pub async fn text(reply: Response<Incoming>) -> String {
    String::from_utf8(reply.collect().await.unwrap().to_bytes().into()).unwrap()
}

/// A Deployment of no replicas that its controller has seen, and so is healthy.
pub async fn create_settled(store: &TestStore, deployment: Value) {
    let name = store.create(deployment).await["metadata"]["name"].str().to_owned();
    store.patch("deployments/status", &name, json!({"status": {"observedGeneration": 1}})).await;
}

pub fn names(cards: &Value) -> Vec<&str> {
    cards.items().iter().map(|card| card["object"]["name"].str()).collect()
}

/// The roots of the first group.
pub fn roots(view: &Value) -> &Value {
    &view["graph"]["groups"][0]["roots"]
}

pub struct Views {
    body: Incoming,
    unread: Vec<u8>,
}

impl Views {
    /// The next view of which this holds.
    pub async fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        self.until_line(|line| line["view"].is_set() && is_wanted(&line["view"])).await.unset("view")
    }

    pub async fn until_line(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let (deadline, mut last) = (Instant::now() + PATIENCE, Value::Null);
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=end).collect();
                if end > 0 {
                    last = serde_json::from_slice(&line).unwrap();
                    if is_wanted(&last) {
                        return last;
                    }
                }
            }
            let Ok(frame) = timeout_at(deadline, self.body.frame()).await else { panic!("the last line was {last:#}") };
            self.unread.extend(frame.unwrap().unwrap().into_data().unwrap());
        }
    }
}
