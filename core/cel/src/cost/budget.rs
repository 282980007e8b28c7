//! What the expressions of one request may still spend.
//!
//! There are two accounts. Cost is Kubernetes' measure, with its limits. It does not bound time or memory: adding two
//! lists costs 1 however long they are, so sixty such steps could double a list beyond any machine. Work is Muster's own
//! measure of what is really done, with a limit that only such expressions reach. Neither depends on earlier requests.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    sync::Arc,
};

use crate::{
    Fault,
    pattern::Regex,
    value::{Outcome, Val},
};

/// Kubernetes' limit on the cost of running one expression once.
const MAX_EXPRESSION_COST: u64 = 1_000_000;

/// A unit of work takes a few nanoseconds. The limit comes to some seconds, or to 256 MiB of values.
const MAX_WORK: u64 = 1 << 30;
const WORK_TO_ALLOCATE_A_BYTE: u64 = 4;
const WORK_TO_VISIT_A_VALUE: u64 = 8;
const WORK_OF_A_PATTERN_STEP: u64 = 4;
const BYTES_READ_IN_A_UNIT: u64 = 16;

/// What [`Budget::brief`] allows. Either comes to about a millisecond.
const BRIEF_COST: u64 = 10_000;
const BRIEF_WORK: u64 = 1 << 18;

/// It is shared by everything that a run calls, and so changes through a plain reference.
pub struct Budget {
    cost_left: Cell<u64>,
    /// The cost of the expression that is running.
    expression_cost: Cell<u64>,
    max_expression_cost: u64,
    work_left: Cell<u64>,
    /// The patterns that came from values and not from constants. Each is compiled and paid for once.
    patterns: RefCell<BTreeMap<String, Result<Arc<Regex>, String>>>,
}

impl Budget {
    /// A budget for expressions that may cost this much together.
    pub fn new(cost: u64) -> Self {
        Self {
            cost_left: Cell::new(cost),
            expression_cost: Cell::new(0),
            max_expression_cost: MAX_EXPRESSION_COST,
            work_left: Cell::new(MAX_WORK),
            patterns: RefCell::default(),
        }
    }

    /// A budget for a first try on a thread that others wait for. Running out of it says nothing about the expressions.
    pub fn brief() -> Self {
        Self { max_expression_cost: BRIEF_COST, work_left: Cell::new(BRIEF_WORK), ..Self::new(BRIEF_COST) }
    }

    pub fn cost_left(&self) -> u64 {
        self.cost_left.get()
    }

    /// Gives a run its own limit, and takes its cost from the whole afterwards. A policy's variable is such a run in
    /// the middle of another.
    pub(crate) fn for_one_expression<'a>(&self, run: impl FnOnce() -> Outcome<'a>) -> Outcome<'a> {
        let outer_cost = self.expression_cost.replace(0);
        let outcome = run();
        let cost = self.expression_cost.replace(outer_cost);
        let left = self.cost_left.get().checked_sub(cost);
        self.cost_left.set(left.unwrap_or(0));
        if left.is_some() { outcome } else { Err(Fault::OutOfBudget) }
    }

    pub(crate) fn charge(&self, cost: u64) -> Result<(), Fault> {
        self.expression_cost.set(self.expression_cost.get().saturating_add(cost));
        if self.expression_cost.get() > self.max_expression_cost { Err(Fault::TooCostly) } else { Ok(()) }
    }

    fn work(&self, units: u64) -> Result<(), Fault> {
        let left = self.work_left.get().checked_sub(units);
        self.work_left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Fault::TooMuchWork)
    }

    pub(crate) fn allocate_bytes(&self, bytes: usize) -> Result<(), Fault> {
        self.work((bytes as u64).saturating_mul(WORK_TO_ALLOCATE_A_BYTE))
    }

    pub(crate) fn allocate_values(&self, count: usize) -> Result<(), Fault> {
        self.allocate_bytes(count.saturating_mul(size_of::<Val>()))
    }

    pub(crate) fn visit_values(&self, count: usize) -> Result<(), Fault> {
        self.work((count as u64).saturating_mul(WORK_TO_VISIT_A_VALUE))
    }

    /// Accounts for one pass over a value's own bytes.
    pub(crate) fn read(&self, value: &Val) -> Result<(), Fault> {
        let bytes = match value {
            Val::Text(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            Val::Url(url) => url.bytes(),
            Val::Version(version) => version.bytes(),
            _ => return Ok(()),
        };
        self.work(bytes as u64 / BYTES_READ_IN_A_UNIT)
    }

    /// Runs a search that counts down the steps that it is given, and gives up when there are none left.
    pub(crate) fn search<T>(&self, search: impl FnOnce(&mut u64) -> Option<T>) -> Result<T, Fault> {
        let mut steps = self.work_left.get() / WORK_OF_A_PATTERN_STEP;
        let found = search(&mut steps);
        self.work_left.set(steps * WORK_OF_A_PATTERN_STEP);
        found.ok_or(Fault::TooMuchWork)
    }

    /// The inner error says why the text is no pattern.
    pub(crate) fn pattern(&self, text: &str) -> Result<Result<Arc<Regex>, String>, Fault> {
        if let Some(known) = self.patterns.borrow().get(text) {
            return Ok(known.clone());
        }
        self.allocate_bytes(Regex::bytes_to_parse(text))?;
        let parsed = Regex::shared(text);
        self.allocate_bytes(parsed.as_ref().map_or(0, |regex| regex.compiled_bytes()))?;
        self.patterns.borrow_mut().insert(text.to_owned(), parsed.clone());
        Ok(parsed)
    }
}
