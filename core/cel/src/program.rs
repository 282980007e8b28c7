//! Compiling an expression: parse it, check it in an [`Environment`], perhaps estimate its cost, and plan it.

use std::fmt;

use crate::{
    check,
    cost::{self, Budget, SizeAt},
    eval::{self, Variables},
    plan,
    syntax::{self, Expr, OptionalMacros},
    types::Type,
    value::Outcome,
};

/// Why an expression is compiled, which decides how strictly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// It is being written for the first time. So that a cluster can be downgraded, Kubernetes 1.34 allows it only what
    /// 1.33 can run, which leaves out the extended list functions such as `sort` and `flatten`.
    New,
    /// The stored object has the same expression already, so it may use every library.
    Stored,
    /// It is stored and about to run. Earlier releases of Muster stored expressions without a full check of their types,
    /// so a fault of that sort shows only if a value meets it. An unknown name is still refused.
    Running,
}

/// What an expression may refer to, beside the libraries.
pub struct Environment<'s> {
    pub variables: Vec<(&'static str, Type<'s>)>,
    pub mode: Mode,
    /// Whether there is the macro `cel.bind`.
    pub has_bind: bool,
}

/// An expression whose types are known.
pub struct Checked<'s> {
    pub root: Expr,
    /// The type of each node, by its `id`.
    types: Vec<Type<'s>>,
    mode: Mode,
}

/// An expression that is ready to run.
pub struct Program {
    root: Expr,
}

impl<'s> Environment<'s> {
    pub fn new(variables: Vec<(&'static str, Type<'s>)>, mode: Mode) -> Self {
        Self { variables, mode, has_bind: false }
    }

    /// The error starts with "compilation failed", and has every issue with its line of source.
    pub fn check(&self, source: &str) -> Result<Checked<'s>, String> {
        let failed = |issues: String| format!("compilation failed: {issues}");
        let macros = OptionalMacros { sort_by: self.mode != Mode::New, bind: self.has_bind };
        let mut root = syntax::parse(source, macros).map_err(failed)?;
        let types = check::check(&mut root, source, self).map_err(failed)?;
        Ok(Checked { root, types, mode: self.mode })
    }
}

impl<'s> Checked<'s> {
    pub fn result_type(&self) -> &Type<'s> {
        &self.types[self.root.id]
    }

    /// The most that one run can cost, as Kubernetes estimates it.
    pub fn max_cost(&self, size_at: SizeAt) -> u64 {
        cost::estimate(&self.root, &self.types, size_at)
    }

    /// Fails if working out a constant part does.
    pub fn into_program(mut self) -> Result<Program, String> {
        plan::plan(&mut self.root, &self.types, self.mode).map_err(|why| format!("instantiation failed: {why}"))?;
        Ok(Program { root: self.root })
    }
}

impl Program {
    pub fn run<'a>(&self, variables: &dyn Variables<'a>, budget: &Budget) -> Outcome<'a> {
        budget.for_one_expression(|| eval::run(&self.root, variables, budget))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Program")
    }
}
