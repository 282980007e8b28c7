//! What every controller shares: reflector → delta FIFO → indexed cache → work queue → planner → executor.
//!
//! A service implements [`Controller`]. A [`Driver`] holds it with all the rest of the state and does no I/O;
//! `muster-executor` connects a driver to the store.

mod adviser;
mod cache;
mod clock;
mod condition;
mod controller;
mod driver;
mod event;
mod fifo;
mod index;
mod intern;
mod paths;
mod plan;
mod queue;
mod recorder;
mod reflector;
mod slots;
mod source;
mod unreadable;
mod write;

pub use adviser::{Adviser, Fetch};
pub use cache::{Cache, Change, Reading, Update, View, null_as_default, parse_field};
pub use clock::{Backoff, Clock};
pub use condition::{Condition, Conditions};
pub use controller::{Controller, Outcome, POD_ADMISSION};
pub use driver::{Drive, Driver, Step, Workload};
pub use event::Event;
pub use index::{Index, LabelIndex, SelectorIndex};
pub use intern::{Interner, Shared};
pub use plan::{Lack, Plan, Waiting};
pub use queue::Queue;
pub use source::{Kind, Source};
pub use unreadable::Unreadable;
pub use write::{Action, Write};
