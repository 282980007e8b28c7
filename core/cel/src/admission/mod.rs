//! The expressions that decide about a request: a webhook's match conditions here, and those of an admission policy in
//! `policy`. Both see the `variables` of the request. Their objects have no schema, so types are checked only as far as
//! the request's own fields go, and Kubernetes makes no estimate of their cost.

mod policy;
#[cfg(test)]
mod tests;
mod variables;

use std::sync::Arc;

use muster_rbac::{Policy, User};
pub use policy::{MAX_POLICY_COST, PolicyExpression, PolicyInput, PolicyScope, PolicyValue, Purpose};
use serde_json::Value;

use crate::Mode;

/// What an expression runs on. A part that the request lacks is null.
pub struct AdmissionInput {
    pub object: Value,
    pub old_object: Value,
    /// The AdmissionRequest without its two objects, as a webhook would get it. Empty fields such as `subResource` must
    /// be left out: in Kubernetes `has` is false for them, and reading one fails with "no such key".
    pub request: Value,
    pub authorizer: Authorizer,
}

/// The roles and bindings to ask, and the user to ask about.
#[derive(Clone, Default)]
pub struct Authorizer {
    pub policy: Arc<Policy>,
    pub user: Arc<User>,
}

/// One of a webhook's match conditions. It is like one of a policy that has no parameters.
#[derive(Debug)]
pub struct MatchCondition(PolicyExpression);

impl MatchCondition {
    pub fn compile(expression: &str) -> Self {
        Self(PolicyScope::new(false).compile_or(Purpose::MatchCondition, expression, Mode::Running))
    }

    /// Why Kubernetes would refuse to store the condition.
    pub fn compile_error(&self) -> Option<&str> {
        self.0.compile_error()
    }
}

/// Whether all conditions hold. A false one decides even if others fail, but running out of the shared budget is
/// always an error.
pub fn all_match(conditions: &[MatchCondition], admission: &AdmissionInput) -> Result<bool, String> {
    let input = PolicyInput { admission, params: &Value::Null, namespace: &Value::Null };
    PolicyScope::new(false).all_match(conditions.iter().map(|condition| &condition.0), &input)
}
