//! The controllers for Services: EndpointSlices and Endpoints follow the Pods, and a LoadBalancer can get an address.
//!
//! `backends` works out a Service's endpoints, and `slices` packs them with few writes and without moving any from one
//! slice to another. `mirror` makes slices from Endpoints that users write. The addresses are labels, and carry no traffic.

mod backends;
mod controller;
mod endpoints;
mod load_balancer;
mod mirror;
mod slices;
#[cfg(test)]
mod tests;
mod view;

use muster_controller::Driver;

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Services::default()), Driver::new(load_balancer::LoadBalancers::default())]
}
