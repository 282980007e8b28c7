//! etcd as the backend. As with sled, it is read only when a store takes the lead: reads come from memory.

mod backend;
mod keys;
mod lead;
mod members;
mod packing;
mod records;
mod restore;
mod tls;

mod rpc {
    tonic::include_proto!("etcdserverpb");
}

use std::{path::PathBuf, time::Duration};

pub use backend::EtcdBackend;
use keys::Keys;
pub use lead::{Campaign, Lead};
use members::Members;
use muster_model::Revision;
pub use records::Records;
pub use restore::restore;

#[derive(Clone, Debug)]
pub struct EtcdConfig {
    /// The members' client URLs, such as `http://127.0.0.1:2379`.
    pub endpoints: Vec<String>,
    /// What all of the cluster's keys start with. Stores with the same prefix serve the same cluster.
    pub prefix: String,
    /// The authority that signed etcd's certificate, for `https://` members. Without it, the machine's are trusted.
    pub ca: Option<PathBuf>,
    /// A certificate to show to etcd, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// How long a store that has fallen silent keeps the lead.
    pub lease: Duration,
}

impl EtcdConfig {
    pub const PREFIX: &str = "/muster";
    pub const LEASE: Duration = Duration::from_secs(4);

    pub fn new(endpoints: Vec<String>) -> Self {
        Self { endpoints, prefix: Self::PREFIX.into(), ca: None, identity: None, lease: Self::LEASE }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EtcdError {
    #[error("cannot use etcd: {0}")]
    Settings(String),
    #[error("etcd at {member} cannot be reached: {cause}")]
    Unreachable { member: String, cause: String },
    #[error("etcd refused a request: {0}")]
    Refused(String),
    #[error("etcd is out of space; compact and defragment it or raise its quota, then run `etcdctl alarm disarm`")]
    Full,
    #[error("the lead was lost")]
    Deposed,
    #[error("the cluster in etcd has format {0}, and this Muster reads up to {max}; use a newer Muster", max = keys::FORMAT)]
    Newer(u32),
    #[error("the cluster in etcd is damaged: {0}")]
    Damaged(String),
    #[error("etcd has lost data: it is at revision {found}, and this store has seen {seen}; restore a snapshot")]
    Rewound { found: Revision, seen: Revision },
    #[error("a restore into etcd was interrupted; run `muster snapshot restore` again")]
    HalfRestored,
}

impl EtcdError {
    /// Whether trying again cannot help.
    pub(crate) fn is_lasting(&self) -> bool {
        !matches!(self, Self::Unreachable { .. } | Self::Refused(_) | Self::Full | Self::Deposed)
    }
}

/// One cluster's place in etcd.
pub struct Etcd {
    members: Members,
    keys: Keys,
    lease: Duration,
}

impl Etcd {
    /// Checks the settings and reads the certificates. It connects only when it is used.
    pub fn new(config: &EtcdConfig) -> Result<Self, EtcdError> {
        // etcd grants none shorter than one and a half of its election timeouts, and counts in seconds.
        if !(2..=3600).contains(&config.lease.as_secs()) || config.lease.subsec_nanos() > 0 {
            return Err(EtcdError::Settings("the lease must be whole seconds, from 2s to 1h".into()));
        }
        Ok(Self { members: Members::new(config)?, keys: Keys::new(&config.prefix)?, lease: config.lease })
    }
}
