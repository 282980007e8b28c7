//! The HTTPS client for webhooks. It follows no redirect and uses no proxy.

use std::{error::Error, time::Duration};

use bytes::Bytes;
use http::{Request, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use muster_apiserver::webhooks::{Target, WebhookCall};
use muster_model::quote;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio_rustls::rustls::pki_types::ServerName;

use super::trust;

/// The largest reply that is read. It has room for the largest object in base64, or a page of converted ones.
const MAX_REPLY_BYTES: usize = 8 << 20;
/// How much of an error page goes into a message.
const QUOTED_BYTES: usize = 512;
/// Tests register many webhooks with fresh certificates, so the pools are forgotten when there are this many.
const MAX_POOLS: usize = 256;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_CONNECTIONS: usize = 32;

type Pool = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;
type Failure = Box<dyn Error + Send + Sync>;

/// It has a pool for each target, so a connection is reused only under the trust that it was opened with.
#[derive(Default)]
pub struct WebhookClient(Mutex<FxHashMap<Target, Pool>>);

impl WebhookClient {
    /// The body of a successful reply, or why there is none.
    pub async fn post(&self, call: WebhookCall) -> Result<Bytes, String> {
        let url = quote(&call.url);
        let exchange = tokio::time::timeout(call.timeout, self.exchange(call)).await;
        let (status, body) = exchange
            .map_err(|_| format!("Post {url}: context deadline exceeded"))?
            .map_err(|error| format!("Post {url}: {}", root_cause(error.as_ref())))?;
        if status.is_success() {
            return Ok(body);
        }
        let text = String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES)]);
        Err(format!(
            "an error on the server ({}) has prevented the request from succeeding: {url} answered {status}",
            quote(text.trim())
        ))
    }

    async fn exchange(&self, call: WebhookCall) -> Result<(http::StatusCode, Bytes), Failure> {
        let request = Request::post(format!("https://{}{}", call.target.address, call.path_and_query))
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, */*")
            .header(header::USER_AGENT, "kube-apiserver-admission")
            .body(Full::new(call.body))?;
        let response = self.pool(call.target)?.request(request).await?;
        let status = response.status();
        let body = Limited::new(response.into_body(), MAX_REPLY_BYTES).collect().await.map_err(|error| {
            let is_too_long = error.is::<http_body_util::LengthLimitError>();
            if is_too_long { format!("the reply is over the limit of {MAX_REPLY_BYTES} bytes").into() } else { error }
        })?;
        Ok((status, body.to_bytes()))
    }

    fn pool(&self, target: Target) -> Result<Pool, Failure> {
        if let Some(pool) = self.0.lock().get(&target) {
            return Ok(pool.clone());
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(trust::client_config(&target.ca_bundle)?)
            .https_only()
            .with_server_name_resolver(FixedServerNameResolver::new(ServerName::try_from(target.server_name.clone())?))
            .enable_http1()
            .wrap_connector(tcp);
        let pool = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .build(connector);

        let mut pools = self.0.lock();
        if pools.len() >= MAX_POOLS {
            pools.clear();
        }
        Ok(pools.entry(target).or_insert(pool).clone())
    }
}

/// hyper's own errors say only which stage failed.
fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
}
