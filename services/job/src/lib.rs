//! The Job controller: runs Pods until enough have succeeded, and removes a Job whose time to live has passed.

mod controller;
mod indexes;
mod memory;
mod plan;
mod pod;
mod policy;
mod view;

use muster_runtime::Driver;

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Jobs::default())]
}
