//! The CronJob controller: makes a Job at each scheduled time, and keeps a few that have finished.
//!
//! `due` finds the scheduled times that have passed, and `plan` acts on them. Schedules follow the wall clock, whatever
//! `--speed` is. This is the smallest controller, and the one to read first.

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
