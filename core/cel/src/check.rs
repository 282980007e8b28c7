//! Type checking: the faults in an expression that show before it runs.
//!
//! It infers less than Kubernetes does. Where it cannot tell a type it passes the expression, so it never refuses one
//! that Kubernetes takes.

use super::{
    Rejection,
    syntax::{Access, Expr, Literal, Loop, LoopKind, Node, unescape},
};
use crate::Shape;

/// The type of result that an expression must have.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Truth,
    Text,
}

#[derive(Clone, Copy)]
enum Type<'a> {
    /// Muster cannot tell.
    Unknown,
    /// Kubernetes declares that only the value will tell.
    Dynamic,
    Scalar(&'static str),
    /// A list, a map or an object.
    Stored(&'a dyn Shape),
}

const BOOL: Type = Type::Scalar("bool");

/// Checks an expression whose variables have these shapes. Gives its type's name, or `None` if that cannot be told.
pub fn type_name(root: &Expr, variables: &[&dyn Shape]) -> Result<Option<String>, Rejection> {
    let variables = variables.iter().map(|shape| Type::of(*shape)).collect();
    Ok(Checker { variables }.infer(root)?.name())
}

impl<'a> Type<'a> {
    fn name(self) -> Option<String> {
        let element = || self.element().name().unwrap_or_else(|| "dyn".into());
        Some(match self {
            Self::Unknown => return None,
            Self::Dynamic => "dyn".into(),
            Self::Scalar(name) => name.into(),
            Self::Stored(schema) if schema.kind() == "array" => format!("list({})", element()),
            Self::Stored(schema) if schema.values().is_some() => format!("map(string, {})", element()),
            Self::Stored(_) => "object".into(),
        })
    }

    fn of(schema: &'a dyn Shape) -> Self {
        match (schema.kind(), schema.format()) {
            ("dyn", _) => Self::Dynamic,
            ("string", "duration" | "date" | "date-time" | "byte") => Self::Unknown,
            ("string", _) => Self::Scalar("string"),
            ("integer", _) => Self::Scalar("int"),
            ("number", _) => Self::Scalar("double"),
            ("boolean", _) => BOOL,
            ("array" | "object", _) => Self::Stored(schema),
            _ => Self::Unknown,
        }
    }

    /// The type of a list's items or of a map's values.
    fn element(self) -> Self {
        match self {
            Self::Stored(schema) => schema.items().or(schema.values()).map_or(Self::Unknown, Self::of),
            Self::Dynamic => Self::Dynamic,
            Self::Unknown | Self::Scalar(_) => Self::Unknown,
        }
    }
}

struct Checker<'a> {
    variables: Vec<Type<'a>>,
}

impl<'a> Checker<'a> {
    fn infer(&mut self, expr: &Expr) -> Result<Type<'a>, Rejection> {
        if let Node::Loop(each) = &expr.node {
            return self.infer_loop(each);
        }
        let parts = expr.node.children().into_iter().map(|child| self.infer(child)).collect::<Result<Vec<_>, _>>()?;
        Ok(match (&expr.node, parts.as_slice()) {
            (Node::Literal(Literal::Bool(_)) | Node::Logic { .. }, _) => BOOL,
            (Node::Literal(Literal::Int(_)), _) => Type::Scalar("int"),
            (Node::Literal(Literal::Double(_)), _) => Type::Scalar("double"),
            (Node::Literal(Literal::Text(_)), _) => Type::Scalar("string"),
            (Node::Variable(place), _) => self.variables.get(*place).copied().unwrap_or(Type::Unknown),
            (Node::Select { field, mode, .. }, [of]) => {
                match (select(*of, field).map_err(|why| Rejection::at(expr.at, why))?, mode) {
                    (found, Access::Plain) => found,
                    (_, Access::Optional) => Type::Unknown,
                    (_, Access::Test) => BOOL,
                }
            }
            (Node::Index { mode: Access::Plain, .. }, [of, _]) => of.element(),
            (Node::Call { function, .. }, _) => call(function, &parts).map_err(|why| Rejection::at(expr.at, why))?,
            _ => Type::Unknown,
        })
    }

    fn infer_loop(&mut self, each: &Loop) -> Result<Type<'a>, Rejection> {
        let over = self.infer(&each.over)?;
        let outer = self.variables.len();
        let is_list = matches!(over, Type::Stored(schema) if schema.kind() == "array");
        self.variables.extend(each.binds_pair.then_some(Type::Unknown));
        self.variables.push(if is_list || each.binds_pair { over.element() } else { Type::Unknown });
        each.filter.iter().chain([&each.body]).try_for_each(|part| self.infer(part).map(drop))?;
        self.variables.truncate(outer);
        Ok(match each.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => BOOL,
            LoopKind::Filter if is_list => over,
            _ => Type::Unknown,
        })
    }
}

fn select<'a>(of: Type<'a>, field: &str) -> Result<Type<'a>, String> {
    match of {
        Type::Unknown | Type::Dynamic => Ok(of),
        Type::Scalar(name) => Err(format!("type '{name}' does not support field selection")),
        Type::Stored(schema) => {
            let found = schema.field(field).or_else(|| schema.field(&unescape(field)));
            found.map(Type::of).ok_or_else(|| format!("undefined field '{field}'"))
        }
    }
}

fn call<'a>(function: &str, arguments: &[Type<'a>]) -> Result<Type<'a>, String> {
    let is_ordering = matches!(function, "<" | "<=" | ">" | ">=");
    let is_arithmetic = matches!(function, "+" | "-" | "*" | "/" | "%");
    if let [Type::Scalar(left), Type::Scalar(right)] = arguments
        && (is_ordering || is_arithmetic || matches!(function, "==" | "!="))
    {
        let are_numbers = [left, right].iter().all(|name| matches!(**name, "int" | "double"));
        if left != right && !(is_ordering && are_numbers) {
            return Err(format!("found no matching overload for '_{function}_' applied to '({left}, {right})'"));
        }
        return Ok(if is_arithmetic { Type::Scalar(left) } else { BOOL });
    }
    Ok(match function {
        _ if is_ordering => BOOL,
        "==" | "!=" | "in" | "!" | "matches" | "contains" | "startsWith" | "endsWith" => BOOL,
        "size" | "int" => Type::Scalar("int"),
        "string" => Type::Scalar("string"),
        _ => Type::Unknown,
    })
}
