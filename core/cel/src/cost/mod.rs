//! What expressions cost, in Kubernetes' units.
//!
//! Kubernetes counts twice. When a definition is written it estimates the worst case from the schema's limits, and
//! refuses a rule that could cost too much (`estimate`). When an expression runs it adds up the actual cost, and stops
//! at a limit (`actual`, `budget`). Both counts decide what is accepted, so both follow Kubernetes to the unit, also where
//! its model is rough.
//!
//! Reading a variable or a field costs 1, a constant nothing, and a call what its [`Price`] says.

mod actual;
mod budget;
mod estimate;
mod estimate_call;
mod path;

pub use budget::Budget;
pub use estimate::{SizeAt, estimate};

pub const NEW_LIST: u64 = 10;
pub const NEW_MAP: u64 = 30;
pub const NEW_MESSAGE: u64 = 40;

/// The cost of passing over one character.
const CHARACTER: f64 = 0.1;

/// How the cost of a call depends on its arguments, of which a method's receiver is the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Price {
    /// 1, whatever the arguments.
    Unit,
    /// The same whatever the arguments, and known from the function's name alone.
    Fixed(u64),
    /// One pass over a string, to parse it.
    Parse,
    /// Two such passes.
    ParseTwice,
    /// One pass over a string, with a result that is no longer.
    Copy,
    Replace,
    Split,
    Join,
    /// One pass over all that a list or a string holds.
    Traverse,
    /// `find` and `findAll`.
    Find,
    /// A check of a named format, which is priced as a search for a pattern.
    Validate,
    /// The selector of an authorizer's check.
    Selector,
    ContainsIp,
    ContainsCidr,

    Equals,
    /// `!=`, and the order of strings and bytes.
    Compare,
    Concatenate,
    ConcatenateLists,
    /// `startsWith` and `endsWith`.
    Affix,
    Contains,
    Matches,
    Format,
    Quote,
    ToBytes,
    FromBytes,
    InList,
    ListIndex,
    MapIndex,
    /// Each item of one list against each of another, this many times.
    Sets(u64),
    Slice,
    Range,
    Reverse,
    Flatten,
    Distinct,
    /// A sort by the keys in the last argument.
    Sort {
        has_text_keys: bool,
    },
}

/// A size times a factor, rounded up. It is worked out in floating point, as Kubernetes does.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// One pass over a string.
fn pass(length: u64) -> u64 {
    scaled(length, CHARACTER)
}

/// A search for a pattern, in which every four characters count as one state.
fn search(text_length: u64, pattern_length: u64) -> u64 {
    pass(text_length.saturating_add(1)).saturating_mul(scaled(pattern_length, 0.25))
}

/// Parsing a selector, in which every two characters could be a requirement.
fn selector(length: u64) -> u64 {
    let requirements = scaled(scaled(length, 0.5), (NEW_LIST + NEW_MESSAGE) as f64);
    NEW_LIST.saturating_add(pass(length)).saturating_add(requirements)
}
