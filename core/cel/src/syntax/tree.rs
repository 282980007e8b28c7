//! The tree of an expression.
//!
//! One tree serves every stage. The parser builds it, the checker fills in each node's `id` and each call's overloads,
//! and the planner replaces what is constant by its value.

use std::sync::Arc;

use crate::{library::Overload, pattern::Regex, value::Val};

/// The greatest [`Expr::height`]. Every stage recurses over the tree, its types or its values, and this bounds them all.
/// Kubernetes' own limit of 250 nested operations comes to about 1,000 once macros are expanded.
pub const MAX_HEIGHT: usize = 1500;

#[derive(Clone)]
pub struct Expr {
    pub kind: Kind,
    /// The byte offset in the source to which a message about this node points.
    pub at: usize,
    /// The node's place in the checker's list of types.
    pub id: usize,
    /// How many operations are nested here as the source has them, before macros are expanded.
    pub nesting: usize,
    /// How deep the tree is, and also the most levels that it can wrap around a value.
    pub height: usize,
}

#[derive(Clone)]
pub enum Kind {
    Constant(Val<'static>),
    Name(String),
    Select {
        operand: Box<Expr>,
        field: String,
        selection: Selection,
    },
    /// A function or an operator.
    Call(Call),
    List(Vec<Element>),
    Map(Vec<Entry>),
    /// A protobuf message, such as `google.protobuf.Duration{seconds: 1}`.
    Message {
        name: String,
        fields: Vec<FieldValue>,
    },
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// `a.b`
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

#[derive(Clone)]
pub struct Call {
    /// Operators have the names that messages give them, such as `_+_`.
    pub function: String,
    /// Whether it is written `a.f(b)`. The receiver is then the first of the arguments.
    pub is_method: bool,
    pub arguments: Vec<Expr>,
    /// The overloads that fit the arguments' types. There can be several where a type is only known at run time.
    pub overloads: Vec<&'static Overload>,
    pub prepared: Prepared,
}

/// What the planner found out about a call's constant argument.
#[derive(Clone)]
pub enum Prepared {
    Nothing,
    Pattern(Arc<Regex>),
    /// The list after `in` holds only plain constants. Kubernetes charges nothing for a look into such a list.
    ConstantSet,
}

/// An item of a list, or the value of an entry or a field. One that is marked `?` is an optional, and is left out if
/// that is empty.
#[derive(Clone)]
pub struct Element {
    pub value: Expr,
    pub is_optional: bool,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Expr,
    pub element: Element,
}

#[derive(Clone)]
pub struct FieldValue {
    pub at: usize,
    pub name: String,
    pub element: Element,
}

/// What a macro stands for. The accumulator starts as `start`, and becomes `step` for each element of `range` while
/// `condition` holds. The loop's value is then `result`.
#[derive(Clone)]
pub struct Loop {
    pub range: Expr,
    /// Alone it takes a list's items or a map's keys. With `second_variable` it takes the indexes or the keys.
    pub variable: String,
    pub second_variable: Option<String>,
    pub accumulator: String,
    pub start: Expr,
    pub condition: Expr,
    pub step: Expr,
    pub result: Expr,
}

impl Expr {
    pub fn new(at: usize, kind: Kind) -> Self {
        let mut expr = Self { kind, at, id: 0, nesting: 0, height: 0 };
        let nesting = expr.children().iter().map(|child| child.nesting).max();
        let height = match &expr.kind {
            // The step works on what the range gave, so their heights add up.
            Kind::Loop(inner) => {
                Some(inner.range.height + inner.start.height + inner.step.height + inner.result.height)
            }
            _ => expr.children().iter().map(|child| child.height).max(),
        };
        expr.nesting = nesting.unwrap_or(0);
        expr.height = height.map_or(0, |height| height + 1);
        expr
    }

    pub fn constant(at: usize, value: Val<'static>) -> Self {
        Self::new(at, Kind::Constant(value))
    }

    pub fn name(at: usize, name: &str) -> Self {
        Self::new(at, Kind::Name(name.to_owned()))
    }

    pub fn call(at: usize, function: &str, arguments: Vec<Self>) -> Self {
        Self::new(at, Kind::Call(Call::new(function, false, arguments)))
    }

    /// The receiver is the first of the arguments.
    pub fn method(at: usize, function: &str, arguments: Vec<Self>) -> Self {
        Self::new(at, Kind::Call(Call::new(function, true, arguments)))
    }

    pub fn as_constant(&self) -> Option<&Val<'static>> {
        if let Kind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// The text of `a.b.c`, which may turn out to be one name and not a selection of fields.
    pub fn dotted_name(&self) -> Option<String> {
        match &self.kind {
            Kind::Name(name) => Some(name.clone()),
            Kind::Select { operand, field, selection: Selection::Required } => {
                Some(operand.dotted_name()? + "." + field)
            }
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Constant(_) | Kind::Name(_) => Vec::new(),
            Kind::Select { operand, .. } => vec![operand],
            Kind::Call(call) => call.arguments.iter().collect(),
            Kind::List(elements) => elements.iter().map(|element| &element.value).collect(),
            Kind::Map(entries) => entries.iter().flat_map(|entry| [&entry.key, &entry.element.value]).collect(),
            Kind::Message { fields, .. } => fields.iter().map(|field| &field.element.value).collect(),
            Kind::Loop(inner) => vec![&inner.range, &inner.start, &inner.condition, &inner.step, &inner.result],
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Constant(_) | Kind::Name(_) => Vec::new(),
            Kind::Select { operand, .. } => vec![operand],
            Kind::Call(call) => call.arguments.iter_mut().collect(),
            Kind::List(elements) => elements.iter_mut().map(|element| &mut element.value).collect(),
            Kind::Map(entries) => {
                entries.iter_mut().flat_map(|entry| [&mut entry.key, &mut entry.element.value]).collect()
            }
            Kind::Message { fields, .. } => fields.iter_mut().map(|field| &mut field.element.value).collect(),
            Kind::Loop(inner) => {
                vec![&mut inner.range, &mut inner.start, &mut inner.condition, &mut inner.step, &mut inner.result]
            }
        }
    }

    /// This node and all below it, each before its children.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    pub fn is_name(&self, wanted: &str) -> bool {
        matches!(&self.kind, Kind::Name(name) if name == wanted)
    }
}

impl Call {
    fn new(function: &str, is_method: bool, arguments: Vec<Expr>) -> Self {
        Self { function: function.to_owned(), is_method, arguments, overloads: Vec::new(), prepared: Prepared::Nothing }
    }
}
