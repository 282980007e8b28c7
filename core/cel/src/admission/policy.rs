//! The expressions of a ValidatingAdmissionPolicy.
//!
//! Beside what a webhook's match conditions see, they may read `params`, `namespaceObject` and the policy's own
//! `variables`. They run in groups, such as all validations, and the expressions of a group share one budget.

use serde_json::Value;

use super::{AdmissionInput, MAX_TOTAL_COST, OUT_OF_BUDGET, REQUEST, aggregate};
use crate::{
    Fault, MAX_EXPRESSION_COST, Patterns, Rejection, Shape, check, eval, library, parser,
    shape::{
        Builtin::{self, Bool, Dynamic, Int, List, Map, Object, Text},
        UNDECLARED,
    },
    syntax::{Expr, Node},
    value::{self, Val},
};

/// Kubernetes' limit on the cost of a policy's validations and messages, and again on that of its audit annotations.
pub const MAX_POLICY_COST: u64 = 10_000_000;

/// The places of some variables in the list that the parser is given.
const NAMESPACE_OBJECT: usize = 3;
const AUTHORIZER: usize = 4;
const NAMED_VARIABLES: usize = 6;

const NAMESPACE_METADATA: Builtin = Object(&[
    ("name", Text),
    ("generateName", Text),
    ("namespace", Text),
    ("labels", Map(&Text)),
    ("annotations", Map(&Text)),
    ("UID", Text),
    ("creationTimestamp", Dynamic),
    ("deletionGracePeriodSeconds", Int),
    ("deletionTimestamp", Dynamic),
    ("generation", Int),
    ("resourceVersion", Text),
    ("finalizers", List(&Text)),
]);
const NAMESPACE_CONDITION: Builtin =
    Object(&[("status", Text), ("type", Text), ("lastTransitionTime", Dynamic), ("message", Text), ("reason", Text)]);
const NAMESPACE: Builtin = Object(&[
    ("metadata", NAMESPACE_METADATA),
    ("spec", Object(&[("finalizers", List(&Text))])),
    ("status", Object(&[("conditions", List(&NAMESPACE_CONDITION)), ("phase", Text)])),
]);

/// Where in a policy an expression stands. That decides what it may read and what it must give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    MatchCondition,
    Variable,
    Validation,
    Message,
    AuditAnnotation,
}

/// One compiled expression of a policy, or the reason why it does not compile.
#[derive(Debug)]
pub struct PolicyExpression {
    source: String,
    compiled: Result<Expr, String>,
    /// The name of the result's type, if it can be told.
    type_name: Option<String>,
}

/// What one policy declares for its expressions.
#[derive(Debug)]
pub struct PolicyScope {
    has_params: bool,
    variables: Vec<(String, PolicyExpression)>,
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
        self.compiled.as_ref().err().map(String::as_str)
    }
}

impl PolicyScope {
    pub fn new(has_params: bool) -> Self {
        Self { has_params, variables: Vec::new() }
    }

    /// Declares a variable for the expressions that are compiled later. Gives the reason if it does not compile.
    pub fn add_variable(&mut self, name: &str, source: &str) -> Option<&str> {
        let expression = self.compile(Purpose::Variable, source);
        self.variables.push((name.to_owned(), expression));
        self.variables.last()?.1.compile_error()
    }

    pub fn compile(&self, purpose: Purpose, source: &str) -> PolicyExpression {
        let checked = self.check(purpose, source, &Dynamic, &Dynamic);
        let type_name = checked.as_ref().ok().and_then(|(_, type_name)| type_name.clone());
        let compiled = checked.map(|(root, _)| root).map_err(|rejection| rejection.describe(source));
        PolicyExpression { source: source.to_owned(), compiled, type_name }
    }

    /// The fault that an expression shows once `object`, `oldObject` and `params` have the types of their kinds.
    pub fn type_error(&self, purpose: Purpose, source: &str, object: &dyn Shape, params: &dyn Shape) -> Option<String> {
        self.check(purpose, source, object, params).err().map(|rejection| rejection.describe(source))
    }

    fn check(
        &self,
        purpose: Purpose,
        source: &str,
        object: &dyn Shape,
        params: &dyn Shape,
    ) -> Result<(Expr, Option<String>), Rejection> {
        // A variable that is not declared keeps its place under a name that no expression can spell.
        let name_if = |is_declared: bool, name: &'static str| if is_declared { name } else { "" };
        let has_variables = purpose == Purpose::Variable || !self.variables.is_empty();
        let variables: [(&str, &dyn Shape); 7] = [
            ("object", object),
            ("oldObject", object),
            ("request", &REQUEST),
            ("namespaceObject", &NAMESPACE),
            (name_if(purpose != Purpose::Message, "authorizer"), UNDECLARED),
            (name_if(self.has_params, "params"), params),
            (name_if(has_variables && purpose != Purpose::MatchCondition, "variables"), self),
        ];
        let root = parser::parse(source, &variables.map(|(name, _)| name))?;
        if let Some((at, name)) = root.find_call(&|name| !library::is_declared_for_admission(name)) {
            return Err(Rejection::undeclared(at, name));
        }
        let type_name = check::type_name(&root, &variables.map(|(_, shape)| shape))?;
        let wanted = match (purpose, type_name.as_deref()) {
            (Purpose::Variable, _)
            | (_, None)
            | (Purpose::MatchCondition | Purpose::Validation, Some("bool"))
            | (Purpose::Message | Purpose::AuditAnnotation, Some("string")) => return Ok((root, type_name)),
            (Purpose::MatchCondition | Purpose::Validation, _) => "bool",
            (Purpose::Message, _) => "string",
            (Purpose::AuditAnnotation, _) => "one of [string null_type]",
        };
        Err(Rejection::whole(format!("must evaluate to {wanted} but got {}", type_name.unwrap_or_default())))
    }

