//! Plays a change through the real controllers on a virtual clock, and says how it went. No I/O.
//!
//! Write the first state to a [`RehearsalCluster`] and let it [`settle`]. Then [`Change::begin`], write the second state, and
//! [`Change::play`]. One seed gives one outcome.

mod census;
mod change;
mod cluster;
mod faults;
mod outcome;
mod standing;
mod tally;
mod timeline;

pub use change::{Change, settle};
pub use cluster::RehearsalCluster;
pub use faults::{Fault, FaultKind};
pub use outcome::{Id, Moment, Outcome, Sample, Workload};
