//! Runs all the policies that match one write, away from the writer, and turns what they find into an answer.

use std::{collections::BTreeMap, sync::Arc};

use muster_cel::{AdmissionInput, PolicyInput};
use muster_model::{Cause, Json, Name, Reason, Status};
use serde_json::Value;

use super::{
    TABLES,
    params::{Misconfigured, Params},
    policy::{Binding, Policy},
};
use crate::{
    Halt,
    object::{Object, parse_stored},
    plugins::Admission,
    webhooks,
};

/// One policy as one binding applies it.
pub struct Case {
    pub policy: Arc<Policy>,
    pub binding: Arc<Binding>,
    pub params: Params,
}

/// All that a verdict depends on.
pub struct Cases {
    /// Each with the `apiVersion` in which its policy wants the objects.
    cases: Vec<(Case, Name)>,
    /// The AdmissionRequest in each of those versions.
    requests: BTreeMap<Name, Value>,
    namespace: Option<Arc<Object>>,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub warnings: Vec<String>,
    /// The first one.
    pub denial: Option<Denial>,
}

#[derive(Clone)]
pub struct Denial {
    policy: Name,
    message: String,
    reason: Reason,
    param_table: Option<Name>,
}

impl Cases {
    pub fn new(request: &Admission) -> Self {
        let namespace = request.cluster.objects.get("namespaces", "", &request.namespace).cloned();
        Self { cases: Vec::new(), requests: BTreeMap::new(), namespace }
    }

    /// `request` is called only for the first case that wants its version.
    pub fn add(
        &mut self,
        case: Case,
        version: &Name,
        request: impl FnOnce() -> Result<Value, Halt>,
    ) -> Result<(), Halt> {
        if !self.requests.contains_key(version) {
            self.requests.insert(version.clone(), request()?);
        }
        self.cases.push((case, version.clone()));
        Ok(())
    }

    pub fn judge(self, request: &Admission) -> Result<Verdict, Halt> {
        if self.cases.is_empty() {
            return Ok(Verdict::default());
        }
        // A stored object is part of the question by its revision.
        let mut revisions = Vec::from_iter(self.namespace.as_ref().map(|namespace| namespace.meta.revision));
        for (Case { policy, binding, params }, _) in &self.cases {
            revisions.extend([policy.revision, binding.revision]);
            revisions.extend(params.found.iter().flatten().map(|(revision, _)| *revision));
        }
        let Self { cases, requests, namespace } = self;
        let what = format!("the admission policies of {}", request.resource.name());
        request.calls.compute(&what, &(&requests, revisions), || {
            let input =
                |(version, attributes): (&Name, &Value)| (version.clone(), webhooks::input_of(request, attributes));
            let inputs: BTreeMap<_, _> = requests.iter().map(input).collect();
            move || run(&cases, &inputs, namespace.as_deref())
        })
    }
}

fn run(cases: &[(Case, Name)], inputs: &BTreeMap<Name, AdmissionInput>, namespace: Option<&Object>) -> Verdict {
    let namespace = namespace.and_then(Object::value_or_log).map(namespace_object).unwrap_or_default();
    let mut verdict = Verdict::default();
    for (case, version) in cases {
        if let Some(admission) = inputs.get(version) {
            verdict.add(case, admission, &namespace);
        }
    }
    verdict
}

/// Kubernetes shows expressions a Namespace without these fields.
fn namespace_object(mut namespace: Value) -> Value {
    namespace.unset("apiVersion");
    namespace.unset("kind");
    namespace.field("metadata").unset("managedFields");
    namespace.field("metadata").unset("ownerReferences");
    namespace
}

impl Verdict {
    fn add(&mut self, case: &Case, admission: &AdmissionInput, namespace: &Value) {
        let Case { policy, binding, params } = case;
        let alone = format!("ValidatingAdmissionPolicy '{}'", policy.name);
        let bound = format!("{alone} with binding '{}'", binding.name);
        // A fault in the configuration denies the write, whatever the binding's actions are.
        let found = match &params.found {
            Ok(found) => found,
            Err(_) if policy.fails_open() => return,
            Err(Misconfigured::Policy(why)) => {
                return self.deny(case, &alone, &format!("failed to configure policy: {why}"), Reason::Invalid);
            }
            Err(Misconfigured::Binding(why)) => {
                return self.deny(case, &bound, &format!("failed to configure binding: {why}"), Reason::Invalid);
            }
        };
        for (_, text) in found {
            let params = parse_stored(text).unwrap_or_default();
            for objection in policy.objections(&PolicyInput { admission, params: &params, namespace }) {
                if objection.always_denies || binding.has_action("Deny") {
                    self.deny(case, &bound, &objection.message, objection.reason);
                } else if binding.has_action("Warn") {
                    self.warnings.push(format!("Validation failed for {bound}: {}", objection.message));
                }
            }
        }
    }

    fn deny(&mut self, case: &Case, who: &str, why: &str, reason: Reason) {
        self.denial.get_or_insert_with(|| Denial {
            policy: case.policy.name.clone(),
            message: format!("{who} denied request: {why}"),
            reason,
            param_table: case.params.table.clone(),
        });
    }
}

impl Denial {
    /// It is worded as a 403, whichever reason and code it has.
    pub fn into_status(self, request: &Admission, object: &Value) -> Status {
        let forbidden = request.forbid(object, &self.message);
        Status { details: forbidden.details, ..Status::new(self.reason, forbidden.message) }
            .caused_by(Cause { message: self.message, ..Cause::default() })
            .due_to("ValidatingAdmissionPolicy", &self.policy)
            .depending_on(TABLES.into_iter().chain(self.param_table.as_deref()))
    }
}
