//! What the controllers that own other objects share. No I/O.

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
