//! The one table of Muster's controllers, and of the workload kinds that its tools know.
//!
//! `muster up`, `muster serve`, rehearsals and the simulator start what is in [`CONTROLLERS`]. `why`, `rehearse` and the
//! dashboard look a kind up in [`WORKLOADS`], and act on its properties and not on its name. So a new controller or
//! workload kind is added here and not in each tool. Like the controllers, this crate does no I/O.

mod controllers;
mod workloads;

pub use controllers::{CONTROLLERS, Controller, KUBELET, QUIET_KUBELET, SCHEDULER, UnknownController};
pub use muster_kubelet::Config as Nodes;
pub use workloads::{History, PodCounts, Runs, WORKLOADS, WorkloadKind};
