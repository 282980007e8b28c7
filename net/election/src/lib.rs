//! Leader election among the replicas of a service: the I/O around a [`Candidate`].
//!
//! Two replicas may both believe that they lead. That is safe, because each write carries the fence of its term, and the
//! store refuses those of a term that has ended.

mod candidate;
#[cfg(test)]
mod tests;

use std::{future::pending, sync::LazyLock, time::Duration};

pub use candidate::Election;
use candidate::{Call, Candidate};
use muster_client::Client;
use muster_controller::Driver;
use muster_executor::{QUIET_FAILURES, run};
use muster_grpc::from_grpc;
use muster_metrics::{IntGaugeVec, gauges};
use muster_model::{Reason, Status, Time};
use muster_proto::{CreateRequest, ELECTION_NAMESPACE, Encoding, Fence, GetRequest, UpdateRequest};
use serde_json::Value;
use tokio::{
    sync::watch,
    task::{JoinError, JoinSet},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

static LEADING: LazyLock<IntGaugeVec> =
    LazyLock::new(|| gauges("muster_controller_is_leader", "1 while this replica holds the Lease.", &["lease"]));

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const RESIGN_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs controllers whenever this replica leads, until `stop`. Each term starts with new ones, and so with empty
/// caches. `ready` turns true once the store has answered. It fails only if a controller panics.
pub async fn run_elected(
    election: Election,
    drivers: impl Fn() -> Vec<Driver>,
    client: Client,
    stop: CancellationToken,
    ready: watch::Sender<bool>,
) -> Result<(), JoinError> {
    let lease = Lease { client: &client, name: election.lease.clone() };
    let mut candidate = Candidate::new(election);
    let (won, fences) = watch::channel(None);
    let ended = tokio::select! {
        () = stop.cancelled() => Ok(()),
        () = campaign(&mut candidate, &lease, &won, &ready) => Ok(()),
        panic = serve_terms(fences, drivers, &lease) => Err(panic),
    };
    if !matches!(timeout(RESIGN_TIMEOUT, resign(&candidate, &lease)).await, Ok(Ok(()))) {
        tracing::info!(lease = lease.name, "cannot give the lease back; it will run out");
    }
    ended
}

async fn campaign(
    candidate: &mut Candidate,
    lease: &Lease<'_>,
    won: &watch::Sender<Option<Fence>>,
    ready: &watch::Sender<bool>,
) {
    let mut failures = 0u32;
    loop {
        let wait = match lease.ask(candidate.call(Time::wall_clock())).await {
            Ok(answer) => {
                // Finding no Lease and failing to make one can take turns for ever.
                failures = if answer.is_some() { 0 } else { failures };
                ready.send_replace(true);
                candidate.answered(answer, Time::wall_clock())
            }
            Err(status) => {
                failures = failures.saturating_add(1);
                if failures == QUIET_FAILURES {
                    tracing::warn!(lease = lease.name, error = status.message, "cannot reach the lease; still trying");
                }
                candidate.failed()
            }
        };
        if won.borrow().as_ref() != candidate.fence() {
            won.send_replace(candidate.fence().cloned());
        }
        sleep(wait).await;
    }
}

async fn serve_terms(
    mut fences: watch::Receiver<Option<Fence>>,
    drivers: impl Fn() -> Vec<Driver>,
    lease: &Lease<'_>,
) -> JoinError {
    let leading = LEADING.with_label_values(&[&lease.name]);
    loop {
        let fence = fences.borrow_and_update().clone();
        leading.set(fence.is_some().into());
        // Dropping the set at the end of the term aborts the controllers.
        let mut controllers = JoinSet::new();
        if let Some(fence) = fence {
            tracing::info!(lease = lease.name, term = fence.term, "leading");
            for driver in drivers() {
                let client = lease.client.behind(fence.clone());
                controllers.spawn(run(driver, client, CancellationToken::new(), watch::Sender::default()));
            }
        } else {
            tracing::info!(lease = lease.name, "standing by");
        }
        tokio::select! {
            Some(Err(panic)) = controllers.join_next() => return panic,
            Ok(()) = fences.changed() => {}
            else => pending().await,
        }
    }
}

async fn resign(candidate: &Candidate, lease: &Lease<'_>) -> Result<(), Status> {
    match lease.ask(Call::Read).await?.and_then(|current| candidate.resignation(current)) {
        Some(call) => lease.ask(call).await.map(drop),
        None => Ok(()),
    }
}

struct Lease<'a> {
    client: &'a Client,
    name: String,
}

impl Lease<'_> {
    async fn ask(&self, call: Call) -> Result<Option<Value>, Status> {
        let mut store = self.client.store();
        let encoding = Encoding::Bytes.into();
        let is_read = matches!(call, Call::Read);
        let json = |lease: Value| lease.to_string().into();
        let reply = async {
            match call {
                Call::Read => {
                    let resource = "leases.coordination.k8s.io".into();
                    let namespace = ELECTION_NAMESPACE.into();
                    let name = self.name.clone();
                    store.get(GetRequest { resource, namespace, name, encoding, ..Default::default() }).await
                }
                Call::Create(it) => {
                    store.create(CreateRequest { json: json(it), encoding, ..Default::default() }).await
                }
                Call::Update(it) => {
                    store.update(UpdateRequest { json: json(it), encoding, ..Default::default() }).await
                }
            }
        };
        let reply = timeout(CALL_TIMEOUT, reply).await.map_err(|_| Status::new(Reason::Timeout, "no reply in time"))?;
        match reply.map_err(|error| from_grpc(&error)) {
            Ok(response) => serde_json::from_slice(&response.into_inner().json).map_err(Status::internal),
            Err(status) if is_read && status.reason == Reason::NotFound => Ok(None),
            Err(status) => Err(status),
        }
    }
}
