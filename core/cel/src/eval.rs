//! Runs a parsed expression by walking its tree. Every node that is visited is charged to the budget.

use super::{
    Fault, Patterns,
    library::{self, Library},
    operators::Meter,
    syntax::{Access, Expr, Literal, Loop, LoopKind, Node},
    value::{Map, Text, Val},
};

type Outcome<'a> = Result<Val<'a>, Fault>;

/// Takes the cost out of `budget`. `variables` are in the order in which the parser was given their names.
pub fn run<'a>(root: &'a Expr, variables: Vec<Val<'a>>, budget: &mut u64, patterns: &mut Patterns) -> Outcome<'a> {
    Machine { variables, meter: Meter(budget), library: Library { patterns } }.eval(root)
}

struct Machine<'a, 'b> {
    variables: Vec<Val<'a>>,
    meter: Meter<'b>,
    library: Library<'b>,
}

impl<'a> Machine<'a, '_> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome<'a> {
        self.meter.charge(1)?;
        match &expr.node {
            Node::Literal(literal) => Ok(constant(literal)),
            Node::Variable(place) => match self.variables.get(*place) {
                Some(Val::Failed(why)) => Err(Fault::new(&**why)),
                found => found.cloned().ok_or_else(Fault::no_overload),
            },
            Node::List(items) => self.list(items),
            Node::Map(parts) => self.map(parts),
            Node::IfPresent(inner) => self.eval(inner),
            Node::Select { of, field, mode } => {
                self.eval(of).and_then(|of| self.access(&of, &Val::Text(Text::Stored(field)), *mode))
            }
            Node::Index { of, key, mode } => {
                let of = self.eval(of)?;
                let key = self.eval(key)?;
                self.access(&of, &key, *mode)
            }
            Node::Call { function, arguments } => self.call(function, arguments),
            Node::Logic { deciding, operands } => self.decide(*deciding, operands.iter(), Self::eval),
            Node::Choice(parts) => {
                let holds = self.eval(&parts[0])?.truth()?;
                self.eval(&parts[if holds { 1 } else { 2 }])
            }
            Node::Loop(each) => self.run_loop(each),
        }
    }

    /// An element of a literal, unless it is an optional one and empty.
    fn element(&mut self, expr: &'a Expr) -> Result<Option<Val<'a>>, Fault> {
        match (&expr.node, self.eval(expr)?) {
            (Node::IfPresent(_), Val::Optional(inner)) => Ok(inner.as_deref().cloned()),
            (_, value) => Ok(Some(value)),
        }
    }

    fn list(&mut self, items: &'a [Expr]) -> Outcome<'a> {
        Ok(Val::list(items.iter().filter_map(|item| self.element(item).transpose()).collect::<Result<Vec<_>, _>>()?))
    }

    fn map(&mut self, parts: &'a [Expr]) -> Outcome<'a> {
        let mut entries = Vec::new();
        for [key, value] in parts.as_chunks().0 {
            let key = self.eval(key)?;
            entries.extend(self.element(value)?.map(|value| (key, value)));
        }
        Ok(Val::Map(Map::Made(entries.into())))
    }

    fn access(&mut self, of: &Val<'a>, key: &Val<'a>, mode: Access) -> Outcome<'a> {
        let found = match (of, key) {
            // Once a chain is optional, it stays so.
            (Val::Optional(inner), _) => {
                let mode = if mode == Access::Test { mode } else { Access::Optional };
                return match inner {
                    Some(inner) => self.access(inner, key, mode),
                    None => Ok(if mode == Access::Test { Val::Bool(false) } else { Val::Optional(None) }),
                };
            }
            (Val::Authorization(authorizer), Val::Text(field)) if &**field == "requestResource" => {
                authorizer.request_resource().map(Val::Authorization)
            }
            (Val::Map(map), _) => self.meter.look_up(map, key)?,
            (Val::List(list), Val::Int(index)) => usize::try_from(*index).ok().and_then(|index| list.get(index)),
            (Val::List(list), Val::Uint(index)) => usize::try_from(*index).ok().and_then(|index| list.get(index)),
            (Val::List(_), _) => return Err(Fault::no_overload()),
            // Null and scalars have no fields, so on a create `has(oldObject.spec)` is false and no error.
            _ => None,
        };
        match (mode, found, of) {
            (_, Some(Val::Failed(why)), _) => Err(Fault::new(&*why)),
            (Access::Test, found, _) => Ok(Val::Bool(found.is_some())),
            (Access::Optional, found, _) => Ok(Val::optional(found)),
            (Access::Plain, Some(found), _) => Ok(found),
            (Access::Plain, None, Val::List(_)) => Err(Fault::new(format!("index out of bounds: {key}"))),
            (Access::Plain, None, _) => Err(Fault::new(format!("no such key: {key}"))),
        }
    }

    fn call(&mut self, function: &str, arguments: &'a [Expr]) -> Outcome<'a> {
        if let ("or" | "orValue", [first, otherwise]) = (function, arguments) {
            return match self.eval(first)? {
                Val::Optional(None) => self.eval(otherwise),
                Val::Optional(Some(value)) if function == "orValue" => Ok((*value).clone()),
                present @ Val::Optional(_) => Ok(present),
                _ => Err(Fault::no_overload()),
            };
        }
        let arguments = arguments.iter().map(|argument| self.eval(argument)).collect::<Result<Vec<_>, _>>()?;
        match self.meter.operate(function, &arguments)? {
            Some(result) => Ok(result),
            None => self.library.call(function, &arguments, &mut self.meter),
        }
    }

    /// Gives `deciding` if any part does, and otherwise the first error or the opposite.
    fn decide<T>(
        &mut self,
        deciding: bool,
        parts: impl Iterator<Item = T>,
        eval: impl Fn(&mut Self, T) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let mut error = None;
        for part in parts {
            match eval(self, part).and_then(|value| value.truth()) {
                Ok(truth) if truth == deciding => return Ok(Val::Bool(deciding)),
                Ok(_) => {}
                Err(Fault::TooCostly) => return Err(Fault::TooCostly),
                Err(fault) => drop(error.get_or_insert(fault)),
            }
        }
        error.map_or(Ok(Val::Bool(!deciding)), Err)
    }

    /// The body's value for one element, or `None` if the filter drops it.
    fn turn(&mut self, each: &'a Loop, (key, value): &(Val<'a>, Val<'a>)) -> Result<Option<Val<'a>>, Fault> {
        let outer = self.variables.len();
        self.variables.extend(each.binds_pair.then(|| key.clone()).into_iter().chain([value.clone()]));
        let is_kept = each.filter.as_ref().map_or(Ok(true), |filter| self.eval(filter)?.truth());
        let result = is_kept.and_then(|is_kept| is_kept.then(|| self.eval(&each.body)).transpose());
        self.variables.truncate(outer);
        result
    }

    fn run_loop(&mut self, each: &'a Loop) -> Outcome<'a> {
        let is_for_optional = matches!(each.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        let elements: Vec<_> = match self.eval(&each.over)? {
            Val::Optional(inner) if is_for_optional => {
                inner.map(|value| (Val::Null, (*value).clone())).into_iter().collect()
            }
            Val::List(list) => (0..).map(Val::Int).zip(list.iter()).collect(),
            Val::Map(map) if each.binds_pair => map.entries(),
            Val::Map(map) => map.entries().into_iter().map(|(key, _)| (Val::Null, key)).collect(),
            _ => return Err(Fault::no_overload()),
        };
        self.meter.charge(elements.len() as u64 / 10)?;
        if let LoopKind::All | LoopKind::Exists = each.kind {
            let body = |machine: &mut Self, element| machine.turn(each, element)?.ok_or_else(Fault::no_overload);
            return self.decide(each.kind == LoopKind::Exists, elements.iter(), body);
        }
        let mut results = Vec::new();
        for element in elements {
            results.extend(self.turn(each, &element)?.map(|result| (element, result)));
        }
        gather(each.kind, results)
    }
}

/// Makes a loop's value of each element with the body's result for it.
fn gather<'a>(kind: LoopKind, mut results: Vec<((Val<'a>, Val<'a>), Val<'a>)>) -> Outcome<'a> {
    Ok(match kind {
        LoopKind::ToList => Val::list(results.into_iter().map(|(_, result)| result)),
        LoopKind::ToMap => Val::Map(Map::Made(results.into_iter().map(|((key, _), result)| (key, result)).collect())),
        LoopKind::ToEntries => {
            let entries =
                |(_, result)| if let Val::Map(map) = result { Ok(map.entries()) } else { Err(Fault::no_overload()) };
            Val::Map(Map::Made(results.into_iter().map(entries).collect::<Result<Vec<_>, _>>()?.concat().into()))
        }
        LoopKind::SortBy => {
            Val::list(library::sorted(results.into_iter().map(|((_, value), key)| (key, value)).collect())?)
        }
        LoopKind::OptMap => Val::optional(results.pop().map(|(_, result)| result)),
        LoopKind::OptFlatMap => results.pop().map_or(Val::Optional(None), |(_, result)| result),
        LoopKind::Filter | LoopKind::ExistsOne | LoopKind::All | LoopKind::Exists => {
            let passing = results
                .into_iter()
                .filter_map(|((_, value), result)| result.truth().map(|holds| holds.then_some(value)).transpose());
            let passing = passing.collect::<Result<Vec<_>, _>>()?;
            if kind == LoopKind::Filter { Val::list(passing) } else { Val::Bool(passing.len() == 1) }
        }
    })
}

fn constant(literal: &Literal) -> Val<'_> {
    match literal {
        Literal::Null => Val::Null,
        Literal::Bool(flag) => Val::Bool(*flag),
        Literal::Int(number) => Val::Int(*number),
        Literal::Uint(number) => Val::Uint(*number),
        Literal::Double(number) => Val::Double(*number),
        Literal::Text(text) => Val::Text(Text::Stored(text)),
        Literal::Bytes(bytes) => Val::Bytes(bytes.as_slice().into()),
        Literal::Type(name) => Val::Type(name),
    }
}
