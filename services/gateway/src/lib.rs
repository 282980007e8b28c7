//! The Kubernetes REST API over HTTPS. Each call becomes a gRPC call to the store, which owns every rule.

mod catalog;
mod cluster;
mod limits;
mod openapi;
mod reply;
mod request;
mod resources;
mod router;
mod server;

use std::sync::Arc;

pub use limits::{Limits, MAX_BODY_BYTES, MAX_HEADER_BYTES};
use muster_client::Client;
use muster_credentials::Credentials;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::router::Gateway;

#[derive(Clone, Debug)]
pub struct Config {
    /// The certificate to serve, and the token that clients must show.
    pub credentials: Credentials,
    pub limits: Limits,
}

impl Config {
    pub fn new(credentials: Credentials) -> Self {
        Self { credentials, limits: Limits::default() }
    }
}

/// Serves until `stop` is cancelled, then ends the watches and lets the requests in flight finish.
/// It fails only at the start, if the certificate or its key cannot be used.
pub async fn serve(
    config: Config,
    listener: TcpListener,
    client: Client,
    stop: CancellationToken,
) -> Result<(), muster_credentials::Error> {
    let tls = config.credentials.server_config()?;
    let limits = config.limits;
    let gateway = Arc::new(Gateway::new(config, client, stop.clone()));
    server::accept(listener, tls, server::layered(gateway), limits, stop).await;
    Ok(())
}
