//! The faults in an expression that its schema shows before it runs.

use super::{
    Rejection,
    syntax::{Access, Expr, Literal, Loop, LoopKind, Node, unescape},
};
use crate::Schema;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Truth,
    Text,
}

#[derive(Clone, Copy)]
enum Type<'a> {
    Unknown,
    Scalar(&'static str),
    /// A list, a map or an object.
    Stored(&'a Schema),
}

const BOOL: Type = Type::Scalar("bool");

pub fn check(root: &Expr, schema: &Schema, is_old_optional: bool, wanted: Wanted) -> Result<(), Rejection> {
    let own = Type::of(schema);
    let found = Checker { variables: vec![own, if is_old_optional { Type::Unknown } else { own }] }.infer(root)?;
    let why = match (wanted, found) {
        (_, Type::Unknown) | (Wanted::Truth, Type::Scalar("bool")) | (Wanted::Text, Type::Scalar("string")) => {
            return Ok(());
        }
        (Wanted::Truth, _) => "cel expression must evaluate to a bool",
        (Wanted::Text, _) => "messageExpression must evaluate to a string",
    };
    Err(Rejection { at: None, why: why.into() })
}

impl<'a> Type<'a> {
    fn of(schema: &'a Schema) -> Self {
        match (schema.kind.as_str(), schema.format.as_str()) {
            _ if schema.is_int_or_string => Self::Unknown,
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
        let Self::Stored(schema) = self else { return Self::Unknown };
        schema.item().or(schema.entry()).map_or(Self::Unknown, Self::of)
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
        let (over, outer) = (self.infer(&each.over)?, self.variables.len());
        let is_list = matches!(over, Type::Stored(schema) if schema.kind == "array");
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
        Type::Unknown => Ok(Type::Unknown),
        Type::Scalar(name) => Err(format!("type '{name}' does not support field selection")),
        Type::Stored(schema) => {
            let found = schema.visible_field(field).or_else(|| schema.visible_field(&unescape(field)));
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
