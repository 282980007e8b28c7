//! The disruption controller: says how many evictions each PodDisruptionBudget allows. The store enforces that.
//!
//! It follows Pods only while there is a budget, and their owners only while some budget depends on how many Pods the
//! owners want.

mod controller;
mod plan;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Disruptions::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Disruptions::default())
}
