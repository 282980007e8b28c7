//! Takes Pods through their lives.

mod accounts;
mod admission;
mod conditions;
mod containers;
mod controller;
mod defects;
mod ephemeral;
mod identity;
mod image;
mod ledger;
mod memory;
mod needs;
mod obstacles;
mod plan;
mod preview;
mod resize;
mod status;
mod story;
mod supplies;
#[cfg(test)]
mod tests;
mod view;

pub use controller::Pods;
