//! One HTTP/2 connection to a gateway, with one set of credentials.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use muster_cluster::Kubeconfig;
use muster_credentials::{SERVER_NAME, crypto_provider};
use muster_testkit::PATIENCE;
use serde_json::Value;
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        sign::{CertifiedKey, SingleCertAndKey},
    },
};

#[derive(Clone)]
pub enum Login {
    Anonymous,
    Token(String),
    /// The certificate may be followed by its chain.
    Certificate {
        pem: String,
        key: String,
    },
}

#[derive(Clone)]
pub struct Https {
    server: String,
    sender: SendRequest<Full<Bytes>>,
    headers: Vec<(String, String)>,
}

impl Https {
    pub async fn connect(cluster: &Kubeconfig, login: &Login) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(cluster.ca_pem.as_bytes()).unwrap()).unwrap();
        let tls = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_root_certificates(roots);
        let mut tls = match login {
            // This way round, rustls does not check that the key is the certificate's.
            Login::Certificate { pem, key } => {
                let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap).collect();
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
                let key = crypto_provider().key_provider.load_private_key(key).unwrap();
                tls.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key))))
            }
            Login::Anonymous | Login::Token(_) => tls.with_no_client_auth(),
        };
        tls.alpn_protocols = vec![b"h2".to_vec()];
        let socket = TcpStream::connect(cluster.server.trim_start_matches("https://")).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let stream = TlsConnector::from(Arc::new(tls)).connect(SERVER_NAME.try_into().unwrap(), socket).await.unwrap();
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
        tokio::spawn(connection);
        let https = Self { server: cluster.server.clone(), sender, headers: Vec::new() };
        match login {
            Login::Token(token) => https.with_header("authorization", &format!("Bearer {token}")),
            Login::Anonymous | Login::Certificate { .. } => https,
        }
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.headers.push((name.into(), value.into()));
        changed
    }

    /// The code and the body, which is null if it is not JSON.
    pub async fn try_send(&self, method: &str, path: &str, body: Value) -> hyper::Result<(u16, Value)> {
        let media_type = if method == "PATCH" { "application/apply-patch+yaml" } else { "application/json" };
        let mut request = http::Request::builder().method(method).uri(format!("{}{path}", self.server));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let request = request.header("content-type", media_type).body(Full::new(body)).unwrap();
        let (head, body) = self.sender.clone().send_request(request).await?.into_parts();
        let text = timeout(PATIENCE, body.collect()).await.unwrap()?.to_bytes();
        Ok((head.status.as_u16(), serde_json::from_slice(&text).unwrap_or_default()))
    }

    pub async fn send(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.try_send(method, path, body).await.unwrap()
    }

    pub async fn code(&self, method: &str, path: &str) -> u16 {
        self.send(method, path, Value::Null).await.0
    }

    pub async fn get(&self, path: &str) -> Value {
        let (code, found) = self.send("GET", path, Value::Null).await;
        assert_eq!(code, 200, "{path}: {found}");
        found
    }

    pub async fn create(&self, path: &str, object: Value) -> Value {
        let (code, created) = self.send("POST", path, object).await;
        assert_eq!(code, 201, "{path}: {created}");
        created
    }

    /// The user that this is, or null if it is refused.
    pub async fn user(&self) -> Value {
        let reviews = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
        self.send("POST", reviews, serde_json::json!({})).await.1["status"]["userInfo"].clone()
    }
}
