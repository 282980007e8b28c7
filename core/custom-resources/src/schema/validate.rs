//! Validation against a schema, with the verdicts and in the words of Kubernetes' OpenAPI validator.

use std::{cmp::Ordering, fmt::Display};

use muster_model::{
    Json,
    field::{Errors, Path, Shown, Verbatim},
    formats, quote,
};
use serde_json::{Number, Value};

use super::{Inner, Schema, numbers};

/// How Kubernetes prints the path of the whole object.
pub const NOWHERE: Path = Path::new("<nil>");

/// The check that objects get for a format. Kubernetes 1.34 has the `k8s-` formats, but holds them back for one release
/// so that it can be rolled back.
pub fn check_for_objects(format: &str) -> Option<fn(&str) -> bool> {
    if format.starts_with("k8s") { None } else { formats::check_for(format) }
}

/// One value under validation.
#[derive(Clone, Copy)]
struct Subject<'a> {
    value: &'a Value,
    /// What stood in its place before the update.
    old: Option<&'a Value>,
    at: Path<'a>,
    /// Its path as messages give it, from where validation began.
    name: Path<'a>,
    /// Where validation began. Failures of `anyOf` and the like are reported there.
    start: Path<'a>,
    is_start: bool,
    /// Kubernetes checks a schema's default with a validator that ignores `x-kubernetes-int-or-string`, and that does not
    /// ignore unknown formats.
    is_default: bool,
}

impl<'a> Subject<'a> {
    fn new(value: &'a Value, at: Path<'a>) -> Self {
        let start = if at.to_string().is_empty() { NOWHERE } else { at };
        Self { value, old: None, at, name: Path::ROOT, start, is_start: true, is_default: false }
    }

    fn place(&self) -> Path<'a> {
        if self.is_start { self.start } else { self.at }
    }

    fn fail(&self, errors: &mut Errors, shown: impl Shown, why: impl Display) {
        errors.invalid(self.place(), shown, &format!("{} in body {why}", self.name));
    }

    fn mistyped(&self, errors: &mut Errors, found: &str, wanted: &str) {
        let detail = format!("{} in body must be of type {wanted}: {}", self.name, quote(found));
        errors.add("FieldValueTypeInvalid", self.place(), "Invalid value", Some(&found), &detail);
    }

    fn fail_junctor(&self, errors: &mut Errors, why: impl Display) {
        errors.invalid(self.start, "", &format!("{} must {why}", quote(&self.name.to_string())));
    }
}

/// How many checks a value went through. Of alternatives that all fail, Kubernetes explains the one with the most.
type Score = usize;

/// How a value fared against one alternative of a junctor.
struct Trial {
    errors: Errors,
    score: Score,
}

impl Trial {
    fn report(&self, errors: &mut Errors) -> Score {
        for error in self.errors.iter() {
            errors.add(error.reason, Path::new(&error.field), &error.message, None, "");
        }
        self.score
    }

    /// The first that passed, or else the first that came furthest.
    fn best(trials: &[Self]) -> Option<&Self> {
        let passed = trials.iter().find(|trial| trial.errors.is_empty());
        passed.or_else(|| trials.iter().rev().max_by_key(|trial| trial.score))
    }
}

impl Schema {
    pub(crate) fn validate(&self, value: &Value, old: Option<&Value>, at: Path, errors: &mut Errors) {
        self.check(Subject { old, ..Subject::new(value, at) }, errors);
    }

    pub(crate) fn validate_default(&self, default: &Value, at: Path, errors: &mut Errors) {
        self.check(Subject { is_default: true, ..Subject::new(default, at) }, errors);
    }

    fn check(&self, subject: Subject, errors: &mut Errors) -> Score {
        if subject.old.is_some_and(|old| self.is_unchanged(subject.value, old)) {
            return 0;
        }
        let mut score = self.check_type(subject, errors);
        if subject.value.is_null() {
            self.check_enum(subject, errors);
            return score;
        }
        score += self.check_junctors(subject, errors);
        score += match subject.value {
            Value::String(text) => self.check_text(subject, text, errors),
            Value::Number(number) => self.check_number(subject, number, errors),
            Value::Array(_) => self.check_list(subject, errors),
            _ => 0,
        };
        self.check_enum(subject, errors);
        if subject.value.is_object() {
            score += self.check_object(subject, errors);
        }
        score
    }

