//! The CronJob controller: makes a Job at each scheduled time, and keeps a few that have finished.

mod controller;
mod due;
mod plan;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::CronJobs::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::CronJobs::default())
}
