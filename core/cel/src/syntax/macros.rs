//! Macros: calls that the parser rewrites, because they bind a variable or do not evaluate their argument.
//!
//! Most become a [`Loop`] over an accumulator. `list.all(x, x > 0)` starts with `true`, goes on while the accumulator is
//! not `false`, and has the step `accumulator && x > 0`. The loops have exactly the shapes that they have in Kubernetes,
//! because their types, their error messages and their cost all follow from those shapes.

use super::{Element, Expr, Kind, Loop, Selection};
use crate::value::Val;

/// The name of a loop's accumulator. No expression can spell it.
pub const ACCUMULATOR: &str = "@result";
/// An earlier name of the accumulator, which a loop's variable still may not have.
const FORBIDDEN_VARIABLE: &str = "__result__";
/// `optMap` copies its receiver, so a chain of them doubles the tree each time. This many copied nodes are enough for
/// ten in a row.
const MAX_COPIED_NODES: usize = 50_000;

/// The macros that only some expressions have.
#[derive(Clone, Copy, Default)]
pub struct OptionalMacros {
    pub sort_by: bool,
    pub bind: bool,
}

pub struct Macros {
    optional: OptionalMacros,
    copied_nodes: usize,
}

/// A failure has the place to which its message points.
type Expanded<T = Expr> = Result<T, (usize, String)>;

/// What a loop does with each element.
#[derive(Clone, Copy, PartialEq)]
enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    /// Appends a value to a list.
    List,
    /// Adds a value to a map, under the element's key.
    Map,
    /// Adds all entries of a map to a map.
    MapEntries,
}

impl Macros {
    pub fn new(optional: OptionalMacros) -> Self {
        Self { optional, copied_nodes: 0 }
    }

    /// The expansion of a macro, or else a plain call. A method's receiver is the first of the arguments.
    pub fn expand(&mut self, at: usize, function: &str, is_method: bool, arguments: Vec<Expr>) -> Expanded {
        if !is_method {
            return match (function, arguments.as_slice()) {
                ("has", [argument]) => presence_test(at, argument.clone()),
                _ => Ok(Expr::call(at, function, arguments)),
            };
        }
        match (function, arguments.len() - 1) {
            ("all", count @ (2 | 3)) => fold(at, Fold::All, count - 1, arguments),
            ("exists", count @ (2 | 3)) => fold(at, Fold::Exists, count - 1, arguments),
            ("exists_one" | "existsOne", count @ (2 | 3)) => fold(at, Fold::ExistsOne, count - 1, arguments),
            ("filter", 2) => fold(at, Fold::Filter, 1, arguments),
            ("map", 2 | 3) => fold(at, Fold::List, 1, arguments),
            ("transformList", 3 | 4) => fold(at, Fold::List, 2, arguments),
            ("transformMap", 3 | 4) => fold(at, Fold::Map, 2, arguments),
            ("transformMapEntry", 3 | 4) => fold(at, Fold::MapEntries, 2, arguments),
            ("optMap" | "optFlatMap", 2) => self.map_optional(at, function, exactly(at, arguments)?),
            ("sortBy", 2) if self.optional.sort_by => sort_by(at, exactly(at, arguments)?),
            ("bind", 3) if self.optional.bind && arguments[0].is_name("cel") => {
                let [_, variable, value, body] = exactly(at, arguments)?;
                Ok(bind(at, name_of(&variable, "cel.bind() variable names must be simple identifiers")?, value, body))
            }
            _ => Ok(Expr::method(at, function, arguments)),
        }
    }

    /// `a.optMap(x, body)` is `a.hasValue() ? optional.of(body with x as a.value()) : optional.none()`.
    fn map_optional(&mut self, at: usize, function: &str, [receiver, variable, body]: [Expr; 3]) -> Expanded {
        let variable = name_of(&variable, &format!("{function}() variable name must be a simple identifier"))?;
        self.copied_nodes += receiver.descendants().count();
        if self.copied_nodes > MAX_COPIED_NODES {
            return Err((at, format!("too many calls of {function}() in a row")));
        }
        let has_value = Expr::method(at, "hasValue", vec![receiver.clone()]);
        let mut mapped = bind(at, variable, Expr::method(at, "value", vec![receiver]), body);
        if function == "optMap" {
            mapped = Expr::call(at, "optional.of", vec![mapped]);
        }
        Ok(Expr::call(at, "_?_:_", vec![has_value, mapped, Expr::call(at, "optional.none", Vec::new())]))
    }
}

fn exactly<const N: usize>(at: usize, arguments: Vec<Expr>) -> Expanded<[Expr; N]> {
    arguments.try_into().map_err(|_| (at, "wrong number of arguments".to_owned()))
}

fn name_of(expr: &Expr, complaint: &str) -> Expanded<String> {
    match &expr.kind {
        Kind::Name(name) => Ok(name.clone()),
        _ => Err((expr.at, complaint.to_owned())),
    }
}

