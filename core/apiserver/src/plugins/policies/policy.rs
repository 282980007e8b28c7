//! A policy and a binding as they are read from the store, and what one run of a policy's expressions finds.

use std::sync::OnceLock;

use muster_cel::{MAX_POLICY_COST, PolicyExpression, PolicyInput, PolicyScope, PolicyValue, Purpose};
use muster_model::{Name, Reason, Revision, selector::Selector};
use serde::{Deserialize, de::DeserializeOwned};

use super::matching::MatchResources;
use crate::object::Object;

/// A longer result of a message expression is not used.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    #[serde(skip)]
    pub name: Name,
    #[serde(skip)]
    pub revision: Revision,
    pub param_kind: Option<ParamKind>,
    pub match_constraints: MatchResources,
    failure_policy: Name,
    match_conditions: Vec<Entry>,
    variables: Vec<Entry>,
    validations: Vec<Entry>,
    audit_annotations: Vec<Entry>,
    /// Made at the first run, which is off the writer.
    #[serde(skip)]
    compiled: OnceLock<Compiled>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamKind {
    pub api_version: Name,
    pub kind: Name,
}

/// An item of any of a policy's lists of expressions.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: Name,
    #[serde(alias = "valueExpression")]
    expression: String,
    message: String,
    message_expression: Option<String>,
    reason: Option<Reason>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    #[serde(skip)]
    pub name: Name,
    #[serde(skip)]
    pub revision: Revision,
    pub policy_name: Name,
    pub param_ref: Option<ParamRef>,
    pub match_resources: MatchResources,
    validation_actions: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamRef {
    pub name: Name,
    pub namespace: Name,
    pub selector: Option<Selector>,
    pub parameter_not_found_action: Name,
}

struct Compiled {
    scope: PolicyScope,
    match_conditions: Vec<PolicyExpression>,
    validations: Vec<PolicyExpression>,
    /// One for each validation that has a message expression.
    messages: Vec<PolicyExpression>,
    audit_annotations: Vec<PolicyExpression>,
}

/// One thing that a policy holds against a write.
pub struct Objection {
    pub message: String,
    pub reason: Reason,
    /// An audit annotation that fails denies the write, whatever the binding's actions are.
    pub always_denies: bool,
}

fn spec_of<T: DeserializeOwned>(object: &Object) -> Option<T> {
    let spec = T::deserialize(&object.value_or_log()?["spec"]);
    spec.inspect_err(|error| tracing::error!(name = %object.meta.name, %error, "a policy or binding cannot be read"))
        .ok()
}

impl Binding {
    pub fn read(object: &Object) -> Option<Self> {
        Some(Self { name: object.meta.name.clone(), revision: object.meta.revision, ..spec_of(object)? })
    }

    pub fn has_action(&self, wanted: &str) -> bool {
        self.validation_actions.iter().any(|action| action == wanted)
    }
}

impl Policy {
    pub fn read(object: &Object) -> Option<Self> {
        Some(Self { name: object.meta.name.clone(), revision: object.meta.revision, ..spec_of(object)? })
    }

    pub fn fails_open(&self) -> bool {
        self.failure_policy == "Ignore"
    }

    /// Runs the policy with one set of parameters.
    pub fn objections(&self, input: &PolicyInput) -> Vec<Objection> {
        self.run(input).unwrap_or_else(|why| self.failure(why).into_iter().collect())
    }

    /// Applies the `failurePolicy` to an expression that gave no answer.
    fn failure(&self, message: String) -> Option<Objection> {
        (!self.fails_open()).then_some(Objection { message, reason: Reason::Invalid, always_denies: false })
    }

    /// An error stands in for all that the policy may have found.
    fn run(&self, input: &PolicyInput) -> Result<Vec<Objection>, String> {
        let compiled = self.compiled.get_or_init(|| self.compile());
        if !compiled.scope.all_match(&compiled.match_conditions, input)? {
            return Ok(Vec::new());
        }
        let run = |purpose, expressions: &[PolicyExpression], budget: &mut u64| {
            compiled.scope.run(purpose, &expressions.iter().collect::<Vec<_>>(), input, budget)
        };
        let mut budget = MAX_POLICY_COST;
        let results = run(Purpose::Validation, &compiled.validations, &mut budget)?;
        let mut messages = run(Purpose::Message, &compiled.messages, &mut budget).map(Vec::into_iter);

        let mut objections = Vec::new();
        for (validation, result) in self.validations.iter().zip(results) {
            let message = match &mut messages {
                Ok(messages) if validation.message_expression.is_some() => Ok(messages.next().and_then(Result::ok)),
                Ok(_) => Ok(None),
                Err(why) => Err(format!("failed messageExpression: {why}")),
            };
            match (result, message) {
                (Err(why), _) | (_, Err(why)) => objections.extend(self.failure(why)),
                (Ok(PolicyValue::Bool(true)), _) => {}
                (_, Ok(computed)) => objections.push(validation.objection(computed)),
            }
        }

        // There is no audit log, so an annotation matters only if it fails.
        let mut budget = MAX_POLICY_COST;
        for result in run(Purpose::AuditAnnotation, &compiled.audit_annotations, &mut budget)? {
            let failure = result.err().and_then(|why| self.failure(why));
            objections.extend(failure.map(|failure| Objection { always_denies: true, ..failure }));
        }
        Ok(objections)
    }

    fn compile(&self) -> Compiled {
        let mut scope = PolicyScope::new(self.param_kind.is_some());
        for variable in &self.variables {
            scope.add_variable(&variable.name, &variable.expression);
        }
        let all =
            |purpose, entries: &[Entry]| entries.iter().map(|it| scope.compile(purpose, &it.expression)).collect();
        let messages = self.validations.iter().filter_map(|validation| validation.message_expression.as_deref());
        Compiled {
            match_conditions: all(Purpose::MatchCondition, &self.match_conditions),
            validations: all(Purpose::Validation, &self.validations),
            messages: messages.map(|source| scope.compile(Purpose::Message, source)).collect(),
            audit_annotations: all(Purpose::AuditAnnotation, &self.audit_annotations),
            scope,
        }
    }
}

impl Entry {
    /// What a validation that does not hold says. `computed` is the value of its message expression.
    fn objection(&self, computed: Option<PolicyValue>) -> Objection {
        let computed = match &computed {
            Some(PolicyValue::Text(text)) => text.trim(),
            _ => "",
        };
        let message = if (1..=MAX_MESSAGE_BYTES).contains(&computed.len()) && !computed.contains('\n') {
            computed.to_owned()
        } else if self.message.trim().is_empty() {
            format!("failed expression: {}", self.expression.trim())
        } else {
            self.message.trim().to_owned()
        };
        Objection { message, reason: self.reason.unwrap_or(Reason::Invalid), always_denies: false }
    }
}
