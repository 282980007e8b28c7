//! Chains of fields and indexes, such as `self.ports[0].?name`.
//!
//! A chain is evaluated as a whole, for two reasons. After a `?`, every later step is optional too. And Kubernetes
//! charges by the chain: 1 for the whole, and 1 for each step. The branches of a conditional and an index count as parts
//! of the chain around them, so `a[b.c]` costs 3 and not 4.

use super::Evaluation;
use crate::{
    Fault,
    library::Run,
    syntax::{Expr, Kind, Selection},
    value::{Outcome, Text, Val},
};

/// How far a chain has come.
enum Reached<'a> {
    Value(Val<'a>),
    /// A value after an optional step.
    Present(Val<'a>),
    /// An optional step found nothing, and the rest are passed over.
    Absent,
}

impl<'a> Reached<'a> {
    /// A chain that starts from an optional looks inside it. Kubernetes then loses the value's schema, so the fields of
    /// an optional `oldSelf` are plain JSON: a `date-time` is a string there, and a name is not escaped.
    fn start(value: Val<'a>) -> Self {
        match value {
            Val::Optional(Some(inner)) => Self::Present(inner.without_schema()),
            Val::Optional(None) => Self::Absent,
            value => Self::Value(value),
        }
    }

    fn into_value(self) -> Val<'a> {
        match self {
            Self::Value(value) => value,
            Self::Present(value) => Val::optional(Some(value)),
            Self::Absent => Val::Optional(None),
        }
    }
}

impl<'e, 'a> Evaluation<'e, 'a> {
    pub(super) fn access(&mut self, expr: &'e Expr) -> Outcome<'a> {
        if !is_free(expr) {
            self.budget.charge(1)?;
        }
        Ok(self.follow(expr)?.into_value())
    }

    fn follow(&mut self, expr: &'e Expr) -> Result<Reached<'a>, Fault> {
        match &expr.kind {
            Kind::Name(name) => Ok(Reached::start(self.look_up(name)?)),
            Kind::Select { operand, field, selection } => {
                let from = self.follow(operand)?;
                self.step(from, &Val::Text(Text::Borrowed(field)), *selection)
            }
            Kind::Call(call) => match (call.run(), call.arguments.as_slice()) {
                (Some(Run::Index), [operand, index]) => self.index(operand, index, Selection::Required),
                (Some(Run::OptionalIndex), [operand, index]) => self.index(operand, index, Selection::Optional),
                (Some(Run::Conditional), [condition, if_true, if_false]) => {
                    let branch = if self.evaluate(condition)?.as_bool()? { if_true } else { if_false };
                    self.follow(branch)
                }
                _ => self.evaluate(expr).map(Reached::start),
            },
            _ => self.evaluate(expr).map(Reached::start),
        }
    }

    fn index(&mut self, operand: &'e Expr, index: &'e Expr, selection: Selection) -> Result<Reached<'a>, Fault> {
        let from = self.follow(operand)?;
        if matches!(from, Reached::Absent) {
            return Ok(from);
        }
        let key = self.follow(index)?.into_value();
        check_index(&key)?;
        self.step(from, &key, selection)
    }

    fn step(&mut self, from: Reached<'a>, key: &Val, selection: Selection) -> Result<Reached<'a>, Fault> {
        let (holder, is_optional) = match from {
            Reached::Value(holder) => (holder, selection == Selection::Optional),
            Reached::Present(holder) => (holder, true),
            Reached::Absent if selection == Selection::Presence => return Ok(Reached::Value(Val::Bool(false))),
            Reached::Absent => return Ok(Reached::Absent),
        };
        self.budget.read(key)?;
        let found = match (&holder, key) {
            (Val::Map(map), _) => map.get(key),
            (Val::List(list), _) => list.at(key),
            (Val::Variables, Val::Text(name)) => self.variables.composited(name, self.budget),
            _ => None,
        };
        if found.is_some() || !is_optional || selection == Selection::Presence {
            self.budget.charge(1)?;
        }
        match found.transpose()? {
            found if selection == Selection::Presence => Ok(Reached::Value(Val::Bool(found.is_some()))),
            Some(value) if is_optional => Ok(Reached::Present(value)),
            Some(value) => Ok(Reached::Value(value)),
            None if is_optional => Ok(Reached::Absent),
            None if matches!(holder, Val::List(_)) => Err(Fault::new(format!("index out of bounds: {key}"))),
            None => Err(Fault::new(format!("no such key: {key}"))),
        }
    }
}

/// Whether a chain costs only its steps. That is so for `has`, and for a chain that starts with a conditional.
fn is_free(mut expr: &Expr) -> bool {
    loop {
        expr = match &expr.kind {
            Kind::Select { selection: Selection::Presence, .. } => return true,
            Kind::Select { operand, .. } => operand,
            Kind::Call(call) => match (call.run(), call.arguments.first()) {
                (Some(Run::Index | Run::OptionalIndex), Some(operand)) => operand,
                (run, _) => return matches!(run, Some(Run::Conditional)),
            },
            _ => return false,
        };
    }
}

/// Fails if a value is of a type that cannot stand between square brackets.
pub fn check_index(index: &Val) -> Result<(), Fault> {
    if index.is_plain_key() { Ok(()) } else { Err(Fault::new(format!("invalid qualifier type: {}", index.go_type()))) }
}
