//! ValidatingAdmissionPolicies and their bindings. A policy's expressions are compiled when it is written.

use std::collections::BTreeSet;

use muster_cel::{PolicyScope, Purpose};
use muster_model::{Json, Time, names};
use serde_json::Value;

use super::admission::{
    FAILURE_POLICIES, MATCH_POLICIES, VALIDATING_WEBHOOKS, default_matching, validate_conditions, validate_rule,
};
use crate::{
    Column,
    check::{Field, holds},
    fill::{fill, visit},
    kind::{Kind, clear_status},
    metadata, selector, syntax,
    table::{AGE, NAME, age, or, row},
};

const MAX_AUDIT_ANNOTATIONS: usize = 20;
const MAX_ANNOTATION_BYTES: usize = 5 << 10;
/// No variable may be named after one of CEL's own words.
const RESERVED_WORDS: &str = "true false null in as break const continue else for function if import let loop package \
    namespace return var void while";

pub static POLICY: Kind = Kind {
    defaults: |policy| {
        fill(policy, "spec.failurePolicy", "Fail");
        visit(policy, "spec.matchConstraints", &mut default_matching);
    },
    prepare_create: clear_status,
    validate: validate_policy,
    validate_status: |status, _, _| metadata::conditions(status.at("conditions")),
    generation: &["spec"],
    columns: &[
        NAME,
        Column::integer("Validations", "How many checks it makes."),
        Column::text("ParamKind", "The kind of its parameters."),
        AGE,
    ],
    cells: policy_cells,
    ..VALIDATING_WEBHOOKS
};

pub static POLICY_BINDING: Kind = Kind {
    defaults: |binding| visit(binding, "spec.matchResources", &mut default_matching),
    validate: |binding, _| validate_binding(binding.at("spec")),
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("PolicyName", "The policy that it applies."),
        Column::text("ParamRef", "The parameters that it gives the policy."),
        AGE,
    ],
    cells: binding_cells,
    ..VALIDATING_WEBHOOKS
};

fn validate_matching(matching: Field) {
    matching.at("matchPolicy").one_of(MATCH_POLICIES);
    selector::validate(matching.at("namespaceSelector"));
    selector::validate(matching.at("objectSelector"));
    for list in ["resourceRules", "excludeResourceRules"] {
        for rule in matching.at(list).each() {
            let mut seen = BTreeSet::new();
            for name in rule.at("resourceNames").each() {
                name.syntax(syntax::path_segment);
                name.unique(&mut seen);
            }
            validate_rule(rule);
        }
    }
}

fn validate_policy(policy: Field, old: Option<&Value>) {
    let spec = policy.at("spec");
    spec.at("failurePolicy").one_of(FAILURE_POLICIES);
    if let Some(kind) = spec.some("paramKind") {
        validate_param_kind(kind);
    }
    let matching = spec.at("matchConstraints");
    if matching.need() {
        validate_matching(matching);
        matching.at("resourceRules").need();
    }

    // A policy that was stored without being compiled can still be labelled, or have its finalizers taken off.
    let is_new = old.is_none_or(|old| old["spec"] != *spec.value);
    let mut scope = PolicyScope::new(spec["paramKind"].is_set());
    let compile = |scope: &PolicyScope, purpose, expression: Field, source: &str| {
        if is_new && let Some(why) = scope.compile(purpose, source).compile_error() {
            expression.not_compiled(source, why);
        }
    };
    validate_conditions(spec.at("matchConditions"), |expression| {
        compile(&scope, Purpose::MatchCondition, expression, expression.str().trim());
    });
    for variable in spec.at("variables").each() {
        let name = variable.at("name");
        if need_text(name, "name is not specified") && !is_identifier(name.str()) {
            name.invalid("must be a valid CEL identifier");
        }
        let expression = variable.at("expression");
        if need_text(expression, "expression is not specified")
            && let Some(why) = scope.add_variable(name.str(), expression.str())
            && is_new
        {
            expression.not_compiled(expression.str(), why);
        }
    }
    if spec["validations"].is_null() && spec["auditAnnotations"].is_null() {
        for name in ["validations", "auditAnnotations"] {
            spec.at(name).required("validations or auditAnnotations must contain at least one item");
        }
    }
    let compile = |purpose, expression: Field, source: &str| compile(&scope, purpose, expression, source);
    for validation in spec.at("validations").each() {
        validate_validation(validation, &compile);
    }
    validate_audit_annotations(spec.at("auditAnnotations"), policy["metadata"]["name"].str(), &compile);
}

/// Reports a source that does not compile, at its field.
type Compile<'a> = &'a dyn Fn(Purpose, Field, &str);

/// Like [`Field::need_because`], but blanks do not count.
fn need_text(field: Field, detail: &str) -> bool {
    let has_text = !field.str().trim().is_empty();
    if !has_text {
        field.required(detail);
    }
    has_text
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !RESERVED_WORDS.split_whitespace().any(|word| word == name)
}

