//! Finds what a request is for, and hands it over.

use std::{convert::Infallible, sync::Arc};

use http::{Method, Request};
use hyper::body::Incoming;
use muster_client::Client;
use muster_credentials::Credentials;
use percent_encoding::percent_decode_str;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    Config, Limits,
    catalog::CatalogCache,
    cluster::{discovery, health},
    limits::Places,
    openapi::{self, OpenApi},
    reply::{self, Outcome, Reply, errors, stream::Streamer, style},
    request::{BodyReader, Call},
    resources,
};

/// What all requests share. None of it is cluster state: any gateway can answer any request.
pub struct Gateway {
    pub client: Client,
    /// A connection of its own for streams, so that slow readers never hold up a write.
    pub stream_client: Client,
    pub credentials: Arc<Credentials>,
    pub limits: Limits,
    pub catalog: CatalogCache,
    pub bodies: BodyReader,
    pub watches: Places,
    pub long_lists: Places,
    pub streamer: Streamer,
    pub stop: CancellationToken,
    openapi: OpenApi,
}

impl Gateway {
    pub fn new(Config { credentials, limits }: Config, client: Client, stop: CancellationToken) -> Self {
        Self {
            stream_client: client.apart_with_narrow_streams(),
            catalog: CatalogCache::new(client.clone()),
            client,
            credentials: Arc::new(credentials),
            limits,
            bodies: BodyReader::new(&limits),
            watches: Places::new(limits.watches, "open watches"),
            long_lists: Places::new(limits.long_lists, "long lists being sent"),
            streamer: Streamer::new(&limits),
            stop,
            openapi: OpenApi::default(),
        }
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Infallible> {
        let (head, body) = request.into_parts();
        let call = Call::new(head);
        let outcome = match call.query.timeout() {
            Ok(None) => self.route(&call, body).await,
            Ok(Some(wait)) => timeout(wait, self.route(&call, body)).await.unwrap_or_else(|_| Err(errors::timed_out())),
            Err(status) => Err(status),
        };
        let reply = reply::warn(outcome.unwrap_or_else(|status| reply::failure(&status)), &call.take_warnings());
        Ok(style::apply(&call, reply).await)
    }

    async fn route(&self, call: &Call, body: Incoming) -> Outcome {
        let path = percent_decode_str(call.head.uri.path()).decode_utf8_lossy();
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        match segments.as_slice() {
            ["api", version, rest @ ..] if !rest.is_empty() => {
                resources::serve(self, call, ("", version), rest, body).await
            }
            ["apis", group, version, rest @ ..] if !rest.is_empty() && !group.is_empty() => {
                resources::serve(self, call, (group, version), rest, body).await
            }
            _ if call.head.method != Method::GET && call.head.method != Method::HEAD => Err(errors::wrong_method()),
            [probe @ ("healthz" | "livez" | "readyz"), check @ ..] => health::probe(self, call, probe, check).await,
            ["version"] => Ok(health::version()),
            ["openapi", "v2"] => Ok(openapi::empty_v2(call)),
            ["openapi", "v3", rest @ ..] => {
                self.openapi.serve(&self.client, &*self.catalog.refresh().await?, rest).await
            }
            [""] | ["api" | "apis", ..] => discovery::serve(&*self.catalog.refresh().await?, call, &segments),
            _ => Err(errors::no_such_path()),
        }
    }
}
