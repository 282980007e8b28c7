//! Works out the constant parts of a checked expression once, so that no run has to.
//!
//! Kubernetes does the same, and users can tell: a constant costs nothing at run time, and `int('x')` or a wrong pattern
//! is refused when the expression is written. So this folds just what Kubernetes folds.

use crate::{
    Mode, eval,
    library::{self, Price, Run},
    pattern::Regex,
    syntax::{Call, Expr, Kind, Prepared},
    types::{Family, Type},
    value::Val,
};

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

pub fn plan(expr: &mut Expr, types: &[Type], mode: Mode) -> Result<(), String> {
    for child in expr.children_mut() {
        plan(child, types, mode)?;
    }
    match plan_node(expr, &types[expr.id]) {
        Ok(Some(value)) => expr.kind = Kind::Constant(value),
        Err(why) if mode != Mode::Running => return Err(why),
        _ => {}
    }
    Ok(())
}

/// Gives the node's value if it is constant.
fn plan_node(expr: &mut Expr, of: &Type) -> Result<Option<Val<'static>>, String> {
    let has_constant_parts = expr.children().iter().all(|child| child.as_constant().is_some());
    match &mut expr.kind {
        // Kubernetes takes any name whose value is a type for the name of that type, even a loop's variable.
        Kind::Name(name) if of.is(Family::Type) => match library::runtime_type_named(name) {
            Some(known) => Ok(Some(Val::Type(known))),
            None => Err(format!("reference to undefined type: {name}")),
        },
        Kind::List(_) | Kind::Map(_) if has_constant_parts => eval::constant(expr).map(Some),
        Kind::Call(call) if has_constant_parts && CONVERSIONS.contains(&call.function.as_str()) => {
            eval::constant(expr).map(Some)
        }
        Kind::Call(call) => plan_call(call),
        _ => Ok(None),
    }
}

/// Looks at a constant second argument: a pattern, an index, or the list after `in`.
fn plan_call(call: &mut Call) -> Result<Option<Val<'static>>, String> {
    let Some(constant) = call.arguments.get(1).and_then(Expr::as_constant) else { return Ok(None) };
    match (call.overloads.as_slice(), constant) {
        (_, Val::Text(pattern)) if ["matches", "find", "findAll"].contains(&call.function.as_str()) => {
            call.prepared = Prepared::Pattern(Regex::shared(pattern)?);
        }
        ([only], Val::List(list)) if only.price == Price::InList => {
            if list.len() == 0 {
                return Ok(Some(Val::Bool(false)));
            }
            if list.iter().all(|item| item.is_ok_and(|item| item.is_plain_key())) {
                call.prepared = Prepared::ConstantSet;
            }
        }
        ([first, ..], index) if matches!(first.run, Run::Index | Run::OptionalIndex) => {
            eval::check_index(index).map_err(|fault| fault.to_string())?;
        }
        _ => {}
    }
    Ok(None)
}
