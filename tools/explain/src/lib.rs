//! What owns what, and why an object is not as its spec asks. No I/O.
//!
//! Fill a [`Snapshot`] from a Follow stream of [`sources`], and ask an [`Explainer`]. It runs the controllers' own
//! planners over the snapshot, and follows their reasons for waiting from owner to dependent.
//!
//! | To learn | Ask |
//! | --- | --- |
//! | An object's health, and its state in a few words | [`Explainer::state`] |
//! | The root cause of one object's trouble | [`Explainer::why`] |
//! | All findings and notes of a namespace or the cluster | [`Explainer::survey`] |
//! | What owns what | [`Explainer::tree`] |
//! | Which Pods a Service or a budget selects | [`Snapshot::selected_pods`] |

mod causes;
mod events;
mod explainer;
mod explanation;
mod judgement;
mod object;
mod planners;
mod snapshot;
mod state;
mod survey;
mod tree;
mod trial;

pub use explainer::{Explainer, Refusal};
pub use explanation::{Cause, CauseKind, Explanation, Step};
pub use object::{Object, Target};
pub use snapshot::{Snapshot, sources};
pub use state::{Health, State};
pub use survey::{Diagnosis, Survey};
pub use tree::{Node, Scope};
pub use trial::{Trial, TrialKey};
