//! Puts an object to its schema's rules.
//!
//! Every rule runs on every value that it stands on, changed or not, and all share one budget. Rules ratchet: where an
//! update leaves a value as it was, a rule that comes to `false` gives a warning and not an error. That spares neither a
//! rule that reads `oldSelf`, nor one that fails to evaluate.

use std::cell::OnceCell;

use muster_cel::{Budget, Fault, OldSelf, RuleInput};
use muster_model::{
    Json,
    field::{Errors, Path},
};
use serde_json::Value;

use super::Rule;
use crate::{Schema, schema::validate::NOWHERE};

/// Kubernetes' limit on the cost of all the rules that run for one object.
pub const MAX_OBJECT_COST: u64 = 10_000_000;
/// A message expression that gives more bytes than this is passed over for the fixed message.
const MAX_MESSAGE_BYTES: usize = 5 << 10;
/// After one of these errors no rule runs, because it might meet a value that its schema does not allow.
const BLOCKING: [&str; 5] =
    ["FieldValueNotSupported", "FieldValueRequired", "FieldValueTooLong", "FieldValueTooMany", "FieldValueTypeInvalid"];
const NO_FURTHER: &str = "no further validation rules will be run";

/// One value of the object, with its schema and its earlier self.
struct Subject<'a> {
    schema: &'a Schema,
    value: &'a Value,
    old: Option<&'a Value>,
    at: Path<'a>,
    /// The value around this one, if a rule here may be spared along with it.
    parent: Option<&'a Subject<'a>>,
    is_unchanged: OnceCell<bool>,
    may_ratchet: bool,
}

/// No more rules may run. The reason is among the errors.
struct Stop;

/// How long the rules of one object may take.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    /// About a millisecond, and with no rule to compile first.
    Brief,
    /// Up to Kubernetes' limits.
    Full,
}

struct Run<'e> {
    effort: Effort,
    budget: &'e Budget,
    errors: &'e mut Errors,
}

impl Schema {
    /// `errors` holds what validation has found so far.
    pub(crate) fn run_rules(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        let _ = self.run_with(Effort::Full, object, old, errors);
    }

    /// Returns false if the rules need more than a brief effort. The errors that they gave so far then mean nothing.
    pub(crate) fn run_rules_briefly(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) -> bool {
        self.run_with(Effort::Brief, object, old, errors).is_ok()
    }

    fn run_with(&self, effort: Effort, object: &Value, old: Option<&Value>, errors: &mut Errors) -> Result<(), Stop> {
        if errors.iter().any(|error| BLOCKING.contains(&error.reason)) {
            let why = "some validation rules were not checked because the object was invalid; \
                       correct the existing errors to complete validation";
            errors.invalid(NOWHERE, &Value::Null, why);
            return Ok(());
        }
        let budget = if effort == Effort::Brief { Budget::brief() } else { Budget::new(MAX_OBJECT_COST) };
        Run { effort, budget: &budget, errors }.visit(&Subject::root(self, object, old, Path::ROOT))
    }

    /// A default is spared nothing, even where it stands as its own earlier self.
    pub(crate) fn run_rules_on_default(
        &self,
        default: &Value,
        old: Option<&Value>,
        at: Path,
        budget: &Budget,
        errors: &mut Errors,
    ) {
        let subject = Subject { may_ratchet: false, ..Subject::root(self, default, old, at) };
        let _ = Run { effort: Effort::Full, budget, errors }.visit(&subject);
    }
}

impl<'a> Subject<'a> {
    fn root(schema: &'a Schema, value: &'a Value, old: Option<&'a Value>, at: Path<'a>) -> Self {
        Self { schema, value, old, at, parent: None, is_unchanged: OnceCell::new(), may_ratchet: true }
    }

    fn inner(&'a self, schema: &'a Schema, value: &'a Value, old: Option<&'a Value>, at: Path<'a>) -> Self {
        Self { parent: Some(self), may_ratchet: self.may_ratchet, ..Self::root(schema, value, old, at) }
    }

    /// A value without an earlier self, such as an item of a plain list, is spared if the value around it is.
    fn is_spared(&self) -> bool {
        match self.old {
            _ if !self.may_ratchet => false,
            Some(old) => *self.is_unchanged.get_or_init(|| self.schema.is_unchanged(self.value, old)),
            None => self.parent.is_some_and(Subject::is_spared),
        }
    }

    fn old_self(&self) -> Option<&'a Value> {
        self.old.filter(|old| old.is_set())
    }

    fn is_root(&self) -> bool {
        self.at.to_string().is_empty()
    }

    fn invalid(&self, why: &str, errors: &mut Errors) {
        errors.invalid(if self.is_root() { NOWHERE } else { self.at }, &self.schema.kind, why);
    }
}

