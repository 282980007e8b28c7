//! What the rules can be told.

use std::time::Duration;

use crate::{Controllers, ServiceRange, webhooks::Routes};

/// What etcd allows one object.
pub const MAX_OBJECT_BYTES: usize = 3 << 19;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What each namespace's `kube-root-ca.crt` holds.
    pub ca_pem: String,
    /// Which controllers the cluster has, the store's own among them.
    pub controllers: Controllers,
    /// Where Services' addresses come from.
    pub service_range: ServiceRange,
    /// Refuses privileged containers, as kube-apiserver does without `--allow-privileged`.
    pub refuse_privileged: bool,
    pub limits: Limits,
    /// Which webhooks may be called, and where.
    pub routes: Routes,
    /// The names of the admission plugins to leave out, from [`OPTIONAL`](crate::plugins::OPTIONAL).
    pub disabled_plugins: Vec<String>,
    /// The names of the admission plugins to add, from [`OFF_BY_DEFAULT`](crate::plugins::OFF_BY_DEFAULT).
    pub enabled_plugins: Vec<String>,
    pub signing: crate::access::Signing,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub pods: usize,
    /// What all objects but Events may take together, each counting as its JSON and a fixed share of the indexes.
    pub stored_bytes: usize,
    /// Past this many, the oldest Events go.
    pub events: usize,
    pub event_lifetime: Duration,
    /// Open Watch streams. Controllers' Follow streams have as many again, so that clients cannot crowd them out.
    pub watches: usize,
    pub requests_in_flight: usize,
    /// Past states are kept up to this size, plus a quarter of the size of the present one.
    pub history_bytes: usize,
    /// How much more the history may take while an open watch, or a recent list, still needs it.
    pub held_history_bytes: usize,
    /// Writes that wait for a webhook or a computation. Those that wait for any one may be an eighth of this.
    pub parked_writes: usize,
    /// The size of all that parked writes have sent out.
    pub parked_bytes: usize,
    /// What the objects and results of one `DryRun` call may take in memory.
    pub dry_run_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pods: 300_000,
            stored_bytes: 1 << 30,
            events: 10_000,
            event_lifetime: Duration::from_secs(3600),
            watches: 20_000,
            requests_in_flight: 2048,
            history_bytes: 12 << 20,
            held_history_bytes: 256 << 20,
            parked_writes: 4096,
            parked_bytes: 128 << 20,
            dry_run_bytes: 256 << 20,
        }
    }
}
