//! The store as a service: the rules of `muster-apiserver`, with threads, gRPC, and sled or etcd around them.
//!
//! A commit goes to the disk before it is published, so that no client sees what a crash could undo.

mod backend;
mod config;
mod disk;
mod etcd;
mod keys;
mod outgoing;
mod server;
mod snapshot;

pub use config::Config;
pub use disk::{FORMAT_VERSION, OpenError};
pub use etcd::{EtcdConfig, EtcdError};
pub use keys::ClusterKeys;
pub use server::{ServeError, Store};
pub use snapshot::{RestoreError, SNAPSHOT_MAGIC, SNAPSHOT_VERSION, Snapshot, SnapshotError};

/// The stack of a thread that runs the API's rules. Validation and patching recurse as deep as objects nest.
const STACK_BYTES: usize = 16 << 20;
