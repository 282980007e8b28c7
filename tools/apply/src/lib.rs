//! Applies manifests to a store as `kubectl apply` does, for `muster apply`, `rehearse` and `check`.
//!
//! A [`Step`] holds the writes for one object, and a [`Store`] plans and sends them.

mod step;
mod store;

pub use step::{Outcome, Step, kinds_of};
pub use store::Store;
