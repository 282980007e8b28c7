//! The garbage collector: deletes what has lost its owners or its namespace.
//!
//! It follows the metadata of every object into a `graph` of ownership. Nothing may be collected while it has a live owner,
//! and what was orphaned must survive. The graph can be behind the store, so the store checks the owners again as it deletes.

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
