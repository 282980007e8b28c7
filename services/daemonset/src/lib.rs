//! The DaemonSet controller: keeps one Pod on each node that suits it.

mod controller;
mod plan;
mod template;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::DaemonSets::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::DaemonSets::default())
}
