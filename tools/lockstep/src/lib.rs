//! The real store and controllers without I/O. The caller says what time it is, and which message moves next.
//!
//! The simulator moves them at random and loses some. A rehearsal moves them all, in turn.

mod actor;
mod store;

pub use actor::Actor;
pub use store::Store;
