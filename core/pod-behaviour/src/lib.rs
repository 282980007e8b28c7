//! What simulated Pods do, from their `muster.sim/` annotations and the stored SimulationRules. No I/O.
//!
//! A controller follows [`Rules::source`], gives each change to [`Rules::observe`], and asks
//! [`Rules::behaviour_of`] a Pod.
//!
//! The kubelet, the autoscaler and the metrics API all ask this crate, so that they agree about each Pod.

mod behaviour;
mod makers;
mod matching;
mod rules;
pub mod story;
#[cfg(test)]
mod tests;
mod usage;

pub use behaviour::{Behaviour, Malformed};
pub use makers::{Deed, Maker, Makers, Right};
pub use rules::Rules;
pub use usage::{Container, LoadOwner, Meter, MeteredPod, Usage};
