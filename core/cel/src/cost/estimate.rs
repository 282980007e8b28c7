//! The most that an expression can cost, estimated from its tree and the schema's limits.
//!
//! A loop costs its body times the size of its range, and many calls cost by the size of their arguments. So beside
//! each node's cost the walk works out how large its value can be. A size comes from a literal, from the call that made
//! the value, or from the schema by the value's [`Path`]. One that is unknown counts as the largest number there is.
//!
//! For a list of at most 10 strings with `maxLength: 5`, `self.all(x, x == 'abc')` comes to 52: 1 for `self`, 1 for the
//! result, and 10 times 5. Those 5 are 2 for the loop's condition, 1 each for the accumulator and `x`, and 1 for
//! comparing three characters.

use super::{NEW_LIST, NEW_MAP, NEW_MESSAGE, Price, estimate_call::Argument, path::Path};
use crate::{
    library::Run,
    syntax::{Call, Expr, Kind, Loop, Selection},
    types::{Family, Type},
    value::Val,
};

/// Gives the largest size of the value at a path, if that is known. The path is never empty.
pub type SizeAt<'f> = &'f dyn Fn(&[&str]) -> Option<u64>;

/// The bounds of a value's characters, bytes or elements.
#[derive(Clone, Copy)]
pub struct Size {
    pub min: u64,
    pub max: u64,
}

impl Size {
    pub const UNKNOWN: Self = Self::up_to(u64::MAX);

    pub const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub fn exactly(size: u64) -> Self {
        Self { min: size, max: size }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }

    pub fn times(self, other: Self) -> Self {
        Self { min: self.min.saturating_mul(other.min), max: self.max.saturating_mul(other.max) }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// The sizes of what a list or a map holds. They are known for literals, and for what is made from them.
#[derive(Clone, Copy)]
struct Contents {
    is_list: bool,
    key: Size,
    value: Size,
}

impl Contents {
    fn union(left: Option<Self>, right: Option<Self>) -> Option<Self> {
        let (left, right) = left.zip(right)?;
        Some(Self { key: left.key.union(right.key), value: left.value.union(right.value), ..left })
    }
}

/// What is known of a node's value, or of a loop's variable.
#[derive(Clone, Default)]
struct Facts<'e> {
    path: Path<'e>,
    size: Option<Size>,
    contents: Option<Contents>,
}

struct Estimator<'e> {
    /// The type of each node, by its `id`.
    types: &'e [Type<'e>],
    facts: Vec<Facts<'e>>,
    /// The variables of the loops around the present node, the innermost last.
    locals: Vec<(&'e str, Facts<'e>)>,
    size_at: SizeAt<'e>,
}

