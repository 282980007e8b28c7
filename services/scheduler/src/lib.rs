//! The scheduler: chooses a node for each Pod, or says why there is none.
//!
//! `view` reads objects, `cluster` holds what is where, `choice` decides about one Pod, and `plan` turns the
//! decisions of one round into writes.
//!
//! Each decision in a round assumes that the bindings before it succeed, so that one round never overfills a node. Room is
//! counted by `muster-placement`, as the kubelet counts it.

mod choice;
mod cluster;
mod controller;
mod devices;
mod plan;
mod view;
mod volumes;
mod waitlist;
mod zones;

use muster_controller::{Adviser, Driver};

/// Pods with another `schedulerName` are left alone, though they take room once bound.
pub const NAME: &str = "default-scheduler";

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Scheduler::default())]
}

pub fn adviser() -> Adviser {
    Adviser::asking(controller::Scheduler::default(), |scheduler, uid, _| scheduler.planner.verdict(uid))
}
