//! What every controller shares: reflector → delta FIFO → indexed cache → work queue → planner → executor.
//!
//! A service implements [`Controller`]: it names its sources, keeps views of their objects in [`Cache`]s, and turns them
//! into a [`Plan`]. A [`Driver`] holds the controller with all the rest of the state, and `muster-executor` connects the
//! driver to the store.
//!
//! Two things must stay true:
//!
//! - Nothing here does I/O or reads a clock. The caller passes in each message and the time, so the same code runs in a
//!   cluster, in a rehearsal and in the simulator, where one seed must give one run.
//! - When a controller plans, its caches hold one state that the cluster really had, and that state includes all of the
//!   controller's earlier writes. Planners rely on this in place of Kubernetes' expectations.

mod adviser;
mod cache;
mod clock;
mod condition;
mod controller;
mod culprit;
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
pub use clock::{Backoff, Clock, earliest_job_removal};
pub use condition::{Condition, Conditions};
pub use controller::{Controller, Outcome, POD_ADMISSION};
pub use culprit::Culprit;
pub use driver::{ApartId, Drive, Driver, Step, Workload};
pub use event::Event;
pub use index::{Index, LabelIndex, SelectorIndex};
pub use intern::{Interner, Shared};
pub use plan::{Defect, Lack, Plan, Waiting};
pub use queue::Queue;
pub use source::{Kind, Source};
pub use unreadable::Unreadable;
pub use write::{Action, Write};
