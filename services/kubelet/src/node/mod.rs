//! Registers the nodes, reports their status and renews their Leases.

mod controller;
mod plan;
#[cfg(test)]
mod tests;
mod view;

pub use controller::Nodes;
pub use view::Node;
