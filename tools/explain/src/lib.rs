//! What owns what, and why an object is not as its spec asks. No I/O.
//!
//! Fill a [`Snapshot`] from a Follow stream of [`sources`], and ask an [`Explainer`]. It runs the controllers' own
//! planners over the snapshot, and follows their reasons for waiting from owner to dependent.

mod causes;
mod events;
mod explainer;
mod explanation;
mod object;
mod planners;
mod snapshot;
mod state;
mod tree;

pub use explainer::{Explainer, Refusal, Trial};
pub use explanation::{Cause, CauseKind, Explanation, Step};
pub use object::{Object, Target};
pub use snapshot::{Snapshot, sources};
pub use state::{Health, State};
pub use tree::{Node, Scope};
