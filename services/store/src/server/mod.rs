//! The store as a process runs it: two threads for writes, and gRPC in front.

mod committer;
mod dry_run;
mod guard;
mod incoming;
mod metrics;
mod service;
mod shared;
mod streams;
mod writer_thread;

use std::{io, sync::Arc, time::Duration};

use muster_model::Time;
use muster_proto::{DESCRIPTORS, MAX_REQUEST_BYTES, store_server::StoreServer};
use shared::Shared;
use tokio::{net::TcpListener, sync::oneshot};
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tower::{ServiceBuilder, limit::GlobalConcurrencyLimitLayer};
use tower_http::trace::{DefaultOnFailure, TraceLayer};

use crate::{Config, OpenError, Published, Writer, disk::Disk};

/// For a call, or for the opening of a stream.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long calls in flight get at a stop. A client that has stalled does not hold the store up for longer.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
const PING_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("the store stopped, because it cannot write to its data folder: {0}")]
    Disk(io::Error),
    #[error("the store cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("the store cannot serve gRPC: {0}")]
    Grpc(String),
    #[error("the store stopped on an internal error")]
    Crashed,
}

/// A store that is loaded, and holds its data folder.
pub struct Store {
    config: Config,
    writer: Writer,
    disk: Option<Disk>,
    published: Published,
}

impl Store {
    pub fn open(config: Config) -> Result<Self, OpenError> {
        let mut disk = config.data_dir.as_deref().map(Disk::open).transpose()?;
        let mut writer = Writer::new(&config, disk.as_ref().map_or(0, Disk::revision), fastrand::Rng::new());
        if let Some(disk) = &mut disk {
            disk.load(|table, json| writer.load(table, json))?;
        }
        let mut published = Published::new(&writer, &config.limits);
        writer.tick(Time::wall_clock());
        let commit = writer.take_commit();
        if let Some(disk) = &mut disk {
            disk.stage(&commit.changes);
            disk.sync(commit.revision).map_err(|cause| disk.failed(cause))?;
        }
        published.publish(commit);
        Ok(Self { config, writer, disk, published })
    }

    /// Serves until `stop`, or until the disk fails. When it returns, the data folder is free.
    pub async fn serve(self, listener: TcpListener, stop: CancellationToken) -> Result<(), ServeError> {
        let stop = stop.child_token();
        let shared = Arc::new(Shared::new(self.published, &self.config, stop.clone()));
        let (closed, has_closed) = oneshot::channel();
        let commits = committer::spawn(self.disk, shared.clone(), closed).map_err(ServeError::Thread)?;
        let jobs = writer_thread::spawn(self.writer, commits).map_err(ServeError::Thread)?;
        let service = service::Service { shared, jobs: jobs.sender(), dry_runs: dry_run::DryRuns::new(&self.config) };
        let served = serve_grpc(service, &self.config, listener, &stop).await;
        drop(jobs);
        has_closed.await.map_err(|_| ServeError::Crashed)??;
        served
    }
}

async fn serve_grpc(
    service: service::Service,
    config: &Config,
    listener: TcpListener,
    stop: &CancellationToken,
) -> Result<(), ServeError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<StoreServer<service::Service>>().await;
    metrics::set_leading(true);
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |error: &dyn std::error::Error| ServeError::Grpc(error.to_string());
    let layers = ServiceBuilder::new()
        .layer(TraceLayer::new_for_grpc().on_failure(DefaultOnFailure::new().level(tracing::Level::DEBUG)))
        .layer(guard::GuardLayer::new(config))
        .load_shed()
        .layer(GlobalConcurrencyLimitLayer::new(config.limits.requests_in_flight));
    let serving = Server::builder()
        .timeout(CALL_TIMEOUT)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .initial_stream_window_size(MAX_REQUEST_BYTES as u32 / 2)
        .initial_connection_window_size(MAX_REQUEST_BYTES as u32 * 2)
        .max_frame_size(1 << 20)
        .layer(layers)
        .add_service(StoreServer::new(service).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(health_service)
        .add_service(reflection().build_v1().map_err(|error| failed(&error))?)
        .add_service(reflection().build_v1alpha().map_err(|error| failed(&error))?)
        .serve_with_incoming_shutdown(incoming::accept(listener, config.tls.clone()), stop.cancelled());
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::select! {
        served = serving => served.map_err(|error| failed(&error)),
        () = overdue => Ok(()),
    }
}
