//! What differs from kind to kind: defaults, validation, selectable fields and table columns. No I/O.
//!
//! Every object passed in has been through [`muster_model::schema::conform`], so each value has its field's type.

mod rules;

pub use rules::{Column, Rules};

/// The rules of a served resource, or `None` if Muster does not serve it.
pub fn rules(group: &str, version: &str, plural: &str) -> Option<&'static dyn Rules> {
    let _ = (group, version, plural);
    None
}
