//! The store: every object of a cluster, and every rule of the Kubernetes API.
//!
//! [`Writer`] applies the rules and [`Published`] answers reads; neither does I/O. Between them a [`Commit`]
//! goes to disk, so that nothing is seen before it is durable. [`Store`] adds the threads, sled and gRPC.

mod admission;
mod config;
mod disk;
mod object;
mod objects;
mod reads;
mod registry;
mod server;
mod writes;

pub use config::{Config, Limits, MAX_OBJECT_BYTES};
pub use disk::{FORMAT_VERSION, OpenError};
pub use reads::{Follower, Published};
pub use server::{ServeError, Store};
pub use writes::{Commit, Writer};
