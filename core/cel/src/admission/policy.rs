//! The expressions of a ValidatingAdmissionPolicy.
//!
//! Beside what a webhook's match conditions see, they may read `params`, `namespaceObject` and the policy's own
//! `variables`. They run in groups, such as all validations, and the expressions of a group share one budget.

use std::{cell::OnceCell, collections::BTreeMap};

use serde_json::Value;

use super::{
    AdmissionInput,
    variables::{self, Values},
};
use crate::{
    Budget, Fault, Mode, Shape,
    library::names,
    program::{Checked, Environment, Program},
    syntax::{Expr, Kind, MAX_HEIGHT},
    types::{Family, FieldTypes, Type},
    value::Val,
};

/// Kubernetes' limit on the cost of a policy's validations and messages, and again on that of its audit annotations.
pub const MAX_POLICY_COST: u64 = 10_000_000;
/// Its limit on the cost of all the match conditions of a policy or a webhook.
const MAX_MATCH_COST: u64 = 2_500_000;

/// Where in a policy an expression stands. That decides what it may read and what it must give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    MatchCondition,
    Variable,
    Validation,
    Message,
    AuditAnnotation,
}

/// One compiled expression of a policy.
#[derive(Debug)]
pub struct PolicyExpression {
    source: String,
    /// Why the expression may not be written anew. One that is stored may still run.
    refusal: Option<String>,
    pub(super) program: Result<Program, String>,
    result: Type<'static>,
    /// The height of its tree, with that of the variables which it reads on top.
    height: usize,
}

/// What one policy declares for its expressions.
#[derive(Debug)]
pub struct PolicyScope {
    has_params: bool,
    variables: Vec<PolicyExpression>,
    /// The place and the type of each variable, by its name.
    places: BTreeMap<String, usize>,
    types: FieldTypes,
}

/// What a policy runs on. `params` and `namespace` are null where the request has none.
pub struct PolicyInput<'a> {
    pub admission: &'a AdmissionInput,
    pub params: &'a Value,
    pub namespace: &'a Value,
}

/// An expression's value, as far as a policy tells values apart.
#[derive(Debug, PartialEq)]
pub enum PolicyValue {
    Null,
    Bool(bool),
    Text(String),
    /// A value of the type with this name.
    Other(&'static str),
}

impl PolicyExpression {
    /// Why Kubernetes would refuse to store the expression.
    pub fn compile_error(&self) -> Option<&str> {
        self.refusal.as_deref()
    }
}

impl PolicyScope {
    pub fn new(has_params: bool) -> Self {
        Self { has_params, variables: Vec::new(), places: BTreeMap::new(), types: FieldTypes::new() }
    }

    /// Declares a variable for the expressions that are compiled later. Gives the reason if it does not compile.
    pub fn add_variable(&mut self, name: &str, source: &str) -> Option<&str> {
        let variable = self.compile(Purpose::Variable, source);
        self.places.insert(name.to_owned(), self.variables.len());
        self.types.insert(name.to_owned(), variable.result.clone());
        self.variables.push(variable);
        self.variables.last()?.compile_error()
    }

    /// A variable, with its place among the others.
    pub(super) fn variable(&self, name: &str) -> Option<(usize, &PolicyExpression)> {
        let place = *self.places.get(name)?;
        Some((place, self.variables.get(place)?))
    }

    pub fn compile(&self, purpose: Purpose, source: &str) -> PolicyExpression {
        self.compile_or(purpose, source, Mode::Stored)
    }

    /// Compiles an expression as a new one. If that is refused, it is compiled in the `fallback` mode to run.
    pub(super) fn compile_or(&self, purpose: Purpose, source: &str, fallback: Mode) -> PolicyExpression {
        let as_new = self.compile_in(Mode::New, purpose, source);
        match as_new.program {
            Ok(_) => as_new,
            Err(why) => PolicyExpression { refusal: Some(why), ..self.compile_in(fallback, purpose, source) },
        }
    }

    fn compile_in(&self, mode: Mode, purpose: Purpose, source: &str) -> PolicyExpression {
        let mut result = Type::Dyn;
        let mut height = 0;
        let program = self.environment(mode, purpose, Type::Dyn, Type::Dyn).check(source).and_then(|checked| {
            check_result(purpose, &checked)?;
            height = checked.root.height + self.height_of_variables_in(&checked.root);
            if height > MAX_HEIGHT {
                return Err("compilation failed: the variables that it reads are nested too deeply".to_owned());
            }
            result = as_variable(checked.result_type());
            checked.into_program().map_err(|why| format!("program {why}"))
        });
        PolicyExpression { source: source.to_owned(), refusal: None, program, result, height }
    }

    /// The fault that an expression shows once `object`, `oldObject` and `params` have the types of their kinds.
    pub fn type_error(&self, purpose: Purpose, source: &str, object: &dyn Shape, params: &dyn Shape) -> Option<String> {
        let object = Type::of_shape(object, "Object").unwrap_or(Type::Dyn);
        let params = Type::of_shape(params, "Params").unwrap_or(Type::Dyn);
        let checked = self.environment(Mode::Stored, purpose, object, params).check(source);
        checked.and_then(|checked| check_result(purpose, &checked)).err()
    }

