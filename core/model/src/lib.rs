//! What all of Muster agrees on: objects, the field table, selectors, quantities and patches. It does no I/O.
//!
//! An object is plain JSON and not a Rust struct. The field table in [`schema`] says what Kubernetes' Go types would make
//! of it, and gives each object one canonical text, so that equal objects are equal byte for byte.
//!
//! Much here repeats what a Go library does, quirks included, because a client must not be able to tell the difference.

pub mod cron;
pub mod field;
pub mod formats;
mod int_or_string;
mod json;
pub mod keys;
pub mod last_applied;
mod meta;
pub mod names;
pub mod patch;
pub mod protobuf;
pub mod quantity;
pub mod schema;
pub mod selector;
mod status;
pub mod time;

pub use int_or_string::IntOrString;
pub use json::{Json, escape_html, quote};
pub use meta::{FOREGROUND_FINALIZER, Labels, Meta, ORPHAN_FINALIZER, OwnerRef};
pub use quantity::Quantity;
pub use status::{Cause, Details, GroupName, Reason, Status};
pub use time::Time;

/// A name, namespace, label or other short text. Cloning one never allocates.
pub type Name = smol_str::SmolStr;
pub type Uid = smol_str::SmolStr;
/// A place in the store's one ordered log; as text, a `resourceVersion`.
pub type Revision = u64;