pub fn estimate(root: &Expr, types: &[Type], size_at: SizeAt) -> u64 {
    Estimator { types, facts: vec![Facts::default(); types.len()], locals: Vec::new(), size_at }.cost(root)
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

impl<'e> Estimator<'e> {
    fn cost(&mut self, expr: &'e Expr) -> u64 {
        match &expr.kind {
            Kind::Constant(_) => 0,
            Kind::Name(name) => {
                let path = self.local(expr).map_or_else(|| Path::default().then(name), |local| local.path.clone());
                self.facts[expr.id].path = path;
                1
            }
            Kind::Select { operand, selection: Selection::Presence, .. } => self.cost(operand),
            Kind::Select { operand, selection: Selection::Optional, .. } => self.cost(operand).saturating_add(1),
            Kind::Select { operand, field, selection: Selection::Required } => {
                let cost = self.cost(operand);
                self.facts[expr.id].path = self.facts[operand.id].path.then(field);
                let has_fields = matches!(self.types[operand.id], Type::Object(_) | Type::Generic(Family::Map, _));
                cost.saturating_add(has_fields.into())
            }
            Kind::Call(call) => self.call_cost(expr, call),
            Kind::List(elements) => {
                let (cost, value) = self.parts(elements.iter().map(|element| &element.value));
                self.facts[expr.id].contents = Some(Contents { is_list: true, key: Size::exactly(1), value });
                cost.saturating_add(NEW_LIST)
            }
            Kind::Map(entries) => {
                let (keys_cost, key) = self.parts(entries.iter().map(|entry| &entry.key));
                let (values_cost, value) = self.parts(entries.iter().map(|entry| &entry.element.value));
                self.facts[expr.id].contents = Some(Contents { is_list: false, key, value });
                sum([keys_cost, values_cost, NEW_MAP])
            }
            Kind::Message { fields, .. } => {
                self.parts(fields.iter().map(|field| &field.element.value)).0.saturating_add(NEW_MESSAGE)
            }
            Kind::Loop(inner) => self.loop_cost(expr, inner),
        }
    }

    /// The cost of all the parts of a literal, and the size of any one.
    fn parts(&mut self, parts: impl Iterator<Item = &'e Expr>) -> (u64, Size) {
        let mut cost = 0;
        let mut sizes = Vec::new();
        for part in parts {
            cost = self.cost(part).saturating_add(cost);
            sizes.push(self.size(part).unwrap_or(Size::UNKNOWN));
        }
        (cost, sizes.into_iter().reduce(Size::union).unwrap_or(Size::exactly(0)))
    }

    fn call_cost(&mut self, expr: &'e Expr, call: &'e Call) -> u64 {
        if let ("dyn", [inner]) = (call.function.as_str(), call.arguments.as_slice()) {
            let cost = self.cost(inner);
            self.copy_sizes(inner, expr);
            return cost.saturating_add(1);
        }
        // The receiver comes last, which matters where paths share their steps.
        let (receiver, others) = call.arguments.split_at(usize::from(call.is_method));
        let mut arguments: Vec<_> = others.iter().chain(receiver).map(|argument| self.argument(argument)).collect();
        arguments.rotate_right(receiver.len());

        if let (Some(Run::Conditional), [condition, if_true, if_false]) =
            (call.overloads.first().map(|overload| overload.run), arguments.as_slice())
        {
            self.facts[expr.id].size = Some(if_true.size().union(if_false.size()));
            self.facts[expr.id].contents = Contents::union(self.contents(if_true.expr), self.contents(if_false.expr));
            return condition.cost.saturating_add(if_true.cost.max(if_false.cost));
        }

        let mut own_cost = 0;
        let mut size: Option<Size> = None;
        for overload in &call.overloads {
            let (cost, result) = overload.price.estimate(&arguments, &overload.parameters);
            own_cost = own_cost.max(cost);
            size = size.into_iter().chain(result).reduce(Size::union);
            match (overload.price, call.arguments.as_slice()) {
                (Price::ConcatenateLists, [left, right]) => {
                    self.facts[expr.id].contents = Contents::union(self.contents(left), self.contents(right));
                }
                (Price::ListIndex | Price::MapIndex, [holder, _]) => {
                    size = self.contents(holder).map(|contents| contents.value);
                    let step = if overload.price == Price::ListIndex { "@items" } else { "@values" };
                    self.facts[expr.id].path = self.facts[holder.id].path.then(step);
                }
                _ => {}
            }
            size = size.or_else(|| self.size(expr));
        }
        self.facts[expr.id].size = size;
        sum(arguments.iter().map(|argument| argument.cost)).saturating_add(own_cost)
    }

    fn argument(&mut self, expr: &'e Expr) -> Argument<'e> {
        let cost = self.cost(expr);
        let known_size = self.size(expr);
        let mut path = self.facts[expr.id].path.to_vec();
        let mut item_size = None;
        if !path.is_empty() {
            path.push("@items");
            item_size = (self.size_at)(&path).map(Size::up_to);
        }
        Argument { expr, of: &self.types[expr.id], cost, known_size, item_size: item_size.unwrap_or(Size::UNKNOWN) }
    }

    fn loop_cost(&mut self, expr: &'e Expr, inner: &'e Loop) -> u64 {
        let setup = sum([self.cost(&inner.range), self.cost(&inner.start)]);
        let outer = self.locals.len();
        let path = self.facts[inner.start.id].path.clone();
        let start = Facts { path, size: self.size(&inner.start), contents: self.contents(&inner.start) };
        self.locals.push((&inner.accumulator, start));

        // A loop whose condition is `false` only gives a name to a value.
        if matches!(inner.condition.as_constant(), Some(Val::Bool(false))) {
            let result = self.cost(&inner.result);
            self.locals.truncate(outer);
            self.copy_sizes(&inner.result, expr);
            return setup.saturating_add(result);
        }

        self.declare_variables(inner);
        let each_step = sum([self.cost(&inner.condition), self.cost(&inner.step)]);
        self.locals.truncate(outer + 1);
        let result = self.cost(&inner.result);
        self.locals.truncate(outer);

        let steps = self.size(&inner.range).unwrap_or(Size::UNKNOWN);
        if inner.start.as_constant().is_some() {
            self.facts[expr.id].size = Some(Size::exactly(1));
        } else {
            self.facts[expr.id].size = Some(steps);
            self.facts[expr.id].contents = self.contents(&inner.step);
        }
        sum([setup, result, steps.max.saturating_mul(each_step)])
    }

    fn declare_variables(&mut self, inner: &'e Loop) {
        let contents = self.contents(&inner.range);
        let is_list = contents.map_or(self.types[inner.range.id].is(Family::List), |contents| contents.is_list);
        let key = (if is_list { "@indices" } else { "@keys" }, contents.map(|contents| contents.key));
        let value = (if is_list { "@items" } else { "@values" }, contents.map(|contents| contents.value));
        let declared = match &inner.second_variable {
            Some(second) => vec![(&inner.variable, key), (second, value)],
            None if is_list => vec![(&inner.variable, value)],
            None => vec![(&inner.variable, key)],
        };
        for (name, (step, size)) in declared {
            let path = self.facts[inner.range.id].path.then(step);
            self.locals.push((name, Facts { path, size, contents: None }));
        }
    }

    /// The loop's variable that a node names, if it names one.
    fn local(&self, expr: &Expr) -> Option<&Facts<'e>> {
        self.locals.iter().rev().find(|(name, _)| expr.is_name(name)).map(|(_, facts)| facts)
    }

    fn size(&mut self, expr: &Expr) -> Option<Size> {
        let written = match &expr.kind {
            Kind::Constant(value) => Some(value.size().unwrap_or(1)),
            Kind::List(elements) => Some(elements.len()),
            Kind::Map(entries) => Some(entries.len()),
            _ => None,
        };
        if let Some(size) = self.facts[expr.id].size.or(written.map(|size| Size::exactly(size as u64))) {
            return Some(size);
        }
        let path = self.facts[expr.id].path.to_vec();
        if !path.is_empty()
            && let Some(max) = (self.size_at)(&path)
        {
            self.facts[expr.id].size = Some(Size::up_to(max));
            return Some(Size::up_to(max));
        }
        if is_scalar(&self.types[expr.id]) { Some(Size::exactly(1)) } else { self.local(expr)?.size }
    }

    fn contents(&self, expr: &Expr) -> Option<Contents> {
        self.facts[expr.id].contents.or_else(|| self.local(expr)?.contents)
    }

    fn copy_sizes(&mut self, from: &Expr, to: &Expr) {
        self.facts[to.id].size = self.size(from);
        self.facts[to.id].contents = self.contents(from);
    }
}

fn is_scalar(of: &Type) -> bool {
    match of.inside_optional() {
        Some(inner) => is_scalar(inner),
        None => {
            matches!(
                of.unwrapped(),
                Type::Bool | Type::Int | Type::Uint | Type::Double | Type::Duration | Type::Timestamp
            )
        }
    }
}
