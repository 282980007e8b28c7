//! Label and field selectors.

mod fields;
mod labels;
mod syntax;

pub use fields::{FieldSelector, FieldTerm};
pub use labels::{Operator, Requirement, Selector};

/// The longest selector that a request may carry.
pub const MAX_SELECTOR_BYTES: usize = 32 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SelectorError(String);

fn check_length(text: &str) -> Result<(), SelectorError> {
    if text.len() > MAX_SELECTOR_BYTES {
        let length = text.len();
        return Err(SelectorError(format!("a selector of {length} bytes is over the limit of {MAX_SELECTOR_BYTES}")));
    }
    Ok(())
}
