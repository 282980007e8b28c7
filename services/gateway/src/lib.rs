//! The Kubernetes REST API over HTTPS, for kubectl and every other Kubernetes client.
//!
//! The gateway only translates: each request becomes gRPC calls to the store, which owns every rule. Start reading at
//! `pipeline`, which lists the steps that a request takes.
//!
//! It keeps no cluster state, so it can be restarted or run several times over. It passes the store's refusals on
//! unchanged. All that a client can make it hold is bounded by [`Limits`].

mod access;
mod catalog;
mod cluster;
mod faults;
mod limits;
mod observer;
mod openapi;
mod pipeline;
mod reply;
mod request;
mod resources;
mod server;
mod state;

use std::sync::Arc;

pub use faults::{Fault, FaultRule, RequestMatch, resource_of};
pub use limits::{Limits, MAX_BODY_BYTES, MAX_HEADER_BYTES};
use muster_client::Client;
use muster_credentials::Credentials;
pub use observer::{Observation, Observer, Written};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::state::Gateway;

#[derive(Clone, Debug)]
pub struct Config {
    /// The certificate to serve, the token of the user `admin`, and the authorities for client certificates.
    pub credentials: Credentials,
    pub limits: Limits,
    /// Whether `metrics.k8s.io` is served. A cluster with no kubelet has no use for it.
    pub resource_metrics: bool,
    /// Without it, clients that ask for aggregated discovery get the plain documents.
    pub aggregated_discovery: bool,
    /// Makes some lists wait for up to 100 ms, as kube-apiserver's watch cache does.
    pub watch_cache_lag: bool,
    /// Is told of every request.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Config {
    pub fn new(credentials: Credentials) -> Self {
        Self {
            credentials,
            limits: Limits::default(),
            resource_metrics: true,
            aggregated_discovery: true,
            watch_cache_lag: false,
            observer: None,
        }
    }
}

/// Serves until `stop` is cancelled, then ends the watches and lets the requests in flight finish.
/// It fails only at the start, if a certificate or a key cannot be used.
pub async fn serve(
    config: Config,
    listener: TcpListener,
    client: Client,
    stop: CancellationToken,
) -> Result<(), muster_credentials::Error> {
    let tls = config.credentials.server_config_asking_for_certificates()?;
    let authorities = config.credentials.client_authorities()?;
    let gateway = Arc::new(Gateway::new(config, client, stop));
    server::metrics::declare();
    let following = gateway.stop.run_until_cancelled(gateway.faults.follow_rules());
    tokio::join!(following, server::accept(listener, tls, authorities, gateway.clone()));
    Ok(())
}
