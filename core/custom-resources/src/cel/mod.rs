//! The Common Expression Language, as validation rules use it.
//!
//! It is written here because a rule must be charged for its work as it runs, and must see values as their schema
//! types them: a `date-time` as a timestamp, a set as equal to itself in any order.

mod check;
mod eval;
mod lexer;
mod library;
mod operators;
mod parser;
mod patterns;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use check::Wanted;
pub use library::{parse_cidr, parse_duration, split_url};
pub use patterns::{MAX_PATTERN_BYTES, Patterns};
use serde_json::Value;
use value::Val;

use crate::Schema;

#[derive(Debug)]
pub struct Program {
    root: syntax::Expr,
    reads_old_self: bool,
    unknown_function: Option<String>,
}

pub struct Inputs<'a> {
    pub schema: &'a Schema,
    pub value: &'a Value,
    pub old: Option<&'a Value>,
    pub is_old_optional: bool,
}

/// Why an expression does not compile.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// A byte of the source, if the fault has a place.
    at: Option<usize>,
    why: String,
}

/// Why an expression gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Error(String),
    TooCostly,
}

impl Program {
    pub fn parse(source: &str) -> Result<Self, Rejection> {
        parser::parse(source)
    }

    /// Finds the faults that the schema's types show. It passes what it cannot be sure of.
    pub fn check(&self, schema: &Schema, is_old_optional: bool, wanted: Wanted) -> Result<(), Rejection> {
        check::check(&self.root, schema, is_old_optional, wanted)
    }

    pub fn reads_old_self(&self) -> bool {
        self.reads_old_self
    }

    /// A function that it calls and Muster lacks.
    pub fn unknown_function(&self) -> Option<&str> {
        self.unknown_function.as_deref()
    }

    /// Takes its cost out of `budget`.
    pub fn holds(&self, inputs: &Inputs, budget: &mut u64, patterns: &mut Patterns) -> Result<bool, Fault> {
        eval::run(&self.root, inputs, budget, patterns)?.truth()
    }

    pub fn text(&self, inputs: &Inputs, budget: &mut u64, patterns: &mut Patterns) -> Result<String, Fault> {
        match eval::run(&self.root, inputs, budget, patterns)? {
            Val::Text(text) => Ok(text.to_string()),
            _ => Err(Fault::no_overload()),
        }
    }
}

impl Rejection {
    fn at(at: usize, why: impl Into<String>) -> Self {
        Self { at: Some(at), why: why.into() }
    }

    pub fn describe(&self, source: &str) -> String {
        let Some(before) = self.at.and_then(|at| source.get(..at)) else { return self.why.clone() };
        let (line, column) =
            (before.matches('\n').count(), before.rsplit('\n').next().unwrap_or_default().chars().count());
        let (text, marker) = (source.lines().nth(line).unwrap_or_default(), ".".repeat(column));
        format!("compilation failed: ERROR: <input>:{}:{}: {}\n | {text}\n | {marker}^", line + 1, column + 1, self.why)
    }
}

impl Fault {
    fn new(why: impl Into<String>) -> Self {
        Self::Error(why.into())
    }

    fn no_overload() -> Self {
        Self::new("no such overload")
    }

    fn overflow() -> Self {
        Self::new("integer overflow")
    }
}
