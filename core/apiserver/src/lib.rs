//! Every rule of the Kubernetes API, as state machines without I/O.
//!
//! A [`Writer`] applies the rules and [`Published`] answers reads. A [`Commit`] goes from the one to the other, and
//! whoever carries it must make it durable on the way, so that no client sees what a crash could undo.

mod admission;
pub mod object;
pub mod objects;
pub mod reads;
pub mod registry;
mod settings;
mod writes;

pub use reads::{Follower, Published};
pub use settings::{Limits, MAX_OBJECT_BYTES, Settings};
pub use writes::{Commit, Writer};
