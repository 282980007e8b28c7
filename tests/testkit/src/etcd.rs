//! The store's other backend, for a run of the tests under `tests/etcd/run`.

use std::{
    env, process,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use muster_grpc::is_not_leader;
use muster_model::Time;
use muster_proto::DiscoverRequest;
use muster_store::EtcdConfig;
use tokio::time::{Instant, sleep};

use crate::{PATIENCE, TestStore};

/// The etcd that `MUSTER_TEST_ETCD` names, with a prefix of its own.
pub fn etcd_of_this_run() -> Option<EtcdConfig> {
    static STORES: AtomicUsize = AtomicUsize::new(0);
    let endpoints = env::var("MUSTER_TEST_ETCD").ok()?.split(',').map(String::from).collect();
    let time = Time::wall_clock().micros();
    let number = STORES.fetch_add(1, Ordering::Relaxed);
    // A busy machine must not cost a store its lead.
    let prefix = format!("/test-{time}-{}-{number}", process::id());
    let lease = Duration::from_secs(60);
    Some(EtcdConfig { prefix, lease, ..EtcdConfig::new(endpoints) })
}

impl TestStore {
    /// A first campaign can fail on a busy machine.
    pub(crate) async fn until_it_leads(&self) {
        let deadline = Instant::now() + PATIENCE;
        while self.config.etcd.is_some()
            && let Err(refusal) = self.client().store().discover(DiscoverRequest {}).await
            && is_not_leader(&refusal)
        {
            assert!(Instant::now() < deadline, "{refusal}");
            sleep(Duration::from_millis(20)).await;
        }
    }
}
