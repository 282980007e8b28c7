//! A whole Muster cluster in one process. Its services still talk over gRPC, as they do in containers.
//!
//! [`Cluster::start`] gives a test a cluster of its own, and dropping it stops everything.
//! [`Running`] is the same on the caller's own tokio runtime, and [`Supervisor`] runs any part of one.
//!
//! Users' tests depend on this crate, so its API stays compatible. Which controllers there are is up to `muster-catalog`.

mod authentication;
mod bare;
mod embedded;
mod error;
mod options;
mod running;
mod runtime;
mod supervisor;

pub use authentication::Authentication;
pub use bare::{StandIn, controller_names};
pub use embedded::Cluster;
pub use error::Error;
pub use muster_apiserver::{
    Limits, ServiceRange,
    plugins::{OFF_BY_DEFAULT as EXTRA_PLUGINS, OPTIONAL as OPTIONAL_PLUGINS},
    webhooks::ServiceRoute,
};
pub use muster_catalog::{CONTROLLERS, Controller, KUBELET, Nodes, QUIET_KUBELET};
pub use muster_credentials::Kubeconfig;
pub use muster_store::EtcdConfig;
pub use options::Options;
pub use running::{Listeners, Running, reachable};
pub use runtime::runtime_builder;
pub use supervisor::Supervisor;

/// The dashboard's name as a service, which `--without` takes beside those of the controllers.
pub const DASHBOARD: &str = "dashboard";