    /// Whether all of a policy's match conditions hold. A false one decides even if others fail.
    pub fn all_match(&self, conditions: &[PolicyExpression], input: &PolicyInput) -> Result<bool, String> {
        let mut budget = MAX_TOTAL_COST;
        let results = self.run(Purpose::MatchCondition, &conditions.iter().collect::<Vec<_>>(), input, &mut budget)?;
        if results.contains(&Ok(PolicyValue::Bool(false))) {
            return Ok(false);
        }
        aggregate(results.into_iter().filter_map(Result::err).collect()).map_or(Ok(true), Err)
    }

    /// Runs a group of expressions, and takes their cost out of `budget`. It fails as a whole only if that runs out.
    pub fn run(
        &self,
        purpose: Purpose,
        expressions: &[&PolicyExpression],
        input: &PolicyInput,
        budget: &mut u64,
    ) -> Result<Vec<Result<PolicyValue, String>>, String> {
        let mut values = input.admission.variables();
        if purpose != Purpose::MatchCondition {
            values[NAMESPACE_OBJECT] = Val::stored(input.namespace, &Dynamic);
        }
        if matches!(purpose, Purpose::Message | Purpose::AuditAnnotation) {
            values[AUTHORIZER] = Val::Failed("no such attribute(s): authorizer".into());
        }
        values.push(Val::stored(input.params, &Dynamic));
        let mut group = Group { values, named: Vec::new(), patterns: Patterns::default(), budget };

        // Kubernetes works a variable out when it is first read. Here each that may be read is worked out beforehand,
        // so that a long chain of them needs no deep recursion. A failure counts only for whoever reads it.
        for ((name, variable), is_read) in self.variables.iter().zip(self.variables_read_by(expressions)) {
            if !is_read {
                continue;
            }
            let value = match &variable.compiled {
                Ok(root) => group.evaluate(root)?.map_err(|why| format!("fails to evaluate: {why}")),
                Err(why) => Err(format!("fails to compile: {why}")),
            };
            let value = value.unwrap_or_else(|why| Val::Failed(format!("composited variable {name:?} {why}").into()));
            group.named.push((Val::Text(value::Text::Stored(name)), value));
        }

        let mut results = Vec::new();
        for PolicyExpression { source, compiled, .. } in expressions {
            results.push(match compiled {
                Ok(root) => match group.evaluate(root)? {
                    Ok(Val::Null) => Ok(PolicyValue::Null),
                    Ok(Val::Bool(flag)) => Ok(PolicyValue::Bool(flag)),
                    Ok(Val::Text(text)) => Ok(PolicyValue::Text(text.to_string())),
                    Ok(other) => Ok(PolicyValue::Other(other.type_name())),
                    Err(why) => Err(format!("expression '{source}' resulted in error: {why}")),
                },
                Err(why) => Err(format!("compilation error: {why}")),
            });
        }
        Ok(results)
    }

    /// For each variable, whether the expressions may read it, themselves or through other variables.
    fn variables_read_by(&self, expressions: &[&PolicyExpression]) -> Vec<bool> {
        let mut is_read = vec![false; self.variables.len()];
        let mut pending: Vec<&Expr> = expressions.iter().flat_map(|expression| &expression.compiled).collect();
        while let Some(expr) = pending.pop() {
            let wanted = match &expr.node {
                Node::Select { of, field, .. } if matches!(of.node, Node::Variable(NAMED_VARIABLES)) => Some(field),
                Node::Variable(NAMED_VARIABLES) => None,
                node => {
                    pending.extend(node.children());
                    continue;
                }
            };
            for ((name, variable), is_read) in self.variables.iter().zip(&mut is_read) {
                if !*is_read && wanted.is_none_or(|wanted| wanted == name) {
                    *is_read = true;
                    pending.extend(&variable.compiled);
                }
            }
        }
        is_read
    }
}

/// The type of `variables`.
impl Shape for PolicyScope {
    fn kind(&self) -> &str {
        "object"
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        let (_, variable) = self.variables.iter().rfind(|(declared, _)| declared == name)?;
        Some(match variable.type_name.as_deref() {
            Some("bool") => &Bool,
            Some("int") => &Int,
            Some("string") => &Text,
            Some("dyn") => &Dynamic,
            _ => UNDECLARED,
        })
    }
}

/// A group of expressions while it runs.
struct Group<'a, 'b> {
    /// The values of all variables but `variables`.
    values: Vec<Val<'a>>,
    /// The entries of `variables` that are worked out so far.
    named: Vec<(Val<'a>, Val<'a>)>,
    patterns: Patterns,
    budget: &'b mut u64,
}

impl<'a> Group<'a, '_> {
    /// The outer error ends the whole group, and the inner one is this expression's alone.
    fn evaluate(&mut self, root: &'a Expr) -> Result<Result<Val<'a>, String>, String> {
        let mut values = self.values.clone();
        values.push(Val::Map(value::Map::Made(self.named.as_slice().into())));
        let mut left = MAX_EXPRESSION_COST;
        let outcome = eval::run(root, values, &mut left, &mut self.patterns);
        *self.budget = self.budget.checked_sub(MAX_EXPRESSION_COST - left).ok_or(OUT_OF_BUDGET)?;
        Ok(outcome.map_err(|fault| match fault {
            Fault::Error(why) => why,
            Fault::TooCostly => "operation cancelled: actual cost limit exceeded".into(),
        }))
    }
}
