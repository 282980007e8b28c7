//! The field table of the built-in types, and the canonical form that it gives an object.

mod conform;
mod encode;
mod excerpt;
mod parse;
mod scan;
mod size;
mod table;

pub(crate) use conform::sort_of;
pub use conform::{Mismatch, Unknown, conform};
pub use encode::{encode, encode_untyped};
pub use excerpt::Paths;
pub use parse::{MAX_DEPTH, Parsed, parse};
pub use scan::{fields, first_value, has_path};
pub use size::{MAX_VALUES, check_values, count_values};
pub use table::{Field, Group, Resource, Shape, Subresource, Table, Type, ValueType, Wrapper, Zero, table};
