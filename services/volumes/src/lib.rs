//! Simulated storage: binds claims to volumes, provisions and reclaims volumes, and protects both while in use.
//!
//! A volume is only an object, and holds no data. Two claims must never get one volume, so a binding starts with a write to
//! the volume that holds only if the volume is unchanged.

mod attributes_class;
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