fn presence_test(at: usize, mut argument: Expr) -> Expanded {
    let Kind::Select { selection: selection @ (Selection::Required | Selection::Presence), .. } = &mut argument.kind
    else {
        return Err((argument.at, "invalid argument to has() macro".to_owned()));
    };
    *selection = Selection::Presence;
    argument.at = at;
    Ok(argument)
}

/// The arguments are the range, then `variable_count` names, then perhaps a filter, and last the body.
fn fold(at: usize, fold: Fold, variable_count: usize, mut arguments: Vec<Expr>) -> Expanded {
    let (variable, second_variable) = variables(fold, &arguments[1..=variable_count])?;
    let filter = (arguments.len() > variable_count + 2).then(|| arguments.remove(variable_count + 1));
    let element = arguments[1].clone();
    arguments.drain(1..=variable_count);
    let [range, body] = exactly(at, arguments)?;

    let accumulator = || Expr::name(at, ACCUMULATOR);
    let constant = |value| Expr::constant(at, value);
    let call = |function: &str, arguments: Vec<Expr>| Expr::call(at, function, arguments);
    let only_if = |test: Expr, step: Expr| call("_?_:_", vec![test, step, accumulator()]);
    let append = |value: Expr| {
        let list = Expr::new(at, Kind::List(vec![Element { value, is_optional: false }]));
        call("_+_", vec![accumulator(), list])
    };
    let start = match fold {
        Fold::All | Fold::Exists => constant(Val::Bool(fold == Fold::All)),
        Fold::ExistsOne => constant(Val::Int(0)),
        Fold::Filter | Fold::List => Expr::new(at, Kind::List(Vec::new())),
        Fold::Map | Fold::MapEntries => Expr::new(at, Kind::Map(Vec::new())),
    };
    let condition = match fold {
        Fold::All => call("@not_strictly_false", vec![accumulator()]),
        Fold::Exists => call("@not_strictly_false", vec![call("!_", vec![accumulator()])]),
        _ => constant(Val::Bool(true)),
    };
    let mut step = match fold {
        Fold::All => call("_&&_", vec![accumulator(), body]),
        Fold::Exists => call("_||_", vec![accumulator(), body]),
        Fold::ExistsOne => only_if(body, call("_+_", vec![accumulator(), constant(Val::Int(1))])),
        Fold::Filter => only_if(body, append(element)),
        Fold::List => append(body),
        Fold::Map => call("cel.@mapInsert", vec![accumulator(), Expr::name(at, &variable), body]),
        Fold::MapEntries => call("cel.@mapInsert", vec![accumulator(), body]),
    };
    if let Some(filter) = filter {
        step = only_if(filter, step);
    }
    let result = match fold {
        Fold::ExistsOne => call("_==_", vec![accumulator(), constant(Val::Int(1))]),
        _ => accumulator(),
    };
    let accumulator = ACCUMULATOR.to_owned();
    let expanded = Loop { range, variable, second_variable, accumulator, start, condition, step, result };
    Ok(Expr::new(at, Kind::Loop(Box::new(expanded))))
}

/// The names of a loop's one or two variables.
fn variables(fold: Fold, written: &[Expr]) -> Expanded<(String, Option<String>)> {
    let complaint = match (fold, written.len()) {
        (Fold::Filter | Fold::List, 1) => "argument is not an identifier",
        _ => "argument must be a simple name",
    };
    let first = name_of(&written[0], complaint)?;
    let second = written.get(1).map(|second| name_of(second, complaint)).transpose()?;
    if second.as_ref() == Some(&first) {
        return Err((written[1].at, format!("duplicate variable name: {first}")));
    }
    match written.iter().find(|variable| variable.is_name(FORBIDDEN_VARIABLE)) {
        Some(variable) => Err((variable.at, "iteration variable overwrites accumulator variable".to_owned())),
        None => Ok((first, second)),
    }
}

/// Gives a name to a value, as the accumulator of a loop that never takes a step.
fn bind(at: usize, name: String, value: Expr, body: Expr) -> Expr {
    let expanded = Loop {
        range: Expr::new(at, Kind::List(Vec::new())),
        variable: "#unused".to_owned(),
        second_variable: None,
        start: value,
        condition: Expr::constant(at, Val::Bool(false)),
        step: Expr::name(at, &name),
        accumulator: name,
        result: body,
    };
    Expr::new(at, Kind::Loop(Box::new(expanded)))
}

/// `a.sortBy(x, key)` sorts `a` by the list `a.map(x, key)`.
fn sort_by(at: usize, [receiver, variable, key]: [Expr; 3]) -> Expanded {
    const INPUT: &str = "@__sortBy_input__";
    if matches!(receiver.kind, Kind::Constant(_) | Kind::Map(_) | Kind::Message { .. }) {
        let why = "sortBy can only be applied to a list, identifier, comprehension, call or select expression";
        return Err((receiver.at, why.to_owned()));
    }
    let keys = fold(at, Fold::List, 1, vec![Expr::name(at, INPUT), variable, key])?;
    let sorted = Expr::method(at, "@sortByAssociatedKeys", vec![Expr::name(at, INPUT), keys]);
    Ok(bind(at, INPUT.to_owned(), receiver, sorted))
}
