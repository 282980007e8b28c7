//! The lead: a key that is bound to one store's lease.
//!
//! Nothing here is safe by a clock. Writes compare the key in their transaction, and reads look at it first. The
//! clock only tells a store that is cut off to send its clients elsewhere.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream};
use tokio::{
    sync::Mutex,
    task::AbortHandle,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::{
    Etcd, EtcdError, keys,
    members::FIRST_PATIENCE,
    rpc::{
        Compare, LeaseGrantRequest, LeaseName, RangeResponse, TxnRequest, WatchCreateRequest, WatchRequest,
        kv_client::KvClient, lease_client::LeaseClient, watch_client::WatchClient,
    },
};

/// A standby looks afresh this often, in case its member has fallen silent.
const WATCH_TIME: Duration = Duration::from_secs(1);

pub enum Campaign {
    Won(Tenure),
    Lost { leader: String, seen_at: i64 },
}

/// Keeps the lease alive until it is dropped.
pub struct Tenure {
    pub lead: Arc<Lead>,
    keeper: AbortHandle,
}

pub struct Lead {
    pub(super) etcd: Arc<Etcd>,
    lease: i64,
    pub lost: CancellationToken,
    checks_begun: AtomicU64,
    last_check_passed: Mutex<u64>,
}

impl Etcd {
    /// One try for the lead, with each member if need be. `name` is what other stores will call this one.
    pub async fn campaign(self: &Arc<Self>, name: &str) -> Result<Campaign, EtcdError> {
        for _ in 1..self.members.count() {
            match self.campaign_once(name).await {
                Err(EtcdError::Unreachable { .. }) => {}
                outcome => return outcome,
            }
        }
        self.campaign_once(name).await
    }

    async fn campaign_once(self: &Arc<Self>, name: &str) -> Result<Campaign, EtcdError> {
        if let Some(lost) = taken(self.members.ask(FIRST_PATIENCE, |channel| self.read_leader(channel)).await?) {
            return Ok(lost);
        }
        let key = &self.keys.leader;
        let began = Instant::now();
        let ttl = self.lease.as_secs() as i64;
        let grant = async |channel| LeaseClient::new(channel).lease_grant(LeaseGrantRequest { ttl }).await;
        let lease = self.members.ask(self.lease, grant).await?.into_inner().id;
        let tenure = Tenure::begin(self.clone(), lease, began);
        let claim = TxnRequest {
            compare: vec![keys::last_written_at(key, 0)],
            success: vec![keys::put_leased(key.clone(), name.to_owned(), lease)],
            failure: vec![keys::get(key)],
        };
        let send = |channel, _| {
            let claim = claim.clone();
            async move { KvClient::new(channel).txn(claim).await }
        };
        let found = tenure.lead.insist(send).await?.into_inner().responses.pop().and_then(|response| response.range);
        // If the key has this lease already, the reply to an earlier try was lost.
        let others = found.filter(|found| !tenure.lead.is_holder(found));
        Ok(others.and_then(taken).unwrap_or(Campaign::Won(tenure)))
    }

    /// Returns when the lead has changed since `seen_at`, or after a short while.
    pub async fn await_vacancy(&self, seen_at: i64) {
        let create = Some(WatchCreateRequest { key: self.keys.leader.clone(), start_revision: seen_at + 1 });
        let watch = async |channel| {
            let requests = stream::iter([WatchRequest { create }]).chain(stream::pending());
            let mut responses = WatchClient::new(channel).watch(requests).await?.into_inner();
            while responses.message().await?.is_some_and(|said| said.events.is_empty() && !said.canceled) {}
            Ok(())
        };
        if let Ok(Err(_)) = timeout(WATCH_TIME, self.members.ask(FIRST_PATIENCE, watch)).await {
            sleep(WATCH_TIME / 10).await;
        }
    }

    /// A linearizable read, as etcd's are unless told otherwise.
    async fn read_leader(&self, channel: Channel) -> tonic::Result<RangeResponse> {
        Ok(KvClient::new(channel).range(keys::range(&self.keys.leader)).await?.into_inner())
    }
}

fn taken(found: RangeResponse) -> Option<Campaign> {
    let leader = String::from_utf8_lossy(&found.kvs.first()?.value).into_owned();
    Some(Campaign::Lost { leader, seen_at: found.header.unwrap_or_default().revision })
}

impl Tenure {
    fn begin(etcd: Arc<Etcd>, lease: i64, granted: Instant) -> Self {
        let (lost, checks_begun, last_check_passed) = Default::default();
        let lead = Arc::new(Lead { etcd, lease, lost, checks_begun, last_check_passed });
        let kept = lead.clone();
        let keeper = tokio::spawn(async move {
            kept.lost.run_until_cancelled(kept.renew(granted)).await;
            kept.lost.cancel();
        });
        Self { lead, keeper: keeper.abort_handle() }
    }

    /// Frees the lead at once. If etcd does not answer, the lease runs out by itself.
    pub async fn resign(self) {
        let etcd = self.lead.etcd.clone();
        let id = self.lead.lease;
        drop(self);
        let revoke = |channel, _| async move { LeaseClient::new(channel).lease_revoke(LeaseName { id }).await };
        drop(timeout(FIRST_PATIENCE, etcd.members.insist(revoke)).await);
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.keeper.abort();
        self.lead.lost.cancel();
    }
}

impl Lead {
    /// Succeeds if this store led at some moment after the call began. Calls that wait together share one read.
    pub async fn confirm(&self) -> Result<(), EtcdError> {
        let too_early = self.checks_begun.load(Ordering::SeqCst);
        let mut last_passed = self.last_check_passed.lock().await;
        if *last_passed <= too_early {
            let check = self.checks_begun.fetch_add(1, Ordering::SeqCst) + 1;
            self.require_holder(&self.insist(|channel, _| self.etcd.read_leader(channel)).await?)?;
            *last_passed = check;
        }
        Ok(())
    }

    /// Resolves when the lead is lost, also if its key was taken away while no call came to find that out.
    pub async fn until_lost(&self) {
        while self.lost.run_until_cancelled(sleep(self.etcd.lease / 2)).await.is_some() && self.confirm().await.is_ok()
        {
        }
    }

    /// What makes a transaction fail once the lead is lost.
    pub(super) fn fence(&self) -> Compare {
        keys::bound_to(&self.etcd.keys.leader, self.lease)
    }

    /// `found` is a read of the leader's key.
    pub(super) fn require_holder(&self, found: &RangeResponse) -> Result<(), EtcdError> {
        if self.is_holder(found) {
            return Ok(());
        }
        self.lost.cancel();
        Err(EtcdError::Deposed)
    }

    fn is_holder(&self, found: &RangeResponse) -> bool {
        found.kvs.first().is_some_and(|key| key.lease == self.lease)
    }

    /// Repeats a call until etcd answers or the lead is lost.
    pub(super) async fn insist<T, F>(&self, call: impl Fn(Channel, u32) -> F) -> Result<T, EtcdError>
    where
        F: Future<Output = tonic::Result<T>>,
    {
        self.lost.run_until_cancelled(self.etcd.members.insist(call)).await.unwrap_or(Err(EtcdError::Deposed))
    }

    /// Returns once the lease has ended, or has gone unrenewed for so long that it may have.
    async fn renew(&self, mut renewed: Instant) {
        let lease = self.etcd.lease;
        let id = self.lease;
        let keep_alive = |channel| async move {
            let responses = LeaseClient::new(channel).lease_keep_alive(stream::iter([LeaseName { id }])).await?;
            responses.into_inner().message().await?.ok_or_else(|| tonic::Status::unavailable("it closed the stream"))
        };
        loop {
            tokio::time::sleep_until(renewed + lease / 6).await;
            let began = Instant::now();
            match timeout_at(renewed + lease, self.etcd.members.ask(lease / 4, keep_alive)).await {
                Ok(Ok(state)) if state.ttl > 0 => renewed = began,
                Ok(Err(error @ EtcdError::Unreachable { .. })) => {
                    tracing::info!(%error, "the lease is not yet renewed")
                }
                _ => return,
            }
        }
    }
}
