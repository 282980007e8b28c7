//! Serves the webhooks over HTTPS, with a certificate that is made at each start, and registers them by URL.

use std::{error::Error, fmt::Debug, net::SocketAddr, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use http_body_util::{BodyExt, Limited};
use hyper::{Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use kube::{
    Api, Client, Resource,
    api::{Patch, PatchParams},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer},
};

use crate::admission;

/// The name of both configurations.
const NAME: &str = "website-operator";
/// A review holds an object twice, and an object is at most 3 MiB.
const MAX_REVIEW_BYTES: usize = 7 << 20;

pub struct Webhooks {
    listener: TcpListener,
    acceptor: TlsAcceptor,
}

impl Webhooks {
    /// Listens on an address that the API server can reach, and tells it so. Calls wait until [`Self::serve`] runs.
    pub async fn register(client: &Client, address: SocketAddr) -> Result<Self, Box<dyn Error>> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let issued = rcgen::generate_simple_self_signed([address.ip().to_string()])?;
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, which a sample can do without")]
        let provider = Arc::new(ring::default_provider());
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key.into())?;

        let ca_bundle = BASE64_STANDARD.encode(issued.cert.pem());
        configure::<MutatingWebhookConfiguration>(client, address, "default", &ca_bundle).await?;
        configure::<ValidatingWebhookConfiguration>(client, address, "validate", &ca_bundle).await?;
        Ok(Self { listener, acceptor: TlsAcceptor::from(Arc::new(tls)) })
    }

    /// Runs until it is dropped, or can accept no connection.
    pub async fn serve(self) -> std::io::Result<()> {
        loop {
            let (socket, _) = self.listener.accept().await?;
            let handshake = self.acceptor.accept(socket);
            tokio::spawn(async move {
                let Ok(stream) = handshake.await else { return };
                if let Err(error) =
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)).await
                {
                    eprintln!("cannot answer a review: {error}");
                }
            });
        }
    }
}

async fn configure<K>(client: &Client, address: SocketAddr, path: &str, ca_bundle: &str) -> kube::Result<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let configuration = json!({
        "apiVersion": K::api_version(&()),
        "kind": K::kind(&()),
        "metadata": {"name": NAME},
        "webhooks": [{
            "name": format!("{path}.websites.example.com"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://{address}/{path}"), "caBundle": ca_bundle},
            "rules": [{
                "apiGroups": ["example.com"],
                "apiVersions": ["v1"],
                "resources": ["websites"],
                "operations": ["CREATE", "UPDATE"],
            }],
        }],
    });
    Api::all(client.clone()).patch(NAME, &PatchParams::apply(NAME).force(), &Patch::Apply(configuration)).await
}

async fn answer(call: Request<Incoming>) -> Result<Response<String>, Box<dyn Error + Send + Sync>> {
    let decide = match call.uri().path() {
        "/default" => admission::default,
        "/validate" => admission::validate,
        _ => return Ok(Response::builder().status(StatusCode::NOT_FOUND).body(String::new())?),
    };
    let body = Limited::new(call.into_body(), MAX_REVIEW_BYTES).collect().await?.to_bytes();
    let review: Value = serde_json::from_slice(&body)?;
    let mut response = decide(&review["request"]);
    response["uid"] = review["request"]["uid"].clone();
    let reply = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(Response::builder().header("content-type", "application/json").body(reply.to_string())?)
}
