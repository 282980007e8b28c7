//! CustomResourceDefinitions, and the rules that they give their custom resources. It does no I/O.
//!
//! [`DefinitionRules`] checks a definition itself, and [`status_of`] says whether it can be served. Each served version
//! becomes a [`CustomKind`], which prunes, defaults and validates objects by that version's [`Schema`].
//!
//! Schemas come from users, so whatever Kubernetes would refuse in one is refused when its definition is written, in the
//! same words. CEL itself is in `muster-cel`.

mod columns;
mod definition;
mod json_path;
mod kind;
mod scale;
mod schema;
#[cfg(test)]
mod tests;

pub use columns::PrinterColumn;
pub use definition::{DefinitionRules, TakenNames, compare_versions, note_deletion, status_of};
pub use kind::{CustomKind, Pruning};
pub use schema::Schema;