fn validate_param_kind(param_kind: Field) {
    let api_version = param_kind.at("apiVersion");
    if api_version.need() {
        match api_version.str().split_once('/').unwrap_or(("", api_version.str())) {
            (_, version) if version.contains('/') => {
                api_version.invalid(&format!("unexpected GroupVersion string: {}", api_version.str()));
            }
            (group, version) => {
                let faults = if group.is_empty() { Vec::new() } else { names::dns_subdomain(group) };
                if !faults.is_empty() {
                    api_version.invalid_as(group, &faults.join(","));
                }
                let faults = syntax::dns_1035_label(version);
                if version.is_empty() {
                    api_version.invalid("version must be specified");
                } else if !faults.is_empty() {
                    api_version.invalid_as(version, &faults.join(","));
                }
            }
        }
    }
    let kind = param_kind.at("kind");
    let faults = syntax::dns_1035_label(&kind.str().to_lowercase());
    if kind.need() && !faults.is_empty() {
        kind.invalid(&format!("may have mixed case, but should otherwise match: {}", faults.join(",")));
    }
}

fn validate_validation(validation: Field, compile: Compile) {
    let expression = validation.at("expression");
    if need_text(expression, "expression is not specified") {
        compile(Purpose::Validation, expression, expression.str());
    }
    if let Some(expression) = validation.some("messageExpression") {
        match expression.str().trim() {
            "" => expression.invalid("must be non-empty if specified"),
            _ => compile(Purpose::Message, expression, expression.str()),
        }
    }
    if let Some(message) = validation.some("message") {
        match message.str().trim() {
            "" => message.invalid("must be non-empty if specified"),
            text if text.contains(['\n', '\r']) => message.invalid("must not contain line breaks"),
            _ => {}
        }
    }
    validation.at("reason").allow_one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn validate_audit_annotations(annotations: Field, policy: &str, compile: Compile) {
    if annotations.len() > MAX_AUDIT_ANNOTATIONS {
        annotations.invalid(&format!("must not have more than {MAX_AUDIT_ANNOTATIONS} auditAnnotations"));
    }
    let mut seen = BTreeSet::new();
    for annotation in annotations.each() {
        let key = annotation.at("key");
        let whole_key = Value::from(format!("{policy}/{}", key.str()));
        key.holding(&whole_key).syntax(names::qualified_name);
        let expression = annotation.at("valueExpression");
        let source = expression.str().trim();
        if source.len() > MAX_ANNOTATION_BYTES {
            expression.required(&format!("must not exceed {MAX_ANNOTATION_BYTES} bytes in length"));
        } else if need_text(expression, "valueExpression is not specified") {
            compile(Purpose::AuditAnnotation, expression, source);
        }
        key.unique(&mut seen);
    }
}

fn validate_binding(spec: Field) {
    spec.at("policyName").need_syntax(names::dns_subdomain);
    if let Some(parameters) = spec.some("paramRef") {
        let name = parameters.at("name");
        let written = parameters.at("selector");
        name.allow_syntax(syntax::path_segment);
        if written.is_set() {
            name.forbid("name and selector are mutually exclusive");
        }
        selector::validate(written);
        if name.is_set() {
            written.forbid("name and selector are mutually exclusive");
        } else if written.is_null() {
            parameters.required("one of name or selector must be specified");
        }
        parameters.at("parameterNotFoundAction").need_one_of(&["Deny", "Allow"]);
    }
    if let Some(matching) = spec.some("matchResources") {
        validate_matching(matching);
    }
    let actions = spec.at("validationActions");
    let mut seen = BTreeSet::new();
    for action in actions.each() {
        action.one_of(&["Audit", "Deny", "Warn"]);
        action.unique(&mut seen);
    }
    if holds(&actions, "Deny") && holds(&actions, "Warn") {
        actions.invalid("must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)");
    }
    actions.need_because("at least one validation action is required");
}

fn policy_cells(policy: &Value, now: Time) -> Vec<Value> {
    let kind = match &policy["spec"]["paramKind"] {
        Value::Null => "<unset>".into(),
        kind => format!("{}/{}", kind["apiVersion"].str(), kind["kind"].str()),
    };
    row![policy, policy["spec"]["validations"].items().len(), kind, age(policy, now)]
}

fn binding_cells(binding: &Value, now: Time) -> Vec<Value> {
    let reference = &binding["spec"]["paramRef"];
    let parameters = match reference["name"].as_str() {
        Some(name) => format!("{}/{name}", or(reference["namespace"].str(), "*")),
        None if reference["selector"].is_set() => selector::cell(&reference["selector"]),
        None => "<unset>".into(),
    };
    row![binding, binding["spec"]["policyName"].str(), parameters, age(binding, now)]
}
