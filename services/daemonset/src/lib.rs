//! The DaemonSet controller: keeps one Pod on each node that suits it.
//!
//! It does not bind Pods. As in Kubernetes, each Pod names its node in a node affinity, and the scheduler places it.
//! Earlier templates are kept as ControllerRevisions.

mod controller;
mod plan;
mod roster;
mod template;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::DaemonSets::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::DaemonSets::default())
}
