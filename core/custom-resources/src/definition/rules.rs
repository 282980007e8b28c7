//! Whether a schema's CEL rules are sound.

use muster_cel::{Program, Wanted};
use muster_model::field::{Errors, Path};

use crate::{Schema, json_path::JsonPath, schema::Rule};

const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

pub fn validate(root: &Schema, at: Path, errors: &mut Errors) {
    validate_within(root, at, None, errors);
}

/// `uncorrelatable` is the outermost list above the schema whose items have no earlier selves.
fn validate_within(schema: &Schema, at: Path, uncorrelatable: Option<&Path>, errors: &mut Errors) {
    let properties = at.child("properties");
    for (name, inner) in &schema.properties {
        validate_within(inner, properties.key(name), uncorrelatable, errors);
    }
    if let Some(inner) = schema.declared_entry() {
        validate_within(inner, at.child("additionalProperties"), uncorrelatable, errors);
    }
    if let Some(inner) = schema.item() {
        let uncorrelatable = uncorrelatable.or((!schema.is_list_of("map")).then_some(&at));
        validate_within(inner, at.child("items"), uncorrelatable, errors);
    }
    let rules = at.child("x-kubernetes-validations");
    for (index, rule) in schema.rules.iter().enumerate() {
        validate_rule(schema, rule, rules.index(index), uncorrelatable, errors);
    }
}

fn validate_rule(schema: &Schema, rule: &Rule, at: Path, uncorrelatable: Option<&Path>, errors: &mut Errors) {
    let is_old_optional = rule.optional_old_self == Some(true);
    if rule.rule.trim().is_empty() {
        return errors.required(at.child("rule"), "rule is not specified");
    }
    if rule.message.trim().contains('\n') {
        errors.invalid(at.child("message"), &rule.message, "message must not contain line breaks");
    }
    if let Some(reason) = rule.reason.as_deref().filter(|reason| !REASONS.contains(reason)) {
        errors.unsupported(at.child("reason"), reason, &REASONS);
    }
    if !rule.field_path.is_empty() && field_at(schema, &rule.field_path).is_none() {
        errors.invalid(at.child("fieldPath"), &rule.field_path, "fieldPath must be a valid path");
    }
    if !rule.message_expression.is_empty()
        && let Err(why) = rule
            .message_program()
            .map_err(Clone::clone)
            .and_then(|program| program.check(schema, is_old_optional, Wanted::Text))
    {
        errors.invalid(
            at.child("messageExpression"),
            &rule.message_expression,
            &why.describe(&rule.message_expression),
        );
    }
    let checked = rule
        .program()
        .map_err(Clone::clone)
        .and_then(|program| program.check(schema, is_old_optional, Wanted::Truth).map(|()| program));
    match (checked.map(Program::reads_old_self), uncorrelatable) {
        (Err(why), _) => errors.invalid(at.child("rule"), &rule.rule, &why.describe(&rule.rule)),
        (Ok(true), Some(list)) => {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            errors.invalid(at.child("rule"), &rule.rule, &why);
        }
        (Ok(false), _) if is_old_optional => {
            errors.invalid(at.child("optionalOldSelf"), true, "may not be set if oldSelf is not used in rule")
        }
        _ => {}
    }
}

fn field_at<'a>(schema: &'a Schema, path: &str) -> Option<&'a Schema> {
    JsonPath::parse(path)?.fields()?.into_iter().try_fold(schema, Schema::field)
}
