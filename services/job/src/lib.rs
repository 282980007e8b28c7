//! The Job controller: runs Pods until enough have succeeded, and removes a Job whose time to live has passed.
//!
//! Each Pod must be counted exactly once, across crashes too. A finalizer keeps a Pod until the Job's status has recorded
//! its end; `plan/tally.rs` has the steps.

mod controller;
mod indexes;
mod memory;
mod plan;
mod pod;
mod policy;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Jobs::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Jobs::default())
}
