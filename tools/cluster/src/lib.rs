//! A whole Muster cluster in one process. Its services still talk over gRPC, as they do in containers.
//!
//! [`Cluster::start`] gives a test a cluster of its own, and dropping it stops everything.
//! [`Running`] is the same on the caller's own tokio runtime, and [`Supervisor`] runs any part of one.

mod embedded;
mod error;
mod options;
mod running;
mod services;
mod supervisor;

pub use embedded::Cluster;
pub use error::Error;
pub use muster_apiserver::Limits;
pub use muster_credentials::Kubeconfig;
pub use muster_kubelet::Config as Nodes;
pub use muster_store::EtcdConfig;
pub use options::Options;
pub use running::{Listeners, Running, reachable};
pub use services::{CONTROLLERS, Controller, DASHBOARD, KUBELET, QUIET_KUBELET};
pub use supervisor::Supervisor;
