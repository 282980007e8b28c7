//! Match conditions: the expressions that say whether a webhook is asked about a request. Those of an admission
//! policy are in `policy`.

mod policy;
#[cfg(test)]
mod tests;

pub use policy::{MAX_POLICY_COST, PolicyExpression, PolicyInput, PolicyScope, PolicyValue, Purpose};
use serde_json::Value;

use crate::{
    Fault, MAX_EXPRESSION_COST, Patterns, Rejection, Shape, check, eval,
    library::{self, Authorization, Authorizer},
    parser,
    shape::{
        Builtin::{self, Bool, Dynamic, List, Map, Object, Text},
        UNDECLARED,
    },
    syntax::Expr,
    value::Val,
};

/// Kubernetes' limit on the cost of all of one webhook's conditions together.
const MAX_TOTAL_COST: u64 = 2_500_000;
const OUT_OF_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

/// The variables, and how each is typed. [`AdmissionInput::variables`] gives their values in this order.
const VARIABLES: [(&str, &dyn Shape); 5] = [
    ("object", &Dynamic),
    ("oldObject", &Dynamic),
    ("request", &REQUEST),
    ("namespaceObject", UNDECLARED),
    ("authorizer", UNDECLARED),
];

const KIND: Builtin = Object(&[("group", Text), ("version", Text), ("kind", Text)]);
const RESOURCE: Builtin = Object(&[("group", Text), ("version", Text), ("resource", Text)]);
const USER: Builtin =
    Object(&[("username", Text), ("uid", Text), ("groups", List(&Text)), ("extra", Map(&List(&Text)))]);
const REQUEST: Builtin = Object(&[
    ("kind", KIND),
    ("resource", RESOURCE),
    ("subResource", Text),
    ("requestKind", KIND),
    ("requestResource", RESOURCE),
    ("requestSubResource", Text),
    ("name", Text),
    ("namespace", Text),
    ("operation", Text),
    ("userInfo", USER),
    ("dryRun", Bool),
    ("options", Dynamic),
]);

/// What a condition runs on. A part that the request lacks is null.
pub struct AdmissionInput {
    pub object: Value,
    pub old_object: Value,
    /// The AdmissionRequest without its two objects, as a webhook would get it. Empty fields such as `subResource` must
    /// be left out: in Kubernetes `has` is false for them, and reading one fails with "no such key".
    pub request: Value,
    pub authorizer: Authorizer,
}

impl AdmissionInput {
    fn variables(&self) -> Vec<Val<'_>> {
        vec![
            Val::stored(&self.object, &Dynamic),
            Val::stored(&self.old_object, &Dynamic),
            Val::stored(&self.request, &REQUEST),
            // Kubernetes declares `namespaceObject` for match conditions, and never fills it in.
            Val::Null,
            Val::Authorization(Authorization::begin(&self.authorizer, &self.request)),
        ]
    }
}

/// One compiled expression, or the reason why it does not compile.
#[derive(Debug)]
pub struct MatchCondition {
    expression: String,
    compiled: Result<Expr, String>,
}

impl MatchCondition {
    pub fn compile(expression: &str) -> Self {
        let compiled = compile(expression).map_err(|rejection| rejection.describe(expression));
        Self { expression: expression.to_owned(), compiled }
    }

    /// Why Kubernetes would refuse to store the condition.
    pub fn compile_error(&self) -> Option<&str> {
        self.compiled.as_ref().err().map(String::as_str)
    }

    /// A function of Kubernetes' that the condition calls and Muster lacks. Reaching it is an error.
    pub fn unknown_function(&self) -> Option<&str> {
        self.compiled.as_ref().ok()?.find_call(&library::is_missing).map(|(_, name)| name)
    }

    fn failure(&self, why: &str) -> String {
        format!("expression '{}' resulted in error: {why}", self.expression)
    }
}

fn compile(expression: &str) -> Result<Expr, Rejection> {
    let root = parser::parse(expression, &VARIABLES.map(|(name, _)| name))?;
    if let Some((at, name)) = root.find_call(&|name| !library::is_declared_for_admission(name)) {
        return Err(Rejection::undeclared(at, name));
    }
    match check::type_name(&root, &VARIABLES.map(|(_, shape)| shape))? {
        Some(found) if found != "bool" => Err(Rejection::whole(format!("must evaluate to bool but got {found}"))),
        _ => Ok(root),
    }
}

/// Whether all conditions hold. A false one decides even if others fail, but running out of the shared budget is
/// always an error.
pub fn all_match(conditions: &[MatchCondition], input: &AdmissionInput) -> Result<bool, String> {
    let mut total_left = MAX_TOTAL_COST;
    let mut patterns = Patterns::default();
    let mut is_any_false = false;
    let mut errors = Vec::new();
    for condition in conditions {
        let root = match &condition.compiled {
            Ok(root) => root,
            Err(why) => {
                errors.push(format!("compilation error: {why}"));
                continue;
            }
        };
        let mut left = MAX_EXPRESSION_COST;
        let verdict = eval::run(root, input.variables(), &mut left, &mut patterns).and_then(|value| value.truth());
        total_left = total_left.checked_sub(MAX_EXPRESSION_COST - left).ok_or(OUT_OF_BUDGET)?;
        match verdict {
            Ok(holds) => is_any_false |= !holds,
            Err(Fault::Error(why)) => errors.push(condition.failure(&why)),
            Err(Fault::TooCostly) => errors.push(condition.failure("operation cancelled: actual cost limit exceeded")),
        }
    }
    if is_any_false {
        return Ok(false);
    }
    aggregate(errors).map_or(Ok(true), Err)
}

/// Several errors as one, as Kubernetes joins them: each once, and in brackets if there is more than one.
fn aggregate(errors: Vec<String>) -> Option<String> {
    let mut distinct = Vec::new();
    for error in errors {
        if !distinct.contains(&error) {
            distinct.push(error);
        }
    }
    if distinct.len() > 1 { Some(format!("[{}]", distinct.join(", "))) } else { distinct.pop() }
}
