//! A webhook server on loopback, whose answers the test gives.

use std::{convert::Infallible, net::SocketAddr, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use muster_model::Json;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinSet, time::timeout};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer},
};

use crate::{
    PATIENCE,
    objects::{bare, with},
};

/// The Service, as `default/hook`, whose name the certificate has beside 127.0.0.1.
const SERVICE_NAME: &str = "hook.default.svc";

/// From the path without its slash and the review's `request`, it makes the review's `response`, which needs no UID.
/// A string is sent as the whole body instead, and a number as a bare status that redirects to `/elsewhere`.
type Responder = dyn Fn(&str, &Value) -> Value + Send + Sync;

pub struct WebhookServer {
    pub address: SocketAddr,
    ca_bundle: String,
    state: Arc<State>,
    /// Dropping it stops the server.
    _task: JoinSet<()>,
}

struct State {
    respond: Box<Responder>,
    /// Each request so far, with its path under `path`.
    requests: Mutex<Vec<Value>>,
    count: watch::Sender<usize>,
    is_held: watch::Sender<bool>,
}

impl WebhookServer {
    pub async fn start(respond: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into(), SERVICE_NAME.into()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(muster_credentials::crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key.into());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let state = Arc::new(State {
            respond: Box::new(respond),
            requests: Mutex::default(),
            count: watch::Sender::new(0),
            is_held: watch::Sender::new(false),
        });
        let address = listener.local_addr().unwrap();
        let mut task = JoinSet::new();
        task.spawn(serve(listener, TlsAcceptor::from(Arc::new(tls.unwrap())), state.clone()));
        Self { address, ca_bundle: BASE64_STANDARD.encode(issued.cert.pem()), state, _task: task }
    }

    pub fn client_config(&self, path: &str) -> Value {
        json!({"url": format!("https://{}/{path}", self.address), "caBundle": self.ca_bundle})
    }

    /// A `Mutating` or `Validating` configuration called `path`, for creates of a resource. `more` is merged into its webhook.
    pub fn configuration(&self, sort: &str, path: &str, resource: &str, more: Value) -> Value {
        let webhook = json!({
            "name": format!("{path}.example.com"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": self.client_config(path),
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource], "operations": ["CREATE"]}],
        });
        let configuration = bare("admissionregistration.k8s.io/v1", &format!("{sort}WebhookConfiguration"), path);
        with(configuration, json!({"webhooks": [with(webhook, more)]}))
    }

    /// While it is held, it takes requests and answers none.
    pub fn hold(&self, is_held: bool) {
        self.state.is_held.send_replace(is_held);
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state.requests.lock().clone()
    }

    pub async fn until_asked(&self, times: usize) {
        timeout(PATIENCE, self.state.count.subscribe().wait_for(|count| *count >= times)).await.unwrap().unwrap();
    }
}

pub fn allow() -> Value {
    json!({"allowed": true})
}

pub fn deny(message: &str) -> Value {
    json!({"allowed": false, "status": {"code": 403, "message": message}})
}

/// Allows the write with a JSON patch that adds one value.
pub fn add(path: &str, value: Value) -> Value {
    let patch = json!([{"op": "add", "path": path, "value": value}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

async fn serve(listener: TcpListener, acceptor: TlsAcceptor, state: Arc<State>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        let acceptor = acceptor.clone();
        let state = state.clone();
        connections.spawn(async move {
            let Ok(stream) = acceptor.accept(socket).await else { return };
            let service = service_fn(|request| answer(request, &state));
            drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await);
        });
    }
}

async fn answer(request: Request<Incoming>, state: &State) -> Result<Response<Full<Bytes>>, Infallible> {
    let path = request.uri().path().trim_start_matches('/').to_owned();
    let mut review: Value = serde_json::from_slice(&request.collect().await.unwrap().to_bytes()).unwrap();
    let mut asked = review.unset("request");
    asked.set("path", path.as_str());
    state.requests.lock().push(asked.clone());
    state.count.send_modify(|count| *count += 1);
    drop(state.is_held.subscribe().wait_for(|is_held| !is_held).await);

    let response = match (state.respond)(&path, &asked) {
        Value::String(body) => Response::builder().body(body.into()),
        Value::Number(code) => {
            Response::builder().status(&*code.to_string()).header("location", "/elsewhere").body("".into())
        }
        mut response => {
            response.set_default("uid", asked["uid"].clone());
            review.set("response", response);
            Response::builder().body(review.to_string().into())
        }
    };
    Ok(response.unwrap())
}
