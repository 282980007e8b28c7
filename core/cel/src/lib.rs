//! The Common Expression Language (CEL), as Kubernetes 1.34 runs it in a definition's rules (`rule`), in webhooks and
//! admission policies (`admission`), and in device selectors (`device`).
//!
//! It is written here, and not taken from a crate, because it must agree with Kubernetes on more than the language:
//! on which expressions pass the type checker, on what they may cost, and on how a schema types values. Where Kubernetes
//! has a quirk, so has this crate, and a comment says so.
//!
//! An expression goes through these stages, which `program` strings together:
//!
//! | Module | Does |
//! | --- | --- |
//! | `syntax` | Parses the text into a tree, and expands macros such as `all` into loops |
//! | `check` | Gives each node one of the `types`, and picks each call's overloads from the `library` |
//! | `cost` | Estimates the worst case from the limits in the schema's `shape`, and counts the actual cost later |
//! | `plan` | Works out constants, and parses constant regular expressions (`pattern`) |
//! | `eval` | Runs the tree on `value`s |
//!
//! Expressions and objects both come from users, so every stage is bounded in depth, time and memory. A verdict depends
//! only on the expression and its inputs, never on what ran before.

mod admission;
mod check;
mod cost;
mod device;
mod eval;
mod fault;
mod library;
mod pattern;
mod plan;
mod program;
mod rule;
mod shape;
mod syntax;
mod types;
mod value;

pub use admission::{
    AdmissionInput, Authorizer, MAX_POLICY_COST, MatchCondition, PolicyExpression, PolicyInput, PolicyScope,
    PolicyValue, Purpose, all_match,
};
pub use cost::Budget;
pub use device::{SelectorFault, check_device_selector};
pub use fault::Fault;
pub use pattern::{Pattern, Regex};
pub use program::Mode;
pub use rule::{OldSelf, Role, RuleExpression, RuleInput, RuleScope};
pub use shape::{ListType, Shape, max_occurrences};
