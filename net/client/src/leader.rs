//! Which of several stores leads, as each says on a standing watch of its health.

use std::{sync::Arc, time::Duration};

use muster_controller::Backoff;
use muster_grpc::store_server::SERVICE_NAME;
use tokio::{sync::watch, task::JoinSet, time::sleep};
use tonic::{Status, transport::Channel};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::dial::Target;

const RECONNECT: Backoff = Backoff { first: Duration::from_millis(20), longest: Duration::from_secs(1) };

pub struct Stores {
    channels: Vec<Channel>,
    standings: watch::Sender<Standings>,
    _watches: JoinSet<()>,
}

struct Standings {
    /// The stores that say that they lead, the latest claim last. A paused one cannot take its claim back.
    claimants: Vec<usize>,
    /// What was last heard of each store.
    news: Vec<String>,
}

impl Stores {
    pub(super) fn watch(targets: &[Target]) -> Self {
        let channels: Vec<_> = targets.iter().map(Target::connect_lazily).collect();
        let news = targets.iter().map(|target| format!("{} has not answered", target.address)).collect();
        let standings = watch::Sender::new(Standings { claimants: Vec::new(), news });
        let watches = targets.iter().zip(&channels).enumerate().map(|(store, (target, channel))| {
            Reporter { store, address: target.address.clone(), standings: standings.clone() }.run(channel.clone())
        });
        Self { _watches: watches.collect(), channels, standings }
    }

    pub(super) fn channel(&self, store: usize) -> Channel {
        self.channels[store].clone()
    }

    /// Waits until some store leads.
    pub(super) async fn leader(&self) -> usize {
        let mut standings = self.standings.subscribe();
        loop {
            if let Some(&store) = standings.borrow_and_update().claimants.last() {
                return store;
            }
            // `self` holds a sender, so this cannot fail.
            standings.changed().await.ok();
        }
    }

    /// The store failed a call, so any other claimant is tried first.
    pub(super) fn doubt(&self, store: usize) {
        self.standings.send_modify(|standings| standings.claimants.sort_by_key(|&claimant| claimant != store));
    }

    pub(super) fn news(&self) -> String {
        self.standings.borrow().news.join("; ")
    }
}

struct Reporter {
    store: usize,
    address: Arc<str>,
    standings: watch::Sender<Standings>,
}

impl Reporter {
    async fn run(self, channel: Channel) {
        let mut health = HealthClient::new(channel);
        let mut failures = 0u32;
        loop {
            let ended = self.listen(&mut health, &mut failures).await;
            self.report(false, &format!("is out of reach ({})", ended.message()));
            failures = failures.saturating_add(1);
            sleep(RECONNECT.after(failures)).await;
        }
    }

    async fn listen(&self, health: &mut HealthClient<Channel>, failures: &mut u32) -> Status {
        let mut answers = match health.watch(HealthCheckRequest { service: SERVICE_NAME.into() }).await {
            Ok(response) => response.into_inner(),
            Err(error) => return error,
        };
        loop {
            match answers.message().await {
                Ok(Some(answer)) if answer.status() == ServingStatus::Serving => self.report(true, "claims to lead"),
                Ok(Some(_)) => self.report(false, "stands by"),
                Ok(None) => return Status::unavailable("it has stopped"),
                Err(error) => return error,
            }
            *failures = 0;
        }
    }

    fn report(&self, leads: bool, state: &str) {
        let news = format!("{} {state}", self.address);
        self.standings.send_modify(|standings| {
            standings.claimants.retain(|&claimant| claimant != self.store);
            standings.claimants.extend(leads.then_some(self.store));
            if standings.news[self.store] != news {
                tracing::debug!("the store at {news}");
                standings.news[self.store] = news;
            }
        });
    }
}
