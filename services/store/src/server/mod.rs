//! The store as a process runs it: gRPC in front, and two threads for writes.
//!
//! A call passes the token check, then the leader gate, and reaches the service. A read is authorized and answered
//! there, from the published state. A write goes to the writer thread, whose commits go to the committer thread, which syncs them and only
//! then publishes them, answers their callers and lets their webhooks be called.

mod access;
mod committer;
mod dry_run;
mod election;
mod guard;
mod incoming;
mod intake;
mod leader_gate;
mod metrics;
mod service;
mod shared;
mod stream_limit;
mod streams;
mod term;
#[cfg(test)]
mod tests;
mod writer_thread;

use std::{io, sync::Arc, time::Duration};

use election::Candidate;
use incoming::{Incoming, Neighbour};
use leader_gate::{LeaderGate, Leadership};
use muster_apiserver::Writer;
use muster_proto::{DESCRIPTORS, MAX_REQUEST_BYTES};
use term::Loaded;
use tokio::{
    io::DuplexStream,
    net::TcpListener,
    runtime::Handle,
    sync::{
        mpsc::{self, UnboundedReceiver, UnboundedSender},
        watch,
    },
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tower::{ServiceBuilder, limit::GlobalConcurrencyLimitLayer};
use tower_http::trace::{DefaultOnFailure, TraceLayer};

use crate::{Config, EtcdError, OpenError, backend::Backend, disk::Disk, etcd::Etcd};

/// For a call, or for the opening of a stream.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long calls in flight get at a stop. A client that has stalled does not hold the store up for longer.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
const PING_INTERVAL: Duration = Duration::from_secs(60);
/// Calls that a client cancelled before the store took them up. Past this many HTTP/2 closes the connection, and a
/// gateway's connection carries the calls and watches of all its clients, so it is far above what a gateway lets in.
const CANCELLED_CALLS: usize = 1 << 16;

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
    #[error(transparent)]
    Etcd(#[from] EtcdError),
}

/// A store that is ready to serve.
pub struct Store {
    config: Config,
    source: Source,
    pipes: (UnboundedSender<DuplexStream>, UnboundedReceiver<DuplexStream>),
    neighbours: Vec<Neighbour>,
}

enum Source {
    /// From its data folder, which it holds, or from nothing.
    Loaded(Box<Loaded>),
    /// It is read at the start of each term.
    Etcd(Arc<Etcd>),
}

impl Store {
    pub fn open(config: Config) -> Result<Self, OpenError> {
        let source = match &config.etcd {
            Some(etcd) => Source::Etcd(Etcd::new(etcd)?.into()),
            None => Source::Loaded(load_folder(&config)?.into()),
        };
        Ok(Self { config, source, pipes: mpsc::unbounded_channel(), neighbours: Vec::new() })
    }

    /// Takes connections from within this process. They speak gRPC and need the token, as any other.
    pub fn pipes(&self) -> UnboundedSender<DuplexStream> {
        self.pipes.0.clone()
    }

    /// The same, for a client on another runtime. Its calls are served there, so no other thread has to wake for them.
    pub fn pipes_on(&mut self, runtime: Handle) -> UnboundedSender<DuplexStream> {
        let (sender, pipes) = mpsc::unbounded_channel();
        self.neighbours.push(Neighbour { runtime, pipes });
        sender
    }

    /// Serves until `stop`, or until the backend fails for good. When it returns, the folder or the lead is free.
    pub async fn serve(self, listener: TcpListener, stop: CancellationToken) -> Result<(), ServeError> {
        let stop = stop.child_token();
        let config = self.config;
        let incoming = Incoming { listener, pipes: self.pipes.1, neighbours: self.neighbours };
        match self.source {
            Source::Etcd(etcd) => serve_on_etcd(etcd, config.into(), incoming, stop).await,
            Source::Loaded(loaded) => {
                let (term, service) = loaded.begin(&config, stop.clone())?;
                let gate = LeaderGate(watch::channel(Leadership::leading(service, None)).1);
                let served = serve_grpc(gate, &config, incoming, &stop).await;
                term.end().await.and(served)
            }
        }
    }
}

fn load_folder(config: &Config) -> Result<Loaded, OpenError> {
    let mut disk = config.data_dir.as_deref().map(Disk::open).transpose()?;
    let mut writer = Writer::new(&config.settings(), disk.as_ref().map_or(0, Disk::revision), fastrand::Rng::new());
    if let Some(disk) = &mut disk {
        disk.load(|table, json| writer.load_well_formed(table, json))?;
    }
    let loaded = Loaded::settle(writer, disk.map(|disk| Box::new(disk) as Box<dyn Backend>), config);
    loaded.map_err(|cause| OpenError::Io { folder: config.data_dir.clone().unwrap_or_default(), cause })
}

async fn serve_on_etcd(
    etcd: Arc<Etcd>,
    config: Arc<Config>,
    incoming: Incoming,
    stop: CancellationToken,
) -> Result<(), ServeError> {
    let address = incoming.listener.local_addr().map_err(|error| ServeError::Grpc(error.to_string()))?;
    let name = election::own_name(address);
    let (leadership, mut seen) = watch::channel(Leadership::StandingBy(String::new()));
    let drained = CancellationToken::new();
    let candidate = Candidate {
        etcd,
        config: config.clone(),
        name,
        leadership,
        stop: stop.clone(),
        drained: drained.clone(),
        seen: 0,
    };
    let serving = async {
        let _on_exit = (stop.clone().drop_guard(), drained.drop_guard());
        // Connections wait for the first campaign, so that a store that starts alone refuses nobody.
        if seen.changed().await.is_err() {
            return Ok(());
        }
        serve_grpc(LeaderGate(seen), &config, incoming, &stop).await
    };
    let (led, served) = tokio::join!(Box::pin(candidate.run()), serving);
    led.and(served)
}

async fn serve_grpc(
    gate: LeaderGate,
    config: &Config,
    mut incoming: Incoming,
    stop: &CancellationToken,
) -> Result<(), ServeError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let reporting = gate.clone().report(health);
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
    let router = Server::builder()
        .timeout(CALL_TIMEOUT)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .initial_stream_window_size(MAX_REQUEST_BYTES as u32 / 2)
        .initial_connection_window_size(MAX_REQUEST_BYTES as u32 * 2)
        .max_frame_size(1 << 20)
        .http2_max_header_list_size(muster_proto::MAX_HEADER_BYTES as u32)
        .http2_max_pending_accept_reset_streams(Some(CANCELLED_CALLS))
        .layer(layers)
        .add_service(gate)
        .add_service(health_service)
        .add_service(reflection().build_v1().map_err(|error| failed(&error))?)
        .add_service(reflection().build_v1alpha().map_err(|error| failed(&error))?);
    let serve = |connections| router.clone().serve_with_incoming_shutdown(connections, stop.clone().cancelled_owned());
    let mut servers = JoinSet::new();
    for Neighbour { runtime, pipes } in incoming.neighbours.drain(..) {
        servers.spawn_on(serve(incoming::piped(pipes)), &runtime);
    }
    let serving = async {
        serve(incoming.accept(config.tls.clone())).await?;
        while let Some(Ok(served)) = servers.join_next().await {
            served?;
        }
        Ok::<_, tonic::transport::Error>(())
    };
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::select! {
        biased;
        never = reporting => match never {},
        served = serving => served.map_err(|error| failed(&error)),
        () = overdue => Ok(()),
    }
}