    fn check_type(&self, subject: Subject, errors: &mut Errors) -> Score {
        let value = subject.value;
        let wanted = if self.is_int_or_string && !subject.is_default { "integer,string" } else { &self.kind };
        let has_format = !self.format.is_empty() && (subject.is_default || check_for_objects(&self.format).is_some());
        if value.is_null() {
            if !wanted.is_empty() && !self.nullable {
                subject.mistyped(errors, "null", wanted);
                return 0;
            }
            return 1;
        }
        if wanted.is_empty() && !has_format {
            return 0;
        }
        let allows = |kind: &str| wanted.split(',').any(|allowed| allowed == kind);
        let (found, go_number) = type_of(value);
        let fits = allows(found)
            || (found == "integer" && allows("number"))
            || (allows("integer") && value.as_f64().is_some_and(numbers::is_nearly_whole));
        let is_text_or_list = value.is_string() || value.is_array();
        if has_format && !is_text_or_list && !fits && go_number != self.format {
            subject.mistyped(errors, go_number, &self.format);
            return 1;
        }
        // A schema with a format takes any text and any list, unless it is for numbers.
        let is_excused = has_format && is_text_or_list && !allows("number") && !allows("integer");
        if !fits && !is_excused {
            subject.mistyped(errors, found, wanted);
            return 1;
        }
        2
    }

    fn check_enum(&self, subject: Subject, errors: &mut Errors) {
        if self.allowed.is_empty() || self.allowed.iter().any(|allowed| converts_to(subject.value, allowed)) {
            return;
        }
        let as_text = |allowed: &Value| allowed.as_str().map_or_else(|| allowed.to_string(), String::from);
        let texts: Vec<_> = self.allowed.iter().map(as_text).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        match subject.value {
            Value::Number(number) => {
                errors.unsupported(subject.place(), Verbatim(numbers::shown_number(number)), &texts)
            }
            value => errors.unsupported(subject.place(), value, &texts),
        }
    }

    fn check_text(&self, subject: Subject, text: &str, errors: &mut Errors) -> Score {
        let length = text.chars().count() as i64;
        if let Some(most) = self.max_length.filter(|&most| length > most) {
            let unit = if most == 1 { "byte" } else { "bytes" };
            let detail =
                if most < 0 { "value is too long".into() } else { format!("may not be more than {most} {unit}") };
            errors.add("FieldValueTooLong", subject.place(), "Too long", None, &detail);
        } else if let Some(least) = self.min_length.filter(|&least| length < least) {
            subject.fail(errors, text, format_args!("should be at least {least} chars long"));
        } else if let Some(pattern) =
            self.pattern.as_ref().filter(|pattern| !pattern.regex().is_ok_and(|regex| regex.is_match(text)))
        {
            subject.fail(errors, text, format_args!("should match '{}'", pattern.text));
        }
        let check_for = if subject.is_default { formats::check_for } else { check_for_objects };
        let Some(is_in_format) = check_for(&self.format) else { return 1 };
        if !is_in_format(text) {
            subject.mistyped(errors, text, &self.format);
        }
        2
    }

    fn check_number(&self, subject: Subject, number: &Number, errors: &mut Errors) -> Score {
        let fail = |errors: &mut Errors, relation: &str, bound: f64| {
            let bound = numbers::shown_bound(number, bound);
            subject.fail(errors, Verbatim(numbers::shown_number(number)), format_args!("should be {relation} {bound}"));
        };
        if let Some(factor) = self.multiple_of {
            match numbers::is_multiple(number, factor) {
                Some(true) => {}
                Some(false) => fail(errors, "a multiple of", factor),
                None => {
                    let factor = numbers::shown_bound(number, factor);
                    let why = format!("factor MultipleOf declared for {} must be positive: {factor}", subject.name);
                    errors.invalid(subject.place(), Verbatim(factor), &why);
                }
            }
        }
        for (bound, is_exclusive, outside, relation) in [
            (self.minimum, self.exclusive_minimum, Ordering::Less, "greater than"),
            (self.maximum, self.exclusive_maximum, Ordering::Greater, "less than"),
        ] {
            let Some(bound) = bound else { continue };
            let order = numbers::compare(number, bound);
            if is_exclusive && order != outside.reverse() {
                fail(errors, relation, bound);
            } else if order == outside {
                fail(errors, &format!("{relation} or equal to"), bound);
            }
        }
        2
    }

    fn check_list(&self, subject: Subject, errors: &mut Errors) -> Score {
        let mut score = 2;
        if let Some(schema) = self.item() {
            for (index, (value, old)) in self.pair_items(subject.value, subject.old).into_iter().enumerate() {
                let at = subject.at.index(index);
                let name = subject.name.index(index);
                score += schema.check(Subject { value, old, at, name, is_start: false, ..subject }, errors);
            }
        }
        check_count(subject, subject.value.items().len(), self.min_items, self.max_items, errors);
        score
    }

