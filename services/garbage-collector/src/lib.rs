//! The garbage collector: deletes what has lost its owners or its namespace.

mod collect;
mod controller;
mod definition;
mod graph;
mod kinds;
mod namespace;
mod object;
#[cfg(test)]
mod tests;

use muster_controller::Driver;

/// The most objects that one plan writes to. Their changes bring the next plan.
const BURST: usize = 500;

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Collector::default())]
}
