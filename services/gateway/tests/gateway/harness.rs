//! A gateway on a free port, and a small client for it.

use std::{net::SocketAddr, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Request, Response, request::Builder};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use muster_credentials::{Credentials, crypto_provider};
use muster_gateway::{Config, Limits};
use muster_testkit::{PATIENCE, TestStore};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::Value;
use tokio::{
    io::{self, AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tokio_util::sync::CancellationToken;

pub const MAPS: &str = "/api/v1/namespaces/default/configmaps";
pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io";

pub struct TestGateway {
    pub store: TestStore,
    pub address: SocketAddr,
    pub credentials: Credentials,
    pub stop: CancellationToken,
}

pub struct Answer {
    pub code: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the text is not JSON.
    pub json: Value,
}

impl TestGateway {
    pub async fn start() -> Self {
        Self::with_limits(Limits::default()).await
    }

    pub async fn with_limits(limits: Limits) -> Self {
        let (store, stop) = (TestStore::start().await, CancellationToken::new());
        let credentials = Credentials::generate(&[]).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let config = Config { limits, ..Config::new(credentials.clone()) };
        tokio::spawn(muster_gateway::serve(config, listener, store.client(), stop.clone()));
        Self { store, address, credentials, stop }
    }

    pub async fn connect(&self, protocol: &str) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.credentials.ca_pem.as_bytes()).unwrap()).unwrap();
        let tls = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
        let mut tls = tls.unwrap().with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![protocol.into()];
        let socket = TcpStream::connect(self.address).await?;
        socket.set_nodelay(true)?;
        TlsConnector::from(Arc::new(tls)).connect(self.address.ip().into(), socket).await
    }

    /// Opens an HTTP/1.1 connection, and sends a request line, the token and then `rest` as it is.
    pub async fn begin(&self, line: &str, rest: &str) -> io::Result<TlsStream<TcpStream>> {
        let mut stream = self.connect("http/1.1").await?;
        let token = &self.credentials.token;
        stream.write_all(format!("{line} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n{rest}").as_bytes()).await?;
        stream.flush().await?;
        Ok(stream)
    }

    pub fn anonymous(&self, method: &str, path: &str) -> Builder {
        Request::builder().method(method).uri(format!("https://{}{path}", self.address))
    }

    pub fn request(&self, method: &str, path: &str) -> Builder {
        self.anonymous(method, path).header("authorization", format!("Bearer {}", self.credentials.token))
    }

    /// Makes a request over HTTP/2. The window is small, so a reply that is not read soon stalls.
    pub async fn open(&self, request: Builder, body: impl Into<Bytes>) -> Result<Response<Incoming>, tower::BoxError> {
        let mut settings = http2::Builder::new(TokioExecutor::new());
        let stream = TokioIo::new(self.connect("h2").await?);
        let (mut sender, connection) = settings.initial_stream_window_size(64 << 10).handshake(stream).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request.body(Full::new(body.into()))?).await?)
    }

    pub async fn send(&self, request: Builder, body: impl Into<Bytes>) -> Answer {
        let (head, body) = self.open(request, body).await.unwrap().into_parts();
        let bytes = timeout(PATIENCE, body.collect()).await.unwrap().unwrap().to_bytes();
        let (text, json) = (String::from_utf8_lossy(&bytes).into(), serde_json::from_slice(&bytes).unwrap_or_default());
        Answer { code: head.status.as_u16(), headers: head.headers, text, json }
    }

    pub async fn call(&self, method: &str, path: &str, body: &Value) -> Answer {
        self.send(self.request(method, path), if body.is_null() { String::new() } else { body.to_string() }).await
    }

    pub async fn call_as(&self, method: &str, path: &str, content_type: &str, body: impl Into<Bytes>) -> Answer {
        self.send(self.request(method, path).header("content-type", content_type), body).await
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.call("GET", path, &Value::Null).await
    }

    pub async fn get_as(&self, path: &str, accept: &str) -> Answer {
        self.send(self.request("GET", path).header("accept", accept), "").await
    }

    pub async fn follow(&self, path: &str, accept: &str) -> Lines {
        let response = self.open(self.request("GET", path).header("accept", accept), "").await.unwrap();
        assert_eq!(response.status(), 200);
        Lines { body: response.into_body(), unread: Vec::new() }
    }
}

pub struct Lines {
    body: Incoming,
    unread: Vec<u8>,
}

impl Lines {
    /// `None` once the reply has ended cleanly.
    pub async fn line(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                return Some(String::from_utf8(self.unread.drain(..=end).take(end).collect()).unwrap());
            }
            let frame = timeout(PATIENCE, self.body.frame()).await.unwrap()?;
            self.unread.extend(frame.unwrap().into_data().unwrap());
        }
    }

    pub async fn event(&mut self) -> Value {
        serde_json::from_str(&self.line().await.unwrap()).unwrap()
    }
}

/// The status line and headers of the next HTTP/1.1 reply; empty if the connection closes first.
pub async fn head_of(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n")
        && let Ok(byte) = timeout(PATIENCE, stream.read_u8()).await.unwrap()
    {
        head.push(byte.into());
    }
    head
}

/// The `metadata.name` of each object.
pub fn names(objects: &Value) -> Vec<&str> {
    objects.as_array().unwrap().iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}
