//! Finds the bugs of an unmodified operator, by running it against fresh clusters with faults. `docs/check.md` says what
//! each check does.
//!
//! Start reading at `session`. It makes clean runs, learns a `baseline` from them, and then goes through the `plan`.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `run` | One run: a cluster, the operator's process, the steps, and the wait for quiet |
//! | `record` | All that is seen in a run: requests, changes and output |
//! | `outcome` | The objects at the end of a phase, with what differs by chance masked |
//! | `report`, `trace` | Findings and permissions, as people read them |
//!
//! One thing must stay true: a correct operator raises no alarm, however busy the machine is. So a run passes as soon as
//! it has the expected outcome, and fails only after a long silence and a rerun that shows the same.

mod baseline;
mod config;
mod fields;
mod ignore;
mod outcome;
mod plan;
mod record;
mod report;
mod run;
mod scenario;
mod secrets;
mod session;
mod times;
mod trace;
mod trouble;

pub use config::{Account, Check, Config, Step};
pub use ignore::Ignore;
pub use report::{Finding, Report};
pub use run::Placeholders;
pub use scenario::Scenario;
pub use session::{Progress, check};
pub use trouble::Difference;
