//! Plays a change through the real controllers on a virtual clock, and says how it went. No I/O.
//!
//! Each state of a [`RehearsalCluster`] is written within a [`Change`], which can wait for hooks between the writes. The first ends
//! with [`Change::settle`] and the second with [`Change::play`]. One seed gives one outcome.

mod budget;
mod census;
mod change;
mod cluster;
mod explain;
mod faults;
mod next_pods;
mod outcome;
mod standing;
mod tally;
mod timeline;

pub use budget::Budget;
pub use change::{Change, OnRound};
pub use cluster::RehearsalCluster;
pub use faults::{Fault, FaultKind};
pub use outcome::{Id, Moment, Outcome, Sample, Trouble, Workload};
pub use standing::MaxUnavailable;
