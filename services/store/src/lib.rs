//! The store as a service: the rules of `muster-apiserver`, with threads, gRPC, and sled or etcd around them.
//!
//! A commit goes to the disk before it is published, so that no client sees what a crash could undo.

mod backend;
mod config;
mod disk;
mod etcd;
mod server;
mod snapshot;

pub use config::Config;
pub use disk::{FORMAT_VERSION, OpenError};
pub use etcd::{EtcdConfig, EtcdError};
pub use server::{ServeError, Store, runtime_builder};
pub use snapshot::{RestoreError, SNAPSHOT_MAGIC, SNAPSHOT_VERSION, Snapshot, SnapshotError};
