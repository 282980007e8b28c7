//! The StatefulSet controller: keeps numbered Pods, each with its own name and claims.

mod controller;
mod plan;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::StatefulSets::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::StatefulSets::default())
}
