//! Whether a Pod may run on a node. No I/O.
//!
//! The scheduler and the kubelet both count with [`Room`], so that a node never refuses what was placed on it.
//! [`PodSpec`] reads all that is needed from a Pod's `spec`. A view that reads the containers anyway can hold the
//! smaller parts instead, and use [`Footprint`].

mod affinity;
mod resize;
mod resources;
mod room;
mod spec;
mod taint;

pub use affinity::{
    Affinity, NodeAffinity, NodeSelector, NodeTerm, PodAffinity, PodTerm, PreferredNodes, PreferredPods,
};
pub use resize::{ResizeStatus, may_be_resized};
pub use resources::{ContainerNeeds, Footprint, Requirements, ResourceList};
pub use room::{Amounts, Demand, Port, Room, Shortage};
pub use spec::{Container, PodSpec};
pub use taint::{Effect, Taint, Toleration, untolerated};
