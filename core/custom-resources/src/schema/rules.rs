//! `x-kubernetes-validations`: running a schema's CEL rules on an object.

use std::sync::OnceLock;

use muster_cel::{Fault, Inputs, MAX_EXPRESSION_COST, MAX_PATTERN_BYTES, Patterns, Program, Rejection, Shape};
use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Schema, validate::NOWHERE};
use crate::json_path::JsonPath;

/// Kubernetes' limit on the cost of all the rules that run for one object.
const MAX_OBJECT_COST: u64 = 10_000_000;
/// After one of these errors no rule runs, because it might meet a value that its schema does not allow.
const BLOCKING: [&str; 5] =
    ["FieldValueNotSupported", "FieldValueRequired", "FieldValueTooLong", "FieldValueTooMany", "FieldValueTypeInvalid"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub rule: String,
    pub message: String,
    pub message_expression: String,
    pub reason: Option<String>,
    pub field_path: String,
    pub optional_old_self: Option<bool>,
    #[serde(skip)]
    program: OnceLock<Result<Program, Rejection>>,
    #[serde(skip)]
    message_program: OnceLock<Result<Program, Rejection>>,
}

impl Rule {
    pub fn program(&self) -> Result<&Program, &Rejection> {
        self.program.get_or_init(|| Program::parse(&self.rule)).as_ref()
    }

    pub fn message_program(&self) -> Result<&Program, &Rejection> {
        self.message_program.get_or_init(|| Program::parse(&self.message_expression)).as_ref()
    }

    /// Says so if Muster cannot evaluate the rule.
    pub fn warning(&self) -> Option<String> {
        let function = self.program().ok()?.unknown_function()?;
        Some(format!(
            "Muster does not check the rule {}: it lacks the function {function}",
            muster_model::quote(self.rule.trim())
        ))
    }

    fn report_failure(&self, kind: &str, at: Path, computed_message: Option<&str>, errors: &mut Errors) {
        let fixed = || match self.message.trim() {
            "" => format!("failed rule: {}", self.rule.trim()),
            message => message.to_owned(),
        };
        let message =
            computed_message.filter(|text| !text.is_empty() && !text.contains('\n')).map_or_else(fixed, str::to_owned);
        let inner = JsonPath::parse(&self.field_path).unwrap_or_default();
        let step = |path: String, name: &str| match (path.is_empty(), self.field_path.contains(&format!("['{name}']")))
        {
            (true, _) => name.to_owned(),
            (false, true) => format!("{path}[{name}]"),
            (false, false) => format!("{path}.{name}"),
        };
        let path = inner.fields().unwrap_or_default().into_iter().fold(at.to_string(), step);
        let at = if path.is_empty() { NOWHERE } else { Path::new(&path) };
        match self.reason.as_deref() {
            Some("FieldValueForbidden") => errors.forbidden(at, &message),
            Some("FieldValueRequired") => errors.required(at, &message),
            Some("FieldValueDuplicate") => errors.duplicate(at, kind),
            _ => errors.invalid(at, kind, &message),
        }
    }
}

impl Shape for Schema {
    fn kind(&self) -> &str {
        if self.is_int_or_string { "" } else { &self.kind }
    }

    fn format(&self) -> &str {
        &self.format
    }

    fn items(&self) -> Option<&dyn Shape> {
        Some(self.item()?)
    }

    fn values(&self) -> Option<&dyn Shape> {
        Some(self.entry()?)
    }

    fn field(&self, name: &str) -> Option<&dyn Shape> {
        Some(self.visible_field(name)?)
    }

    fn is_unordered(&self) -> bool {
        self.is_list_of("set") || self.is_list_of("map")
    }
}

/// What the rules of one object may still spend.
struct Budget {
    cost: u64,
    patterns: Patterns,
}

/// No more rules may run.
struct OutOfBudget;

