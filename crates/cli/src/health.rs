//! The standard gRPC health check: its server in `muster serve`, and its client, `muster health`.

use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::{net::TcpListener, time::timeout};
use tonic::transport::{Endpoint, Server, server::TcpIncoming};
use tonic_health::{
    ServingStatus,
    pb::{HealthCheckRequest, health_check_response, health_client::HealthClient},
    server::health_reporter,
};

use crate::flags::{self, STORE_ADDRESS};

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// The store's address, or the --health-listen of any service
    #[arg(default_value = STORE_ADDRESS, value_parser = flags::host_and_port)]
    address: String,
}

pub async fn run(Args { address }: Args) -> anyhow::Result<()> {
    let ask = async {
        let channel = Endpoint::new(format!("http://{address}"))?.connect().await?;
        anyhow::Ok(HealthClient::new(channel).check(HealthCheckRequest::default()).await?.into_inner())
    };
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
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    if let (Err(error), ()) = tokio::join!(Server::builder().serve_with_incoming(service, incoming), report) {
        tracing::error!(%error, "health checks are no longer answered");
    }
}
