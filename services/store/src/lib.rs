//! The store: every object of a cluster, and every rule of the Kubernetes API.
//!
//! [`Writer`] applies the rules and [`Published`] answers reads; neither does I/O. Between them a [`Commit`]
//! goes to disk, so that no client sees it before it is durable. [`Store`] adds the threads, gRPC, and sled
//! or etcd.

mod admission;
mod backend;
mod config;
mod disk;
mod etcd;
mod object;
mod objects;
mod reads;
mod registry;
mod server;
mod snapshot;
mod writes;

pub use config::{Config, Limits, MAX_OBJECT_BYTES};
pub use disk::{FORMAT_VERSION, OpenError};
pub use etcd::{EtcdConfig, EtcdError};
pub use reads::{Follower, Published};
pub use server::{ServeError, Store, runtime_builder};
pub use snapshot::{RestoreError, SNAPSHOT_MAGIC, SNAPSHOT_VERSION, Snapshot, SnapshotError};
pub use writes::{Commit, Writer};
