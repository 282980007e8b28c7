//! Runs a planned expression by walking its tree, and charges each step what Kubernetes charges.
//!
//! An error is a value of sorts: `false && error` is `false` in either order, and a loop goes on past an element that
//! fails. That holds only for [`Fault::Error`]. Every other fault ends the run at once.

mod access;

pub use access::check_index;
use muster_rbac::Decision;

use crate::{
    Fault,
    cost::{self, Budget},
    library::{self, AccessCheck, Arguments, Run, messages},
    syntax::{ACCUMULATOR, Call, Element, Entry, Expr, FieldValue, Kind, Loop, Prepared},
    value::{Map, Outcome, Val},
};

/// Where a run finds what is outside the expression.
pub trait Variables<'a> {
    fn get(&self, name: &str) -> Option<Outcome<'a>>;

    /// One of a policy's own `variables`, which are worked out when they are first read.
    fn composited(&self, _name: &str, _budget: &Budget) -> Option<Outcome<'a>> {
        None
    }

    /// Answers a check of the `authorizer` variable, where there is one.
    fn authorize(&self, _check: &AccessCheck) -> Option<Decision> {
        None
    }
}

struct NoVariables;

impl<'a> Variables<'a> for NoVariables {
    fn get(&self, _: &str) -> Option<Outcome<'a>> {
        None
    }
}

/// The lifetime `'a` is that of the values, which may point into the variables. `'e` is that of the tree.
struct Evaluation<'e, 'a> {
    variables: &'e dyn Variables<'a>,
    budget: &'e Budget,
    /// The variables of the loops that are under way, the innermost last.
    locals: Vec<(&'e str, Outcome<'a>)>,
}

pub fn run<'a>(root: &Expr, variables: &dyn Variables<'a>, budget: &Budget) -> Outcome<'a> {
    Evaluation { variables, budget, locals: Vec::new() }.evaluate(root)
}

/// The value of a node that reads no variable.
pub fn constant(expr: &Expr) -> Result<Val<'static>, String> {
    run(expr, &NoVariables, &Budget::new(u64::MAX)).map_err(|fault| fault.to_string())
}

/// Lets a fault that ends the run go up, and keeps any other outcome for the caller to look at.
fn unless_fatal(outcome: Outcome) -> Result<Outcome, Fault> {
    match outcome {
        Ok(_) | Err(Fault::Error(_)) => Ok(outcome),
        Err(fatal) => Err(fatal),
    }
}

impl<'e, 'a> Evaluation<'e, 'a> {
    fn evaluate(&mut self, expr: &'e Expr) -> Outcome<'a> {
        match &expr.kind {
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Name(_) | Kind::Select { .. } => self.access(expr),
            Kind::Call(call) => match (call.run(), call.arguments.as_slice()) {
                (Some(Run::Index | Run::OptionalIndex | Run::Conditional), _) => self.access(expr),
                (Some(Run::And), [left, right]) => self.logical(false, left, right),
                (Some(Run::Or), [left, right]) => self.logical(true, left, right),
                (Some(Run::NotStrictlyFalse), [operand]) => {
                    let outcome = unless_fatal(self.evaluate(operand))?;
                    self.budget.charge(1)?;
                    Ok(Val::Bool(!matches!(outcome, Ok(Val::Bool(false)))))
                }
                (Some(Run::OptionalOr), [optional, other]) => match self.evaluate(optional)? {
                    Val::Optional(None) => self.evaluate(other),
                    value => Ok(value),
                },
                (Some(Run::OptionalOrValue), [optional, other]) => match self.evaluate(optional)? {
                    Val::Optional(None) => self.evaluate(other),
                    Val::Optional(Some(inner)) => Ok(Val::clone(&inner)),
                    value => Ok(value),
                },
                _ => self.call(call),
            },
            Kind::List(elements) => self.list(elements),
            Kind::Map(entries) => self.map(entries),
            Kind::Message { name, fields } => self.message(name, fields),
            Kind::Loop(inner) => self.run_loop(inner),
        }
    }

    /// `&&` or `||`. A term with the value `decisive` wins, even over an error in the other.
    fn logical(&mut self, decisive: bool, left: &'e Expr, right: &'e Expr) -> Outcome<'a> {
        let mut failure = None;
        for term in [left, right] {
            match unless_fatal(self.evaluate(term))?.and_then(|value| value.as_bool()) {
                Ok(flag) if flag == decisive => return Ok(Val::Bool(decisive)),
                Ok(_) => {}
                Err(fault) => failure = failure.or(Some(fault)),
            }
        }
        failure.map_or(Ok(Val::Bool(!decisive)), Err)
    }

