//! Who owns which field of an object: server-side apply, and the `managedFields` that every client's write keeps up.
//!
//! Each manager owns a set of fields. An apply may not change another manager's field unless it forces, and removes the
//! fields that it no longer names and nobody else owns. Any other write takes over the fields that it changes.
//!
//! Objects are plain JSON, and a [`Schema`] says how their lists and maps merge. It does no I/O.

mod apply;
mod check;
mod compare;
mod conflict;
mod managers;
mod merge;
pub mod scale;
mod schema;
mod set;
mod step;
mod versions;
mod walk;
mod write;

pub use managers::keep_times_if_unchanged;
pub use schema::{Form, Schema, Untyped};
pub use versions::Translator;
pub use write::{Write, asks_to_clear};

/// Later errors and conflicts go unlisted, so that a small request cannot draw a huge reply.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