    fn check_object(&self, subject: Subject, errors: &mut Errors) -> Score {
        let mut score = 1;
        check_count(subject, subject.value.entries().count(), self.min_properties, self.max_properties, errors);
        let is_closed = matches!(self.additional_properties, Some(Inner::Flag(false)));
        for (field, value) in subject.value.entries() {
            if let Some(schema) = self.declared_field(field) {
                // A request can name another version than the stored object has, so these two are never spared.
                let is_type_meta = subject.is_start && matches!(field.as_str(), "apiVersion" | "kind");
                let old = if is_type_meta { None } else { subject.old.and_then(|old| old.get(field)) };
                let at = subject.at.child(field);
                let name = subject.name.child(field);
                score += schema.check(Subject { value, old, at, name, is_start: false, ..subject }, errors);
            } else if is_closed {
                let why = format!("{}.{field} in body is a forbidden property", subject.name);
                errors.invalid(subject.place(), field, &why);
            }
        }
        for missing in self.required.iter().filter(|name| subject.value.get(name).is_none()) {
            errors.required(subject.at.child(missing), "");
        }
        score
    }

    /// `anyOf`, `oneOf`, `allOf` and `not`. Nothing inside them is spared for being unchanged.
    fn check_junctors(&self, subject: Subject, errors: &mut Errors) -> Score {
        let attempt = |schema: &Self| {
            let mut errors = Errors::default();
            let score = schema.check(Subject { old: None, ..subject }, &mut errors);
            Trial { errors, score }
        };
        let attempt_all = |schemas: &[Self]| {
            let trials: Vec<_> = schemas.iter().map(attempt).collect();
            let passed = trials.iter().filter(|trial| trial.errors.is_empty()).count();
            (trials, passed)
        };
        // One for the junctors, and three for the steps that every value goes through.
        let mut score = 4;

        let (trials, passed) = attempt_all(&self.any_of);
        if let Some(best) = Trial::best(&trials) {
            if passed == 0 {
                subject.fail_junctor(errors, "validate at least one schema (anyOf)");
            }
            score += best.report(errors);
        }
        let (trials, passed) = attempt_all(&self.one_of);
        let only_one = "validate one and only one schema (oneOf)";
        if passed > 1 {
            subject.fail_junctor(errors, format_args!("{only_one}. Found {passed} valid alternatives"));
        } else if let Some(best) = Trial::best(&trials) {
            if passed == 0 {
                subject.fail_junctor(errors, format_args!("{only_one}. Found none valid"));
            }
            score += best.report(errors);
        }
        let (trials, passed) = attempt_all(&self.all_of);
        score += trials.iter().map(|trial| trial.report(errors)).sum::<Score>();
        if passed < trials.len() {
            let none = if passed == 0 { ". None validated" } else { "" };
            subject.fail_junctor(errors, format_args!("validate all the schemas (allOf){none}"));
        }
        if self.not.as_deref().is_some_and(|schema| attempt(schema).errors.is_empty()) {
            subject.fail_junctor(errors, "not validate the schema (not)");
        }
        score
    }
}

/// Checks the number of a list's items or of an object's fields.
fn check_count(subject: Subject, count: usize, least: Option<i64>, most: Option<i64>, errors: &mut Errors) {
    if let Some(least) = least.filter(|&least| (count as i64) < least) {
        let noun = if subject.value.is_array() { "items" } else { "properties" };
        subject.fail(errors, count, format_args!("should have at least {least} {noun}"));
    }
    if let Some(most) = most.filter(|&most| count as i64 > most) {
        let noun = if most == 1 { "item" } else { "items" };
        let detail = if most < 0 { "has too many items".into() } else { format!("must have at most {most} {noun}") };
        errors.add("FieldValueTooMany", subject.place(), "Too many", Some(&count), &detail);
    }
}

/// Whether a value is a member of an `enum` once Go has converted it to that member's type. So 1.5 passes for 1, and 65 for
/// `A`, but null for nothing.
fn converts_to(value: &Value, member: &Value) -> bool {
    match (value, member) {
        (Value::Null, _) => false,
        (Value::Number(number), Value::Number(member)) => match member.as_i64() {
            Some(integer) => number.as_i64().or(number.as_f64().map(numbers::truncate)) == Some(integer),
            None => number.as_f64() == member.as_f64(),
        },
        (Value::Number(number), Value::String(text)) => number.as_i64().is_some_and(|code| {
            let character = u32::try_from(code).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
            text.chars().eq([character])
        }),
        _ => value == member,
    }
}

/// The value's OpenAPI type, and for a number its type in Go.
fn type_of(value: &Value) -> (&'static str, &'static str) {
    match value {
        Value::Null => ("null", ""),
        Value::Bool(_) => ("boolean", ""),
        Value::Number(number) if number.is_i64() => ("integer", "int64"),
        Value::Number(_) => ("number", "float64"),
        Value::String(_) => ("string", ""),
        Value::Array(_) => ("array", ""),
        Value::Object(_) => ("object", ""),
    }
}
