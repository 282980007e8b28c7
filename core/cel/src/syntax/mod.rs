//! From source text to a tree.
//!
//! `lexer` cuts the text into tokens, and `parser` builds the [`Expr`] tree from them. On the way `macros` turns calls
//! such as `all` and `map` into loops. Every stage, the type checker included, reports what is wrong to [`Issues`].

mod issues;
mod lexer;
mod macros;
mod parser;
mod tree;

pub use issues::Issues;
pub use macros::{ACCUMULATOR, OptionalMacros};
pub use parser::{RESERVED_WORDS, parse};
pub use tree::{Call, Element, Entry, Expr, FieldValue, Kind, Loop, MAX_HEIGHT, Prepared, Selection};
