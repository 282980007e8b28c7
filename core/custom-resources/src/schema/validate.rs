//! Validation against a schema, in the words of Kubernetes' OpenAPI validator.

use std::collections::BTreeSet;

use muster_model::{
    Json,
    field::{Errors, Path, Shown, Verbatim},
    formats, quote,
};
use serde_json::Value;

use super::{Schema, embedded};

/// How Kubernetes prints the path of the whole object.
pub const NOWHERE: Path = Path::new("<nil>");

/// One value under validation.
#[derive(Clone, Copy)]
struct Subject<'a> {
    value: &'a Value,
    old: Option<&'a Value>,
    at: Path<'a>,
    /// Its path as messages give it, from where validation began.
    name: Path<'a>,
    is_root: bool,
}

impl Subject<'_> {
    fn fail(&self, errors: &mut Errors, shown: impl Shown, why: impl std::fmt::Display) {
        errors.invalid(self.place(), shown, &format!("{} in body {why}", self.name));
    }

    fn mistyped(&self, errors: &mut Errors, found: &str, wanted: &str) {
        let detail = format!("{} in body must be of type {wanted}: {}", self.name, quote(found));
        errors.add("FieldValueTypeInvalid", self.place(), "Invalid value", Some(&found), &detail);
    }

    fn place(&self) -> Path<'_> {
        if self.is_root && self.at.to_string().is_empty() { NOWHERE } else { self.at }
    }
}

impl Schema {
    /// Whatever is the same as in `old` passes, so that a tightened schema spares what was stored before.
    pub(crate) fn validate(&self, value: &Value, old: Option<&Value>, at: Path, errors: &mut Errors) {
        self.check(Subject { value, old, at, name: Path::ROOT, is_root: true }, errors);
    }

