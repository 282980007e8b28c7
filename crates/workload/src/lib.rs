//! What the controllers that own other objects share. No I/O.

mod claim;
mod family;
mod hash;
mod pod;
mod template;

pub use claim::{Claims, Owner, claim};
pub use family::Family;
pub use hash::template_hash;
pub use pod::{Phase, Pod};
pub use template::Template;
