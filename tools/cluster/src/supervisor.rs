//! Runs services as tasks, reports the first that ends, and stops them in order.

use std::{collections::BTreeMap, fmt::Display, future::pending, time::Duration};

use muster_client::Client;
use muster_credentials::Credentials;
use muster_election::Election;
use muster_executor::NextWork;
use muster_store::Store;
use tokio::{
    net::TcpListener,
    sync::watch,
    task::{self, JoinSet},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{Controller, DASHBOARD, Error, Nodes, runtime::GatewayThread};

/// How long services get to finish their requests before they are cut off.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// Dropping it aborts its services; [`Supervisor::stop`] lets them finish.
#[derive(Default)]
pub struct Supervisor {
    store: Group,
    clients: Group,
    synced: Vec<watch::Receiver<bool>>,
    next_work: Vec<NextWork>,
    gateway_thread: Option<GatewayThread>,
}

impl Supervisor {
    pub fn store(&mut self, store: Store, listener: TcpListener) {
        let stop = self.store.stop.clone();
        self.store.spawn("store", async move { store.serve(listener, stop).await });
    }

    pub fn gateway(&mut self, credentials: Credentials, listener: TcpListener, client: Client) {
        self.gateway_with(muster_gateway::Config::new(credentials), listener, client);
    }

    fn gateway_with(&mut self, config: muster_gateway::Config, listener: TcpListener, client: Client) {
        self.clients.spawn("gateway", muster_gateway::serve(config, listener, client, self.clients.stop.clone()));
    }

    pub(crate) fn gateway_on(
        &mut self,
        thread: GatewayThread,
        config: muster_gateway::Config,
        listener: TcpListener,
        client: Client,
    ) {
        let entered = thread.handle.enter();
        self.gateway_with(config, listener, client);
        drop(entered);
        self.gateway_thread = Some(thread);
    }

    pub fn dashboard(&mut self, token: &str, listener: TcpListener, client: Client) {
        let config = muster_dashboard::Config::new(token);
        let serve = muster_dashboard::serve(config, listener, client, self.clients.stop.clone());
        self.clients.spawn(DASHBOARD, async {
            serve.await;
            Ok::<_, String>(())
        });
    }

    pub fn controller(&mut self, controller: &Controller, nodes: &Nodes, client: &Client) {
        for driver in (controller.drivers)(nodes) {
            let (report, synced) = watch::channel(false);
            self.synced.push(synced);
            let next_work = NextWork::default();
            self.next_work.push(next_work.clone());
            let stop = self.clients.stop.clone();
            let run = muster_executor::run_reporting(driver, client.clone(), stop, report, next_work);
            self.clients.spawn(controller.name, async {
                run.await;
                Ok::<_, String>(())
            });
        }
    }

    /// Runs the controller only while it wins the election. It counts as synced once it has read the Lease.
    pub fn elected_controller(&mut self, controller: &Controller, nodes: Nodes, client: Client, election: Election) {
        let (report, synced) = watch::channel(false);
        let drivers = controller.drivers;
        self.synced.push(synced);
        let stop = self.clients.stop.clone();
        let run = muster_election::run_elected(election, move || drivers(&nodes), client, stop, report);
        self.clients.spawn(controller.name, run);
    }

    /// Resolves once every controller started so far has read the store and acted on it. For a kubelet, that is
    /// when its nodes are registered.
    pub fn synced(&self) -> impl Future<Output = ()> + use<> {
        let all = self.synced.clone();
        async move {
            for mut synced in all {
                if synced.wait_for(|synced| *synced).await.is_err() {
                    // The controller is gone, and `failure` says why.
                    pending::<()>().await;
                }
            }
        }
    }

    /// For each controller that runs without an election, when it next has something to do.
    pub fn next_work(&self) -> &[NextWork] {
        &self.next_work
    }

    /// Resolves when a service ends, which none does by itself unless it has failed.
    pub(crate) async fn failure(&mut self) -> Error {
        let (service, outcome) = tokio::select! {
            biased;
            Some(ended) = self.store.next() => ended,
            Some(ended) = self.clients.next() => ended,
            else => pending().await,
        };
        Error::failed(service, outcome.err().unwrap_or_else(|| "it stopped by itself".into()))
    }

    /// Runs until `end` resolves or a service fails, and then stops all services.
    pub async fn run_until<T>(mut self, end: impl Future<Output = T>) -> Result<T, Error> {
        let outcome = tokio::select! {
            output = end => Ok(output),
            failure = self.failure() => Err(failure),
        };
        let stopped = self.stop().await;
        outcome.and_then(|output| stopped.map(|()| output))
    }

    /// The store goes last, so that the others do not take its going for an outage.
    pub async fn stop(self) -> Result<(), Error> {
        let clients = self.clients.stop().await;
        let store = self.store.stop().await;
        if let Some(thread) = self.gateway_thread {
            thread.stop().await;
        }
        store.and(clients)
    }
}

#[derive(Default)]
struct Group {
    tasks: JoinSet<Result<(), String>>,
    names: BTreeMap<task::Id, &'static str>,
    stop: CancellationToken,
}

impl Group {
    fn spawn<E: Display>(&mut self, name: &'static str, service: impl Future<Output = Result<(), E>> + Send + 'static) {
        let service = async { service.await.map_err(|cause| cause.to_string()) };
        let task = self.tasks.spawn(service.instrument(tracing::error_span!("service", name)));
        self.names.insert(task.id(), name);
    }

    async fn next(&mut self) -> Option<(&'static str, Result<(), String>)> {
        let (id, outcome) =
            self.tasks.join_next_with_id().await?.unwrap_or_else(|panic| (panic.id(), Err(panic.to_string())));
        Some((self.names.remove(&id)?, outcome))
    }

    async fn stop(mut self) -> Result<(), Error> {
        self.stop.cancel();
        let mut result = Ok(());
        let finish = async {
            while let Some((service, outcome)) = self.next().await {
                if let (Ok(()), Err(cause)) = (&result, outcome) {
                    result = Err(Error::failed(service, cause));
                }
            }
        };
        if timeout(STOP_GRACE, finish).await.is_err() {
            tracing::info!(services = ?self.names.values(), "cutting off services that are still busy");
            self.tasks.shutdown().await;
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failure_of(service: impl Future<Output = Result<(), &'static str>> + Send + 'static) -> String {
        let mut supervisor = Supervisor::default();
        supervisor.store.spawn("store", pending::<Result<(), String>>());
        supervisor.clients.spawn("scheduler", service);
        supervisor.failure().await.to_string()
    }

    #[tokio::test]
    async fn a_service_that_ends_is_named_with_its_cause() {
        assert_eq!(failure_of(async { Err("disk full") }).await, "the scheduler service failed: disk full");
        assert_eq!(failure_of(async { Ok(()) }).await, "the scheduler service failed: it stopped by itself");
        let panicked = failure_of(async { panic!("out of range") }).await;
        assert!(
            panicked.starts_with("the scheduler service failed") && panicked.contains("out of range"),
            "{panicked}"
        );
    }

    #[tokio::test]
    async fn the_store_is_stopped_after_its_clients() {
        let mut supervisor = Supervisor::default();
        let store = supervisor.store.stop.clone();
        let clients = supervisor.clients.stop.clone();
        supervisor.clients.spawn("scheduler", async move {
            clients.cancelled().await;
            if store.is_cancelled() { Err("the store went first") } else { Ok(()) }
        });
        supervisor.stop().await.unwrap();
    }
}
