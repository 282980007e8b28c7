//! The Common Expression Language (CEL), as Kubernetes runs it in a definition's validation rules and in a webhook's
//! match conditions.
//!
//! It is written here, and not taken from a crate, because an expression must be charged for its work as it runs, and
//! must see values as their schema types them: a `date-time` as a timestamp, a set as equal to itself in any order.
//!
//! An expression goes through `lexer` and `parser` to a [`Program`]. `check` finds the faults that types show, and
//! `eval` runs it with the functions of `library`.
//!
//! Expressions and objects both come from users, so every step is bounded in depth, time and memory. A verdict depends
//! only on the expression and its inputs, never on what ran before.

mod admission;
mod check;
mod eval;
mod lexer;
mod library;
mod operators;
mod parser;
mod pattern;
mod pattern_cache;
mod shape;
mod syntax;
mod value;

pub use admission::{
    AdmissionInput, MAX_POLICY_COST, MatchCondition, PolicyExpression, PolicyInput, PolicyScope, PolicyValue, Purpose,
    all_match,
};
pub use check::Wanted;
pub use library::{Authorizer, parse_cidr, parse_duration, split_url};
pub use pattern::{Pattern, Regex};
pub use pattern_cache::{MAX_PATTERN_BYTES, Patterns};
use serde_json::Value;
pub use shape::Shape;
use value::Val;

/// Kubernetes' limit on the cost of running one expression once.
pub const MAX_EXPRESSION_COST: u64 = 1_000_000;

/// The variables of a validation rule.
const RULE_VARIABLES: [&str; 2] = ["self", "oldSelf"];
const OLD_SELF: usize = 1;

/// A parsed validation rule or message expression.
#[derive(Debug)]
pub struct Program {
    root: syntax::Expr,
}

/// What a validation rule runs on.
pub struct Inputs<'a> {
    /// How `self` and `oldSelf` are typed.
    pub schema: &'a dyn Shape,
    pub value: &'a Value,
    pub old: Option<&'a Value>,
    /// Whether `oldSelf` is a CEL optional, as `optionalOldSelf` asks.
    pub is_old_optional: bool,
}

/// Why an expression does not compile.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// The fault's byte offset in the source, if it has a place.
    at: Option<usize>,
    pub why: String,
}

/// Why an expression gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Error(String),
    TooCostly,
}

impl Program {
    pub fn parse(source: &str) -> Result<Self, Rejection> {
        Ok(Self { root: parser::parse(source, &RULE_VARIABLES)? })
    }

    /// Finds the faults that the schema's types show. It passes what it cannot be sure of.
    pub fn check(&self, schema: &dyn Shape, is_old_optional: bool, wanted: Wanted) -> Result<(), Rejection> {
        let old_schema = if is_old_optional { shape::UNDECLARED } else { schema };
        let found = check::type_name(&self.root, &[schema, old_schema])?;
        match (wanted, found.as_deref()) {
            (_, None) | (Wanted::Truth, Some("bool")) | (Wanted::Text, Some("string")) => Ok(()),
            (Wanted::Truth, _) => Err(Rejection::whole("cel expression must evaluate to a bool")),
            (Wanted::Text, _) => Err(Rejection::whole("messageExpression must evaluate to a string")),
        }
    }

    pub fn reads_old_self(&self) -> bool {
        self.root.reads_variable(OLD_SELF)
    }

    /// A function that the expression calls and Muster lacks.
    pub fn unknown_function(&self) -> Option<&str> {
        self.root.find_call(&|name| !library::has_function(name)).map(|(_, name)| name)
    }

    /// Runs a rule, and takes its cost out of `budget`.
    pub fn holds(&self, inputs: &Inputs, budget: &mut u64, patterns: &mut Patterns) -> Result<bool, Fault> {
        eval::run(&self.root, inputs.variables(), budget, patterns)?.truth()
    }

    /// Runs a message expression, and takes its cost out of `budget`.
    pub fn text(&self, inputs: &Inputs, budget: &mut u64, patterns: &mut Patterns) -> Result<String, Fault> {
        match eval::run(&self.root, inputs.variables(), budget, patterns)? {
            Val::Text(text) => Ok(text.to_string()),
            _ => Err(Fault::no_overload()),
        }
    }
}

impl<'a> Inputs<'a> {
    /// The values of [`RULE_VARIABLES`].
    fn variables(&self) -> Vec<Val<'a>> {
        let old = self.old.map(|old| Val::stored(old, self.schema));
        let old = if self.is_old_optional { Val::optional(old) } else { old.unwrap_or(Val::Null) };
        vec![Val::stored(self.value, self.schema), old]
    }
}

impl Rejection {
    fn at(at: usize, why: impl Into<String>) -> Self {
        Self { at: Some(at), why: why.into() }
    }

    /// A fault of the expression as a whole.
    fn whole(why: impl Into<String>) -> Self {
        Self { at: None, why: why.into() }
    }

    fn undeclared(at: usize, name: &str) -> Self {
        Self::at(at, format!("undeclared reference to '{name}' (in container '')"))
    }

    /// The message as Kubernetes lays it out, with the source line and a mark under the fault.
    pub fn describe(&self, source: &str) -> String {
        let Some(before) = self.at.and_then(|at| source.get(..at)) else { return self.why.clone() };
        let line = before.matches('\n').count();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        let text = source.lines().nth(line).unwrap_or_default();
        let marker = ".".repeat(column);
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
