//! Simulated storage: binds claims to volumes, provisions and reclaims volumes, and protects both while in use.

mod claim;
mod controller;
mod matching;
mod provision;
mod storage;
#[cfg(test)]
mod tests;
mod user;
mod view;
mod volume;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Volumes::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Volumes::default())
}