    fn call(&mut self, call: &'e Call) -> Outcome<'a> {
        let mut values = Vec::with_capacity(call.arguments.len());
        let mut failure = None;
        for argument in &call.arguments {
            match unless_fatal(self.evaluate(argument))? {
                Ok(value) => values.push(value),
                Err(fault) if call.stops_at_failure() && values.len() + 1 < call.arguments.len() => return Err(fault),
                Err(fault) => {
                    values.push(Val::Null);
                    failure = failure.or(Some(fault));
                }
            }
        }
        if let Some(fault) = failure {
            library::charge_for_failure(call, &values, self.budget)?;
            return Err(fault);
        }
        library::invoke(Arguments { call, values, budget: self.budget, variables: self.variables })
    }

    /// An element's value, unless it is an empty optional that is marked to be left out.
    fn element(&mut self, element: &'e Element) -> Result<Option<Val<'a>>, Fault> {
        match self.evaluate(&element.value)? {
            value if !element.is_optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.as_deref().cloned()),
            value => Err(Fault::new(format!("cannot initialize optional element from non-optional value {value}"))),
        }
    }

    fn list(&mut self, elements: &'e [Element]) -> Outcome<'a> {
        self.budget.charge(cost::NEW_LIST)?;
        let items = elements.iter().filter_map(|element| self.element(element).transpose());
        let items = items.collect::<Result<Vec<_>, _>>()?;
        self.budget.allocate_values(items.len())?;
        Ok(Val::list(items))
    }

    /// A later entry replaces an earlier one with the same key.
    fn map(&mut self, entries: &'e [Entry]) -> Outcome<'a> {
        self.budget.charge(cost::NEW_MAP)?;
        let mut map = Map::new();
        for entry in entries {
            let key = self.evaluate(&entry.key)?;
            let value = self.element(&entry.element)?;
            map.set(key, value, self.budget)?;
        }
        Ok(Val::Map(map))
    }

    fn message(&mut self, name: &str, fields: &'e [FieldValue]) -> Outcome<'a> {
        self.budget.charge(cost::NEW_MESSAGE)?;
        let mut given = Vec::new();
        for field in fields {
            given.extend(self.element(&field.element)?.map(|value| (field.name.as_str(), value)));
        }
        messages::build(name, &given, self.budget)
    }

    fn run_loop(&mut self, inner: &'e Loop) -> Outcome<'a> {
        let range = self.evaluate(&inner.range)?;
        let start = unless_fatal(self.evaluate(&inner.start))?;
        let outer = self.locals.len();
        self.locals.push((&inner.accumulator, start));
        let stepped = self.take_steps(inner, &range);
        self.locals.truncate(outer + 1);
        let result = stepped.and_then(|()| self.evaluate(&inner.result));
        self.locals.truncate(outer);
        result
    }

    /// The accumulator is the last of the locals.
    fn take_steps(&mut self, inner: &'e Loop, range: &Val<'a>) -> Result<(), Fault> {
        let has_two_variables = inner.second_variable.is_some();
        let pairs: Box<dyn Iterator<Item = (Val, Outcome)>> = match range {
            Val::List(list) => Box::new((0..).map(Val::Int).zip(list.iter())),
            Val::Map(map) => map.iter(),
            _ if has_two_variables => {
                return Err(Fault::new(format!("unsupported comprehension range type: {}", range.go_type())));
            }
            _ => return Err(Fault::new(format!("got '{}', expected iterable type", range.go_type()))),
        };
        let accumulator = self.locals.len() - 1;
        for (key, value) in pairs {
            // A step can be free of cost, as that of `filter(x, false)` is.
            self.budget.visit_values(1)?;
            self.locals.truncate(accumulator + 1);
            match &inner.second_variable {
                Some(second) => self.locals.extend([(inner.variable.as_str(), Ok(key)), (second.as_str(), value)]),
                None if matches!(range, Val::List(_)) => self.locals.push((&inner.variable, value)),
                None => self.locals.push((&inner.variable, Ok(key))),
            }
            if matches!(self.evaluate(&inner.condition)?, Val::Bool(false)) {
                break;
            }
            self.locals[accumulator].1 = unless_fatal(self.evaluate(&inner.step))?;
        }
        Ok(())
    }

    fn look_up(&mut self, name: &str) -> Outcome<'a> {
        match self.locals.iter_mut().rev().find(|(local, _)| *local == name) {
            // A step reads a growing list or map just once. Moving it out lets the step add to it without a copy.
            Some((ACCUMULATOR, grown @ Ok(Val::List(_) | Val::Map(_)))) => std::mem::replace(grown, Ok(Val::Null)),
            Some((_, value)) => value.clone(),
            None => {
                self.variables.get(name).unwrap_or_else(|| Err(Fault::new(format!("no such attribute(s): {name}"))))
            }
        }
    }
}

impl Call {
    /// How the call is evaluated. All overloads of an operator agree on that.
    fn run(&self) -> Option<Run> {
        self.overloads.first().map(|overload| overload.run)
    }

    /// Whether Kubernetes leaves out the arguments after one that fails. It then charges nothing for the call.
    fn stops_at_failure(&self) -> bool {
        self.arguments.len() > 2 || matches!(self.prepared, Prepared::Pattern(_))
    }
}
