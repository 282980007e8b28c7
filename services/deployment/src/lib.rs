//! The Deployment controller: moves Pods from one template to the next, with a ReplicaSet for each.
//!
//! It never writes a Pod. Each plan takes one step by resizing ReplicaSets, and no step may go further outside `maxSurge`
//! or `maxUnavailable` than the state that it read. `sizing` has that arithmetic, with worked examples.

mod annotations;
mod controller;
mod pattern;
mod plan;
mod sets;
mod sizing;
mod status;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Deployments::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Deployments::default())
}