    fn check(&self, subject: Subject, errors: &mut Errors) {
        let value = subject.value;
        if subject.old == Some(value) || (value.is_null() && self.nullable) {
            return;
        }
        let found = type_of(value);
        let wanted = if self.is_int_or_string { "integer,string" } else { &self.kind };
        if !wanted.is_empty() && !wanted.split(',').any(|kind| kind == found || (kind, found) == ("number", "integer"))
        {
            subject.mistyped(errors, found, wanted);
        }
        self.check_junctors(subject, errors);
        match value {
            Value::String(text) => self.check_text(subject, text, errors),
            Value::Number(number) => self.check_number(subject, number.as_f64().unwrap_or_default(), errors),
            Value::Array(_) => self.check_list(subject, errors),
            Value::Object(_) => self.check_object(subject, errors),
            Value::Null | Value::Bool(_) => {}
        }
        let is_value =
            |allowed: &Value| allowed == value || allowed.as_f64().is_some_and(|number| Some(number) == value.as_f64());
        if !self.allowed.is_empty() && !self.allowed.iter().any(is_value) {
            let texts: Vec<_> = self
                .allowed
                .iter()
                .map(|allowed| allowed.as_str().map_or_else(|| allowed.to_string(), String::from))
                .collect();
            errors.unsupported(subject.place(), value, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    fn check_text(&self, subject: Subject, text: &str, errors: &mut Errors) {
        let length = text.chars().count() as i64;
        if let Some(most) = self.max_length.filter(|&most| length > most) {
            errors.too_long(subject.place(), most.try_into().unwrap_or(0));
        } else if let Some(least) = self.min_length.filter(|&least| length < least) {
            subject.fail(errors, text, format_args!("should be at least {least} chars long"));
        } else if let Some(pattern) =
            self.pattern.as_ref().filter(|pattern| !pattern.regex().is_ok_and(|regex| regex.is_match(text)))
        {
            subject.fail(errors, text, format_args!("should match '{}'", pattern.text));
        }
        if !formats::accepts(&self.format, text) {
            subject.mistyped(errors, text, &self.format);
        }
    }

    fn check_number(&self, subject: Subject, number: f64, errors: &mut Errors) {
        let mut fail =
            |why: &str, bound: f64| subject.fail(errors, subject.value, format_args!("should be {why} {bound}"));
        let is_multiple = |factor: f64| factor > 0.0 && ((number / factor) - (number / factor).round()).abs() < 1e-9;
        if let Some(factor) = self.multiple_of.filter(|&factor| !is_multiple(factor)) {
            fail("a multiple of", factor);
        }
        match self.minimum {
            Some(least) if self.exclusive_minimum && number <= least => fail("greater than", least),
            Some(least) if number < least => fail("greater than or equal to", least),
            _ => {}
        }
        match self.maximum {
            Some(most) if self.exclusive_maximum && number >= most => fail("less than", most),
            Some(most) if number > most => fail("less than or equal to", most),
            _ => {}
        }
    }

    fn check_count(
        subject: Subject,
        count: usize,
        (least, most): (Option<i64>, Option<i64>),
        noun: &str,
        errors: &mut Errors,
    ) {
        if let Some(least) = least.filter(|&least| (count as i64) < least) {
            subject.fail(errors, count, format_args!("should have at least {least} {noun}"));
        }
        if let Some(most) = most.filter(|&most| count as i64 > most) {
            errors.too_many(subject.place(), count, most.try_into().unwrap_or(0));
        }
    }

    fn check_list(&self, subject: Subject, errors: &mut Errors) {
        let mut seen = BTreeSet::new();
        let pairs = self.pair_items(subject.value, subject.old);
        Self::check_count(subject, pairs.len(), (self.min_items, self.max_items), "items", errors);
        for (index, (value, old)) in pairs.into_iter().enumerate() {
            let at = subject.at.index(index);
            let name = subject.name.index(index);
            if let Some(schema) = self.item() {
                schema.check(Subject { value, old, at, name, is_root: false }, errors);
            }
            if let Some(repeated) = self.identity_of(value).and_then(|identity| seen.replace(identity)) {
                errors.duplicate(at, Verbatim(repeated));
            }
        }
    }

    fn check_object(&self, subject: Subject, errors: &mut Errors) {
        let count = subject.value.entries().count();
        Self::check_count(subject, count, (self.min_properties, self.max_properties), "properties", errors);
        for (field, value) in subject.value.entries() {
            if let Some(schema) = self.field(field) {
                let at = subject.at.child(field);
                let name = subject.name.child(field);
                let old = subject.old.and_then(|old| old.get(field));
                schema.check(Subject { value, old, at, name, is_root: false }, errors);
            }
        }
        for missing in self.required.iter().filter(|name| subject.value.get(name).is_none()) {
            errors.required(subject.at.child(missing), "");
        }
        if self.is_resource && !subject.is_root {
            embedded::validate(subject.value, subject.at, errors);
        }
    }

    fn check_junctors(&self, subject: Subject, errors: &mut Errors) {
        let subject = Subject { old: None, ..subject };
        // The faults against each schema that the value fails. Each schema is tried once, however deep they nest.
        let failures = |schemas: &[Schema]| -> Vec<Errors> {
            let faults = schemas.iter().map(|schema| {
                let mut found = Errors::default();
                schema.check(subject, &mut found);
                found
            });
            faults.filter(|found| !found.is_empty()).collect()
        };
        let mut report = |why: &str, faults: &[Errors]| {
            errors.invalid(NOWHERE, "", &format!("{} must {why}", quote(&subject.name.to_string())));
            for fault in faults.iter().flat_map(Errors::iter) {
                errors.add(fault.reason, Path::new(&fault.field), &fault.message, None, "");
            }
        };
        let failed = failures(&self.any_of);
        if !failed.is_empty() && failed.len() == self.any_of.len() {
            report("validate at least one schema (anyOf)", &failed[..1]);
        }
        let failed = failures(&self.one_of);
        match self.one_of.len() - failed.len() {
            0 if !failed.is_empty() => {
                report("validate one and only one schema (oneOf). Found none valid", &failed[..1])
            }
            0 | 1 => {}
            count => {
                report(&format!("validate one and only one schema (oneOf). Found {count} valid alternatives"), &[])
            }
        }
        let failed = failures(&self.all_of);
        if !failed.is_empty() {
            let none = if failed.len() == self.all_of.len() { ". None validated" } else { "" };
            report(&format!("validate all the schemas (allOf){none}"), &failed);
        }
        if self.not.as_deref().is_some_and(|schema| failures(std::slice::from_ref(schema)).is_empty()) {
            report("not validate the schema (not)", &[]);
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_i64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
