//! What the controllers that own other objects share. No I/O.

mod claim;
mod family;
mod pod;
mod template;

pub use claim::{Claims, Owner, claim};
pub use family::Family;
pub use pod::{Phase, Pod};
pub use template::Template;