impl Run<'_> {
    fn visit(&mut self, subject: &Subject) -> Result<(), Stop> {
        let Subject { schema, value, old, ref at, .. } = *subject;
        if value.is_null() {
            return Ok(());
        }
        if !schema.rules.is_empty() && self.budget.cost_left() == 0 {
            subject.invalid(&Fault::OutOfBudget.to_string(), self.errors);
            return Err(Stop);
        }
        if self.effort == Effort::Brief && !schema.rules.iter().all(Rule::is_compiled) {
            return Err(Stop);
        }
        for rule in &schema.rules {
            self.run(rule, subject)?;
        }
        if let Some(item_schema) = schema.item() {
            for (index, (item, old)) in schema.pair_items(value, old).into_iter().enumerate() {
                self.visit(&subject.inner(item_schema, item, old, at.index(index)))?;
            }
        }
        for (name, field) in value.entries() {
            let Some(field_schema) = schema.declared_field(name) else { continue };
            let at = if schema.properties.contains_key(name) { at.child(name) } else { at.key(name) };
            let mut inner = subject.inner(field_schema, field, old.and_then(|old| old.get(name)), at);
            // Reading an object gives it the version and kind that were asked for, so those only seem unchanged.
            inner.may_ratchet &= subject.parent.is_some() || !matches!(name.as_str(), "apiVersion" | "kind");
            self.visit(&inner)?;
        }
        Ok(())
    }

    fn run(&mut self, rule: &Rule, subject: &Subject) -> Result<(), Stop> {
        let expression = match &rule.compiled(subject.schema).rule {
            Ok(expression) => expression,
            Err(why) => {
                subject.invalid(&format!("rule compile error: {why}"), self.errors);
                return Ok(());
            }
        };
        let old = match subject.old_self() {
            old if rule.optional_old_self == Some(true) => OldSelf::Optional(old),
            // A rule about a change has nothing to say of a new value.
            None if expression.reads_old_self => return Ok(()),
            old => OldSelf::Plain(old),
        };
        match expression.holds(&RuleInput { schema: subject.schema, value: subject.value, old }, self.budget) {
            Ok(true) => Ok(()),
            Ok(false) => {
                let message = self.message(rule, subject);
                let report = |errors: &mut Errors| report_failure(rule, subject, &message, errors);
                if !expression.reads_old_self && subject.is_spared() && message != Err(Fault::TooMuchWork) {
                    self.errors.spare(report);
                } else {
                    report(self.errors);
                }
                message.map(drop).map_err(|_| Stop)
            }
            Err(fault) => {
                subject.invalid(&describe(&fault, rule), self.errors);
                if matches!(fault, Fault::Error(_) | Fault::Panic(_)) { Ok(()) } else { Err(Stop) }
            }
        }
    }

    /// What to say of a rule that came to `false`. It fails only if the message expression goes over a limit.
    fn message(&self, rule: &Rule, subject: &Subject) -> Result<String, Fault> {
        let fixed =
            || if rule.message.is_empty() { format!("failed rule: {}", rule.shown()) } else { rule.shown().into() };
        let Some(expression) = &rule.compiled(subject.schema).message else { return Ok(fixed()) };
        // Kubernetes gives a message `oldSelf` only if some rule on the same schema reads it, and never as an optional.
        let reads_old_self =
            |rule: &Rule| rule.compiled(subject.schema).rule.as_ref().is_ok_and(|it| it.reads_old_self);
        let has_old_self = expression.reads_old_self && subject.schema.rules.iter().any(reads_old_self);
        let old = OldSelf::Plain(if has_old_self { subject.old_self() } else { None });
        let is_usable = |text: &str| (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n');
        match expression.text(&RuleInput { schema: subject.schema, value: subject.value, old }, self.budget) {
            Ok(text) if is_usable(text.trim()) => Ok(text.trim().to_owned()),
            Ok(_) | Err(Fault::Error(_) | Fault::Panic(_)) => Ok(fixed()),
            Err(limit) => Err(limit),
        }
    }
}

fn describe(fault: &Fault, rule: &Rule) -> String {
    let shown = rule.shown();
    match fault {
        Fault::Error(why) if why.starts_with("no such overload") => {
            format!(
                "'{why}': call arguments did not match a supported operator, function or macro signature for rule: {shown}"
            )
        }
        Fault::Error(_) | Fault::Panic(_) => format!("{fault} evaluating rule: {shown}"),
        Fault::TooCostly => format!("'{fault}': {NO_FURTHER} due to call cost exceeds limit for rule: {shown}"),
        Fault::OutOfBudget => fault.to_string(),
        Fault::TooMuchWork => format!("{fault}, {NO_FURTHER} after rule: {shown}"),
    }
}

fn report_failure(rule: &Rule, subject: &Subject, message: &Result<String, Fault>, errors: &mut Errors) {
    let inner = subject.schema.shown_field_path(&rule.field_path).unwrap_or_default();
    let at = match inner.as_str() {
        "" if subject.is_root() => NOWHERE,
        "" => subject.at,
        inner => subject.at.child(inner),
    };
    let kind = &subject.schema.kind;
    match (message, rule.reason.as_deref()) {
        (Ok(message), Some("FieldValueForbidden")) => errors.forbidden(at, message),
        (Ok(message), Some("FieldValueRequired")) => errors.required(at, message),
        (Ok(_), Some("FieldValueDuplicate")) => errors.duplicate(at, kind),
        (Ok(message), _) => errors.invalid(at, kind, message),
        (Err(Fault::TooCostly), _) => {
            let source = muster_model::quote(&rule.message_expression);
            errors.invalid(
                at,
                kind,
                &format!("{NO_FURTHER} due to call cost exceeds limit for messageExpression: {source}"),
            );
        }
        (Err(Fault::OutOfBudget), _) => {
            let why = format!("messageExpression evaluation failed due to running out of cost budget, {NO_FURTHER}");
            errors.invalid(at, kind, &why);
        }
        (Err(fault), _) => errors.invalid(at, kind, &describe(fault, rule)),
    }
}