    fn environment<'s>(&'s self, mode: Mode, purpose: Purpose, object: Type<'s>, params: Type<'s>) -> Environment<'s> {
        let mut declared = variables::of_request(object);
        if purpose != Purpose::Message {
            declared.extend(variables::OF_AUTHORIZER);
        }
        if self.has_params {
            declared.push(("params", params));
        }
        if purpose == Purpose::Variable || (purpose != Purpose::MatchCondition && !self.variables.is_empty()) {
            declared.push(("variables", Type::object(names::VARIABLES, &self.types)));
        }
        Environment::new(declared, mode)
    }

    /// A variable is worked out in the middle of the expression that first reads it, so their depths add up.
    fn height_of_variables_in(&self, expr: &Expr) -> usize {
        match &expr.kind {
            Kind::Select { operand, field, .. } if operand.is_name("variables") => {
                self.variable(field).map_or(0, |(_, variable)| variable.height)
            }
            _ if expr.is_name("variables") => self.variables.iter().map(|variable| variable.height).max().unwrap_or(0),
            _ => expr.children().into_iter().map(|child| self.height_of_variables_in(child)).max().unwrap_or(0),
        }
    }

    /// Whether all of a policy's match conditions hold. A false one decides even if others fail.
    pub fn all_match<'e>(
        &self,
        conditions: impl IntoIterator<Item = &'e PolicyExpression>,
        input: &PolicyInput,
    ) -> Result<bool, String> {
        let mut budget = MAX_MATCH_COST;
        let results = self.run(Purpose::MatchCondition, &Vec::from_iter(conditions), input, &mut budget)?;
        if results.contains(&Ok(PolicyValue::Bool(false))) {
            return Ok(false);
        }
        aggregate(results.into_iter().filter_map(Result::err)).map_or(Ok(true), Err)
    }

    /// Runs a group of expressions, and takes their cost out of `budget`. It fails as a whole only if that runs out.
    pub fn run(
        &self,
        purpose: Purpose,
        expressions: &[&PolicyExpression],
        input: &PolicyInput,
        budget: &mut u64,
    ) -> Result<Vec<Result<PolicyValue, String>>, String> {
        let composited = vec![OnceCell::new(); self.variables.len()];
        let values = Values {
            admission: input.admission,
            params: input.params,
            // Kubernetes declares `namespaceObject` for match conditions, and never fills it in.
            namespace: if purpose == Purpose::MatchCondition { &Value::Null } else { input.namespace },
            has_authorizer: !matches!(purpose, Purpose::Message | Purpose::AuditAnnotation),
            scope: self,
            composited: &composited,
        };
        let group_budget = Budget::new(*budget);
        let mut results = Vec::new();
        for PolicyExpression { source, program, .. } in expressions {
            results.push(match program.as_ref().map(|program| program.run(&values, &group_budget)) {
                Ok(Ok(Val::Null)) => Ok(PolicyValue::Null),
                Ok(Ok(Val::Bool(flag))) => Ok(PolicyValue::Bool(flag)),
                Ok(Ok(Val::Text(text))) => Ok(PolicyValue::Text(text.to_string())),
                Ok(Ok(other)) => Ok(PolicyValue::Other(other.type_name())),
                Ok(Err(fault @ (Fault::OutOfBudget | Fault::TooMuchWork))) => return Err(fault.to_string()),
                Ok(Err(fault)) => Err(format!("expression '{source}' resulted in error: {fault}")),
                Err(why) => Err(format!("compilation error: {why}")),
            });
        }
        *budget = group_budget.cost_left();
        Ok(results)
    }
}

fn check_result(purpose: Purpose, checked: &Checked) -> Result<(), String> {
    let wanted = match (purpose, checked.result_type().unwrapped()) {
        // Only an expression that is let run in spite of its types has the type of an error.
        (Purpose::Variable, _)
        | (_, Type::Error)
        | (Purpose::MatchCondition | Purpose::Validation, Type::Bool)
        | (Purpose::Message | Purpose::AuditAnnotation, Type::String)
        | (Purpose::AuditAnnotation, Type::Null) => return Ok(()),
        (Purpose::MatchCondition | Purpose::Validation, _) => "bool",
        (Purpose::Message, _) => "string",
        (Purpose::AuditAnnotation, _) => "one of [string null_type]",
    };
    Err(format!("must evaluate to {wanted} but got {}", checked.result_type().full_name()))
}

/// The type that a variable has for those who read it. Kubernetes keeps only plain types, and lists and maps of them.
fn as_variable(of: &Type) -> Type<'static> {
    match of {
        Type::Any => Type::Any,
        Type::Null => Type::Null,
        Type::Bool => Type::Bool,
        Type::Int => Type::Int,
        Type::Uint => Type::Uint,
        Type::Double => Type::Double,
        Type::String => Type::String,
        Type::Bytes => Type::Bytes,
        Type::Duration => Type::Duration,
        Type::Timestamp => Type::Timestamp,
        Type::Generic(family @ (Family::List | Family::Map), parameters) => {
            Type::Generic(*family, parameters.iter().map(as_variable).collect())
        }
        _ => Type::Dyn,
    }
}

/// Several errors as one, as Kubernetes joins them: each once, and in brackets if there is more than one.
fn aggregate(errors: impl Iterator<Item = String>) -> Option<String> {
    let mut distinct = Vec::new();
    for error in errors {
        if !distinct.contains(&error) {
            distinct.push(error);
        }
    }
    if distinct.len() > 1 { Some(format!("[{}]", distinct.join(", "))) } else { distinct.pop() }
}