impl Schema {
    /// `errors` holds what validation has found so far.
    pub(crate) fn run_rules(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        if errors.iter().any(|error| BLOCKING.contains(&error.reason)) {
            let why = "some validation rules were not checked because the object was invalid; \
                       correct the existing errors to complete validation";
            return errors.invalid(NOWHERE, &Value::Null, why);
        }
        let mut budget = Budget { cost: MAX_OBJECT_COST, patterns: Patterns::default() };
        // Running out is reported where it happens.
        let _ = self.run_within(object, old, false, Path::ROOT, &mut budget, errors);
    }

    fn run_within(
        &self,
        value: &Value,
        old: Option<&Value>,
        is_in_unchanged: bool,
        at: Path,
        budget: &mut Budget,
        errors: &mut Errors,
    ) -> Result<(), OutOfBudget> {
        if value.is_null() {
            return Ok(());
        }
        let is_unchanged = is_in_unchanged || old == Some(value);
        for rule in &self.rules {
            let Some(program) = rule.program().ok().filter(|program| program.unknown_function().is_none()) else {
                continue;
            };
            let inputs = Inputs {
                schema: self,
                value,
                old: old.filter(|old| old.is_set()),
                is_old_optional: rule.optional_old_self == Some(true),
            };
            let applies =
                if program.reads_old_self() { inputs.old.is_some() || inputs.is_old_optional } else { !is_unchanged };
            if applies {
                self.run_rule(rule, program, &inputs, at, budget, errors)?;
            }
        }
        if let Some(schema) = self.item() {
            for (index, (item, old)) in self.pair_items(value, old).into_iter().enumerate() {
                schema.run_within(item, old, is_unchanged, at.index(index), budget, errors)?;
            }
        }
        for (name, field) in value.entries() {
            let at = if self.properties.contains_key(name) { at.child(name) } else { at.key(name) };
            if let Some(schema) = self.field(name) {
                schema.run_within(field, old.and_then(|old| old.get(name)), is_unchanged, at, budget, errors)?;
            }
        }
        Ok(())
    }

    fn run_rule(
        &self,
        rule: &Rule,
        program: &Program,
        inputs: &Inputs,
        at: Path,
        budget: &mut Budget,
        errors: &mut Errors,
    ) -> Result<(), OutOfBudget> {
        let allowed = MAX_EXPRESSION_COST.min(budget.cost);
        let mut left = allowed;
        let verdict = program.holds(inputs, &mut left, &mut budget.patterns);
        let computed_message = match rule.message_program() {
            Ok(program) if verdict == Ok(false) => program.text(inputs, &mut left, &mut budget.patterns).ok(),
            _ => None,
        };
        budget.cost -= allowed - left;

        let shown = if rule.message.trim().is_empty() { rule.rule.trim() } else { rule.message.trim() };
        let why = match &verdict {
            Ok(true) => return Ok(()),
            Ok(false) => {
                rule.report_failure(&self.kind, at, computed_message.as_deref().map(str::trim), errors);
                return Ok(());
            }
            Err(Fault::Error(error)) if error.starts_with("no such overload") => {
                format!(
                    "'{error}': call arguments did not match a supported operator, function or macro signature for rule: {shown}"
                )
            }
            Err(Fault::Error(error)) => format!("{error} evaluating rule: {shown}"),
            Err(Fault::TooCostly) if budget.patterns.is_over_limit() => format!(
                "the object's regular expressions take over {} MiB to compile, no further validation rules will be run \
                 after rule: {shown}",
                MAX_PATTERN_BYTES >> 20
            ),
            Err(Fault::TooCostly) if allowed < MAX_EXPRESSION_COST => {
                "validation failed due to running out of cost budget, no further validation rules will be run"
                    .to_owned()
            }
            Err(Fault::TooCostly) => format!(
                "'operation cancelled: actual cost limit exceeded': no further validation rules will be run \
                 due to call cost exceeds limit for rule: {shown}"
            ),
        };
        errors.invalid(if at.to_string().is_empty() { NOWHERE } else { at }, self.kind.as_str(), &why);
        if verdict == Err(Fault::TooCostly) { Err(OutOfBudget) } else { Ok(()) }
    }
}
