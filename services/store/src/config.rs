use std::{path::PathBuf, time::Duration};

use tokio_rustls::rustls::ServerConfig;

use crate::EtcdConfig;

/// What etcd allows one object.
pub const MAX_OBJECT_BYTES: usize = 3 << 19;

#[derive(Clone, Debug)]
pub struct Config {
    /// The store keeps its files in `store/` here. With none it keeps nothing.
    pub data_dir: Option<PathBuf>,
    /// With this, the objects are kept in etcd and not in `data_dir`.
    pub etcd: Option<EtcdConfig>,
    /// What writers must present. While it is empty, nobody can write.
    pub token: String,
    /// Whether reads of anything but Secrets go without the token.
    pub open_reads: bool,
    /// With none, gRPC is served in plain text.
    pub tls: Option<ServerConfig>,
    /// What each namespace's `kube-root-ca.crt` holds.
    pub ca_pem: String,
    /// Handed to the controllers, which divide their waits by it.
    pub speed: f64,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub pods: usize,
    /// What all objects may take together, each counting as its JSON and a fixed share of the indexes.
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
    /// What the objects and results of one `DryRun` call may take in memory.
    pub dry_run_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: None,
            etcd: None,
            token: String::new(),
            open_reads: false,
            tls: None,
            ca_pem: String::new(),
            speed: 1.0,
            limits: Limits::default(),
        }
    }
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
            dry_run_bytes: 256 << 20,
        }
    }
}
