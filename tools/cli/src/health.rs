//! The standard gRPC health check: its server in `muster serve`, and its client, `muster health`.

use std::{convert::Infallible, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use futures_util::StreamExt;
use muster_client::Client;
use muster_credentials::Credentials;
use muster_listener::{Listener, Port};
use tokio::{net::TcpListener, time::timeout};
use tonic::transport::Server;
use tonic_health::{
    ServingStatus,
    pb::{HealthCheckRequest, health_check_response, health_client::HealthClient},
    server::health_reporter,
};

use crate::flags::{self, DATA_DIR, STORE_ADDRESS};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_CONNECTIONS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The store's address, or the --health-listen of any service
    #[arg(default_value = STORE_ADDRESS, value_parser = flags::store_address)]
    address: String,
    /// For an https:// address, the folder with the certificates that `muster init` made
    #[arg(long, env = "MUSTER_CREDENTIALS", value_name = "DIR", default_value = DATA_DIR)]
    credentials: PathBuf,
}

pub async fn run(Args { address, credentials }: Args) -> anyhow::Result<()> {
    let ca_pem = if address.starts_with("https://") { Credentials::load(credentials)?.ca_pem } else { String::new() };
    let channel = Client::trusting(&address, "", &ca_pem)?.channel();
    let ask = async { anyhow::Ok(HealthClient::new(channel).check(HealthCheckRequest::default()).await?.into_inner()) };
    let answer = timeout(PATIENCE, ask).await.with_context(|| format!("{address} did not answer in {PATIENCE:?}"))?;
    let answer = answer.map_err(|error| anyhow::anyhow!("{address} did not answer: {}", error.root_cause()))?;
    ensure!(answer.status() == health_check_response::ServingStatus::Serving, "{address} is not ready");
    Ok(())
}

/// Answers NOT_SERVING until `ready` resolves, and SERVING from then on.
pub async fn serve(listener: TcpListener, ready: impl Future<Output = ()>) {
    let (reporter, service) = health_reporter();
    reporter.set_service_status("", ServingStatus::NotServing).await;
    let report = async {
        ready.await;
        tracing::info!("ready");
        reporter.set_service_status("", ServingStatus::Serving).await;
    };
    let incoming = Listener::new(listener, Port::Health, MAX_CONNECTIONS).into_stream().map(Ok::<_, Infallible>);
    if let (Err(error), ()) = tokio::join!(Server::builder().serve_with_incoming(service, incoming), report) {
        tracing::error!(%error, "health checks are no longer answered");
    }
}
