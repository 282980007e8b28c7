//! The controllers for Services: EndpointSlices and Endpoints follow the Pods, and a LoadBalancer can get an address.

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
