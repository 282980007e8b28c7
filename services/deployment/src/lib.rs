//! The Deployment controller: moves Pods from one template to the next, with a ReplicaSet for each.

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
