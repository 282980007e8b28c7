//! The StatefulSet controller: keeps numbered Pods, each with its own name and claims.
//!
//! An ordinal must never have two Pods. The store holds one object of a name, so that is true as long as this controller
//! never deletes a Pod by force.

mod controller;
mod ordinals;
mod plan;
mod roster;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::StatefulSets::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::StatefulSets::default())
}
