//! What the controllers that own other objects share: adoption and release, ControllerRevisions, a view of a Pod, and
//! backing off from Pods that fail or keep being lost.
//!
//! Nothing here does I/O. Each write that creates, adopts, releases or deletes a dependent holds only while its owner is
//! alive, so a controller whose cache is behind cannot act for an owner that is being deleted.

mod churn;
mod claim;
mod family;
mod hash;
mod history;
mod lineage;
mod pod;
mod streak;
mod template;
mod writes;

pub use churn::{Churn, Dependent, hold_creations, pause, refuse_unselected_pods};
pub use claim::{Claims, Owner, claim};
pub use family::Family;
pub use hash::template_hash;
pub use history::{History, REVISION_LABEL, Revision, Versioned};
pub use lineage::{Lineage, Streaks};
pub use pod::{Disruption, Phase, Pod, next_available};
pub use streak::{Streak, hold_until};
pub use template::Template;
pub use writes::{
    BURST, burst, create_owned, create_pod, delete_owned, delete_pod, in_turn, next_batch, remove_finalizer,
};
