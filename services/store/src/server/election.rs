//! A store on etcd: it campaigns, serves while it leads, and campaigns again.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use muster_apiserver::Writer;
use muster_model::Revision;
use tokio::{sync::watch, task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{ServeError, leader_gate::Leadership, term::Loaded};
use crate::{
    Config, EtcdError,
    etcd::{Campaign, Etcd, EtcdBackend, Lead, Records},
};

/// After a failure, which also gives a sounder store the first turn.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Candidate {
    pub etcd: Arc<Etcd>,
    pub config: Arc<Config>,
    /// What other stores call this one.
    pub name: String,
    pub leadership: watch::Sender<Leadership>,
    pub stop: CancellationToken,
    /// Follows `stop`, once the calls in flight have had their time.
    pub drained: CancellationToken,
    /// The highest revision that this process has served.
    pub seen: Revision,
}

impl Candidate {
    /// Ends at `stop`, or with a fault that another term would meet too.
    pub async fn run(mut self) -> Result<(), ServeError> {
        let _stop_on_exit = self.stop.clone().drop_guard();
        while !self.stop.is_cancelled() {
            match self.campaign().await {
                Ok(()) => {}
                Err(ServeError::Etcd(error)) if !error.is_lasting() => {
                    self.stand_aside(error.to_string());
                    self.stop.run_until_cancelled(sleep(PAUSE)).await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn campaign(&mut self) -> Result<(), ServeError> {
        match self.stop.run_until_cancelled(self.etcd.campaign(&self.name)).await.transpose()? {
            None => Ok(()),
            Some(Campaign::Lost { leader, seen_at }) => {
                self.stand_aside(format!("{leader} holds the lead"));
                self.stop.run_until_cancelled(self.etcd.await_vacancy(seen_at)).await;
                Ok(())
            }
            Some(Campaign::Won(tenure)) => {
                let served = self.serve(&tenure.lead).await;
                tenure.resign().await;
                served
            }
        }
    }

    async fn serve(&mut self, lead: &Arc<Lead>) -> Result<(), ServeError> {
        let Some(loaded) = self.stop.run_until_cancelled(self.load(lead.clone())).await else { return Ok(()) };
        let ending = self.stop.child_token();
        let (term, service) = loaded?.begin(&self.config, ending.clone())?;
        let shared = service.shared.clone();
        tracing::info!(revision = shared.published.read().revision(), "this store leads");
        self.leadership.send_replace(Leadership::leading(service, Some(lead.clone())));

        ending.run_until_cancelled(lead.until_lost()).await;
        self.leadership.send_replace(Leadership::StandingBy("it has just given up the lead".into()));
        if self.stop.is_cancelled() {
            self.drained.cancelled().await;
        }
        let ended = term.end().await;
        self.seen = shared.published.read().revision();
        match ended {
            Ok(()) if !self.stop.is_cancelled() => Err(EtcdError::Deposed.into()),
            Err(ServeError::Disk(error)) => Err(from_backend(error)),
            ended => ended,
        }
    }

    async fn load(&self, lead: Arc<Lead>) -> Result<Loaded, ServeError> {
        let records = Records::open(lead).await?;
        let revision = records.revision();
        let objects = records.objects().await?;
        let config = self.config.clone();
        if revision < self.seen {
            return Err(EtcdError::Rewound { found: revision, seen: self.seen }.into());
        }
        let backend = Box::new(EtcdBackend::new(records));
        let settle = move || {
            let mut writer = Writer::new(&config.settings(), revision, fastrand::Rng::new());
            for (table, json) in objects {
                writer.load(&table, json).map_err(|why| EtcdError::Damaged(format!("an object in {table}: {why}")))?;
            }
            Loaded::settle(writer, Some(backend), &config).map_err(from_backend)
        };
        spawn_blocking(settle).await.map_err(|_| ServeError::Crashed)?
    }

    fn stand_aside(&self, why: String) {
        if !matches!(&*self.leadership.borrow(), Leadership::StandingBy(last) if *last == why) {
            tracing::warn!("this store is not the leader: {why}");
            self.leadership.send_replace(Leadership::StandingBy(why));
        }
    }
}

/// The host's name tells stores apart that each listen on all addresses of their own container.
pub fn own_name(address: SocketAddr) -> String {
    match std::fs::read_to_string("/etc/hostname") {
        Ok(host) if address.ip().is_unspecified() => format!("the store at {}:{}", host.trim(), address.port()),
        _ => format!("the store at {address}"),
    }
}

fn from_backend(error: io::Error) -> ServeError {
    error.downcast().map_or(ServeError::Crashed, ServeError::Etcd)
}
