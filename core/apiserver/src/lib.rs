//! Every rule of the Kubernetes API, as state machines without I/O.
//!
//! Batches wait in a [`WriteQueue`]. Each write goes through the one [`pipeline`], and the [`Writer`] commits what
//! comes out. [`Published`] answers reads. A [`Commit`] goes from the writer to there, and whoever carries it must make
//! it durable on the way, so that no client sees what a crash could undo.
//!
//! Nothing here waits. A write that needs a webhook, or a costly computation, is parked and gives out a [`Callout`].
//! Time and randomness are passed in, so the store, dry runs, rehearsals and the simulator all run this same code.

pub mod access;
mod calls;
mod controllers;
pub mod object;
pub mod objects;
pub mod pipeline;
pub mod plugins;
mod queue;
mod reactors;
pub mod reads;
pub mod registry;
mod request;
mod service_range;
mod settings;
pub mod text;
pub mod webhooks;
mod writer;

pub use calls::{Answer, Callout, Computation, Halt, Reply};
pub use controllers::{Controllers, STORE_CONTROLLERS};
pub use queue::{Made, Ticket, Turn, WriteQueue};
pub use reads::{Follower, Published};
pub use request::{Attributes, Caller, RequestId, Subresource, User, Verb};
pub use service_range::ServiceRange;
pub use settings::{Limits, MAX_OBJECT_BYTES, Settings};
pub use writer::{Cluster, Commit, Writer};
