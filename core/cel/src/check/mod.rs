//! The type checker.
//!
//! It gives every node a type, from the leaves up, and notes on every call which overloads fit its arguments. It also
//! settles what a dotted name means: `sets.contains(a, b)` is one function, and not a method of a variable `sets`.
//! `literals` then looks for the faults that Kubernetes finds in constants.

mod literals;
mod unify;

use unify::Substitutions;

use crate::{
    Mode,
    library::{self, Overload, Run, messages},
    program::Environment,
    syntax::{Call, Element, Entry, Expr, FieldValue, Issues, Kind, Loop, Selection},
    types::{self, Family, Type},
    value::Val,
};

/// The steps that the work on types may take, for any expression and for each byte of it. Usual ones take 2 a byte.
const BASE_STEPS: usize = 200_000;
const STEPS_A_BYTE: usize = 50;

struct Checker<'e, 's> {
    environment: &'e Environment<'s>,
    /// The variables of the loops around the present node, the innermost last.
    locals: Vec<(String, Type<'s>)>,
    substitutions: Substitutions<'s>,
    /// The type of each node that is done, by its `id`.
    types: Vec<Type<'s>>,
    issues: Issues,
}

/// Gives the type of each node, by its `id`.
pub fn check<'s>(root: &mut Expr, source: &str, environment: &Environment<'s>) -> Result<Vec<Type<'s>>, String> {
    let mut checker = Checker {
        environment,
        locals: Vec::new(),
        substitutions: Substitutions::new(BASE_STEPS + STEPS_A_BYTE * source.len()),
        types: Vec::new(),
        issues: Issues::default(),
    };
    checker.check(root);
    let Checker { substitutions, types, mut issues, .. } = checker;
    let types: Vec<_> = types.iter().map(|of| substitutions.finish(of)).collect();
    if substitutions.is_exhausted() {
        issues = Issues::default();
        issues.report_whole("the types in the expression are too large to check");
    }
    issues.into_result(source)?;
    if environment.mode != Mode::Running {
        literals::check(root, &types, &substitutions).into_result(source)?;
    }
    Ok(types)
}

