//! Takes Pods through their lives.

mod admission;
mod conditions;
mod containers;
mod controller;
mod ledger;
mod memory;
mod needs;
mod plan;
mod status;
mod story;
#[cfg(test)]
mod tests;
mod view;

pub use controller::Pods;
