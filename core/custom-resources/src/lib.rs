//! CustomResourceDefinitions, and the rules that they give their custom resources. No I/O.

mod columns;
mod definition;
mod json_path;
mod kind;
mod schema;

pub use columns::PrinterColumn;
pub use definition::{DefinitionRules, Names, compare_versions, status_of};
pub use kind::CustomKind;
pub use schema::{Nulls, Schema};