impl<'s> Checker<'_, 's> {
    fn check(&mut self, expr: &mut Expr) -> Type<'s> {
        if let Some(name) = expr.dotted_name() {
            let name = name.trim_start_matches('.');
            if name == messages::NULL_VALUE {
                expr.kind = Kind::Constant(Val::Int(0));
            } else if self.look_up(name).is_some() {
                expr.kind = Kind::Name(name.to_owned());
            }
        }
        let at = expr.at;
        let found = match &mut expr.kind {
            Kind::Constant(value) => type_of_literal(value),
            Kind::Name(name) => self.look_up(name).unwrap_or_else(|| self.undeclared(at, name)),
            Kind::Select { operand, field, selection } => self.check_select(at, operand, field, *selection),
            Kind::Call(call) => self.check_call(at, call),
            Kind::List(elements) => self.check_list(elements),
            Kind::Map(entries) => self.check_map(entries),
            Kind::Message { name, fields } => self.check_message(at, name, fields),
            Kind::Loop(inner) => self.check_loop(inner),
        };
        expr.id = self.types.len();
        self.types.push(found.clone());
        found
    }

    fn look_up(&self, name: &str) -> Option<Type<'s>> {
        let local = self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, of)| of);
        let variable = || self.environment.variables.iter().find(|(known, _)| *known == name).map(|(_, of)| of);
        local.or_else(variable).cloned().or_else(|| library::type_named(name).map(Type::type_of))
    }

    fn undeclared(&mut self, at: usize, name: &str) -> Type<'s> {
        self.issues.report(at, format!("undeclared reference to '{name}' (in container '')"));
        Type::Error
    }

    /// Reports a fault that the expression could still run with, since values carry their types.
    fn mistyped(&mut self, at: usize, why: String) -> Type<'s> {
        if self.environment.mode != Mode::Running {
            self.issues.report(at, why);
        }
        Type::Error
    }

    fn mismatch(&mut self, at: usize, expected: &Type, found: &Type) -> Type<'s> {
        self.mistyped(at, format!("expected type '{expected}' but found '{found}'"))
    }

    fn check_select(&mut self, at: usize, operand: &mut Expr, field: &str, selection: Selection) -> Type<'s> {
        let written = self.check(operand);
        let written = self.substitutions.resolve(&written);
        // A selection from an optional looks inside it, and is optional in turn.
        let holder = written.inside_optional().unwrap_or(&written);
        let found = match holder {
            Type::Generic(Family::Map, parameters) => parameters[1].clone(),
            Type::Object(object) => {
                object.field(field).unwrap_or_else(|| self.mistyped(at, format!("undefined field '{field}'")))
            }
            Type::Library(name) => self.mistyped(at, format!("unexpected failed resolution of '{name}'")),
            Type::Dyn | Type::Any | Type::Error | Type::Parameter(_) => {
                self.substitutions.fits(&Type::Dyn, holder);
                Type::Dyn
            }
            _ => {
                self.mistyped(at, format!("type '{holder}' does not support field selection"));
                Type::Dyn
            }
        };
        match selection {
            Selection::Presence => Type::Bool,
            Selection::Required if !written.is(Family::Optional) => found,
            _ => Type::optional(found),
        }
    }

    fn check_call(&mut self, at: usize, call: &mut Call) -> Type<'s> {
        let mode = self.environment.mode;
        let declared = |name: &str| library::function(name.trim_start_matches('.'), mode);
        if call.is_method
            && let Some(namespace) = call.arguments[0].dotted_name()
            && declared(&format!("{namespace}.{}", call.function)).is_some()
        {
            call.function = format!("{namespace}.{}", call.function);
            call.is_method = false;
            call.arguments.remove(0);
        }

        // The receiver is checked last, which decides the numbers of type variables in messages.
        let (receiver, others) = call.arguments.split_at_mut(usize::from(call.is_method));
        let mut given: Vec<_> = others.iter_mut().chain(receiver).map(|argument| self.check(argument)).collect();
        given.rotate_right(usize::from(call.is_method));

        let Some(overloads) = declared(&call.function) else { return self.undeclared(at, &call.function) };
        call.function = call.function.trim_start_matches('.').to_owned();
        if let [only @ Overload { run: Run::And | Run::Or, .. }] = overloads {
            call.overloads.push(only);
            return self.check_logical(&call.arguments, &given);
        }
        if let Some(result) = self.choose_overloads(call, overloads, &given) {
            return result;
        }
        call.overloads.extend(overloads.iter().filter(|overload| overload.parameters.len() == given.len()));
        let given: Vec<_> = given.iter().map(|of| self.substitutions.finish(of)).collect();
        let signature = match given.split_first() {
            Some((receiver, others)) if call.is_method => format!("{receiver}.({})", types::listed(others)),
            _ => format!("({})", types::listed(&given)),
        };
        self.mistyped(at, format!("found no matching overload for '{}' applied to '{signature}'", call.function))
    }

    fn check_logical(&mut self, terms: &[Expr], given: &[Type<'s>]) -> Type<'s> {
        let mut result = Type::Bool;
        for (term, found) in terms.iter().zip(given) {
            if !self.substitutions.fits(found, &Type::Bool) {
                result = self.mismatch(term.at, &Type::Bool, found);
            }
        }
        result
    }

    /// Notes the overloads that fit, and gives the call's type if any does. It is `dyn` if they disagree.
    fn choose_overloads(&mut self, call: &mut Call, all: &'static [Overload], given: &[Type<'s>]) -> Option<Type<'s>> {
        let mut chosen: Option<Type> = None;
        for overload in all.iter().filter(|overload| overload.is_method == call.is_method) {
            let mut variables = Vec::new();
            let wanted: Vec<_> = overload.parameters.iter().map(|of| self.instantiate(of, &mut variables)).collect();
            let result = self.instantiate(&overload.result, &mut variables);
            if !self.substitutions.all_fit(given, &wanted) {
                continue;
            }
            call.overloads.push(overload);
            let result = self.substitutions.resolve(&result);
            chosen = Some(match chosen {
                None => result,
                Some(earlier) if earlier.is_dyn() || self.substitutions.is_same(&earlier, &result) => earlier,
                Some(_) => Type::Dyn,
            });
        }
        chosen
    }

    /// A type of a signature, with a new variable for each of the signature's parameters.
    fn instantiate(&mut self, of: &Type<'s>, variables: &mut Vec<Type<'s>>) -> Type<'s> {
        match of {
            Type::Parameter(index) => {
                while variables.len() <= *index {
                    variables.push(self.substitutions.new_variable());
                }
                variables[*index].clone()
            }
            Type::Generic(family, parameters) => {
                Type::Generic(*family, parameters.iter().map(|inner| self.instantiate(inner, variables)).collect())
            }
            _ => of.clone(),
        }
    }

    fn check_list(&mut self, elements: &mut [Element]) -> Type<'s> {
        let mut item = None;
        for element in elements {
            let found = self.check_element(element);
            item = Some(self.join(item, found));
        }
        Type::list(item.unwrap_or_else(|| self.substitutions.new_variable()))
    }

    fn check_map(&mut self, entries: &mut [Entry]) -> Type<'s> {
        let mut key = None;
        let mut value = None;
        for entry in entries {
            let found = self.check(&mut entry.key);
            key = Some(self.join(key, found));
            let found = self.check_element(&mut entry.element);
            value = Some(self.join(value, found));
        }
        let key = key.unwrap_or_else(|| self.substitutions.new_variable());
        Type::map(key, value.unwrap_or_else(|| self.substitutions.new_variable()))
    }

    fn check_element(&mut self, element: &mut Element) -> Type<'s> {
        let found = self.check(&mut element.value);
        if !element.is_optional || found.is_dyn() {
            return found;
        }
        if let Some(inner) = found.inside_optional() {
            return inner.clone();
        }
        self.mismatch(element.value.at, &Type::optional(found.clone()), &found);
        found
    }

    /// The type of a literal's elements so far, and one more.
    fn join(&mut self, earlier: Option<Type<'s>>, next: Type<'s>) -> Type<'s> {
        match earlier {
            None => next,
            Some(earlier) if self.substitutions.fits(&earlier, &next) => {
                self.substitutions.most_general(&earlier, &next)
            }
            Some(_) => Type::Dyn,
        }
    }

    fn check_message(&mut self, at: usize, name: &str, fields: &mut [FieldValue]) -> Type<'s> {
        let Some(named) = self.look_up(name) else { return self.undeclared(at, name) };
        let Some(message) = messages::named(name) else {
            match named.parameters_as(Family::Type) {
                Some([inner]) => self.issues.report(at, format!("'{}' is not a message type", inner.name())),
                _ => self.issues.report(at, format!("'{}' is not a type", named.name())),
            }
            return Type::Error;
        };
        for field in fields {
            let found = self.check_element(&mut field.element);
            let name = &field.name;
            match message.fields.get(name) {
                None => self.issues.report(field.at, format!("undefined field '{name}'")),
                Some(wanted) if self.substitutions.fits(wanted, &found) => {}
                Some(wanted) => {
                    let why = format!("expected type of field '{name}' is '{wanted}' but provided type is '{found}'");
                    self.issues.report(field.at, why);
                }
            }
        }
        message.result.clone()
    }

    fn check_loop(&mut self, inner: &mut Loop) -> Type<'s> {
        let range = self.check(&mut inner.range);
        let accumulator = self.check(&mut inner.start);
        let range = self.substitutions.resolve(&range);
        let (first, second) = match &range {
            Type::Generic(Family::List, item) if inner.second_variable.is_some() => (Type::Int, item[0].clone()),
            Type::Generic(Family::List, item) => (item[0].clone(), Type::Error),
            Type::Generic(Family::Map, entry) => (entry[0].clone(), entry[1].clone()),
            Type::Dyn | Type::Error | Type::Parameter(_) => {
                self.substitutions.fits(&Type::Dyn, &range);
                (Type::Dyn, Type::Dyn)
            }
            _ => {
                let why = "cannot be range of a comprehension (must be list, map, or dynamic)";
                (self.mistyped(inner.range.at, format!("expression of type '{range}' {why}")), Type::Error)
            }
        };

        let outer = self.locals.len();
        self.locals.push((inner.accumulator.clone(), accumulator.clone()));
        self.locals.push((inner.variable.clone(), first));
        self.locals.extend(inner.second_variable.clone().map(|name| (name, second)));
        self.check_as(&mut inner.condition, &Type::Bool);
        self.check_as(&mut inner.step, &accumulator);
        self.locals.truncate(outer + 1);
        let result = self.check(&mut inner.result);
        self.locals.truncate(outer);
        self.substitutions.resolve(&result)
    }

    fn check_as(&mut self, expr: &mut Expr, wanted: &Type<'s>) {
        let found = self.check(expr);
        if !self.substitutions.fits(wanted, &found) {
            self.mismatch(expr.at, wanted, &found);
        }
    }
}

fn type_of_literal(value: &Val) -> Type<'static> {
    match value {
        Val::Bool(_) => Type::Bool,
        Val::Int(_) => Type::Int,
        Val::Uint(_) => Type::Uint,
        Val::Double(_) => Type::Double,
        Val::Text(_) => Type::String,
        Val::Bytes(_) => Type::Bytes,
        _ => Type::Null,
    }
}
