//! Webhook configurations and admission policies.

use std::collections::BTreeSet;

use muster_cel::MatchCondition;
use muster_model::{Json, Time, names, quote};
use serde_json::{Map, Value};

use crate::{
    Column,
    check::{Field, holds},
    fill::{fill, visit},
    kind::{Kind, clear_status},
    metadata, selector, syntax,
    table::{AGE, NAME, age, or, row},
};

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const MATCH_POLICIES: &[&str] = &["Equivalent", "Exact"];

pub static VALIDATING_WEBHOOKS: Kind = Kind {
    strict_finalizers: false,
    defaults: default_webhooks,
    validate: |configuration, old| validate_webhooks(configuration.at("webhooks"), old),
    warnings: |configuration, _| warn_of_unknown_functions(configuration),
    generation: &["webhooks"],
    allows_unconditional_update: false,
    columns: &[NAME, Column::integer("Webhooks", "How many webhooks it has."), AGE],
    cells: |configuration, now| row![configuration, configuration["webhooks"].items().len(), age(configuration, now)],
    ..Kind::PLAIN
};

pub static MUTATING_WEBHOOKS: Kind = Kind {
    defaults: |configuration| {
        default_webhooks(configuration);
        fill(configuration, "webhooks.reinvocationPolicy", "Never");
    },
    ..VALIDATING_WEBHOOKS
};

pub static POLICY: Kind = Kind {
    defaults: |policy| {
        fill(policy, "spec.failurePolicy", "Fail");
        visit(policy, "spec.matchConstraints", &mut default_matching);
    },
    prepare_create: clear_status,
    validate: |policy, _| validate_policy(policy.at("spec")),
    validate_status: |status, _, _| metadata::conditions(status.at("conditions")),
    warnings: |_, old| unenforced(old, "Muster stores this admission policy but does not enforce it"),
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
    warnings: |_, old| unenforced(old, "Muster stores this binding but does not enforce admission policies"),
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

fn unenforced(old: Option<&Value>, warning: &str) -> Vec<String> {
    syntax::unless(old.is_some(), warning)
}

fn default_webhooks(configuration: &mut Value) {
    visit(configuration, "webhooks", &mut |webhook| {
        default_matching(webhook);
        webhook.set_default("failurePolicy", "Fail");
        webhook.set_default("timeoutSeconds", 10);
        fill(webhook, "clientConfig.service.port", 443);
    });
}

fn default_matching(matching: &mut Value) {
    matching.set_default("matchPolicy", "Equivalent");
    matching.set_default("namespaceSelector", Map::new());
    matching.set_default("objectSelector", Map::new());
    for path in ["rules.scope", "resourceRules.scope", "excludeResourceRules.scope"] {
        fill(matching, path, "*");
    }
}

/// The expressions of all of a configuration's match conditions.
fn expressions(configuration: &Value) -> impl Iterator<Item = &str> {
    let conditions = configuration["webhooks"].items().iter().flat_map(|webhook| webhook["matchConditions"].items());
    conditions.map(|condition| condition["expression"].str())
}

fn warn_of_unknown_functions(configuration: &Value) -> Vec<String> {
    let warning = |expression: &str| {
        let condition = MatchCondition::compile(expression);
        let function = condition.unknown_function()?;
        Some(format!(
            "Muster cannot evaluate the match condition {}: it lacks the function {function}",
            quote(expression)
        ))
    };
    expressions(configuration).filter_map(warning).collect()
}

/// An expression that is `stored` already is spared, so that its configuration can still be updated.
fn compile_condition(expression: Field, stored: &BTreeSet<&str>) {
    if stored.contains(expression.str()) {
        return;
    }
    let source = expression.str().trim();
    if let Some(why) = MatchCondition::compile(source).compile_error() {
        expression.invalid_as(source, why);
    }
}

fn validate_webhooks(webhooks: Field, old: Option<&Value>) {
    let stored_expressions = old.into_iter().flat_map(expressions).collect();
    let mut seen = BTreeSet::new();
    for webhook in webhooks.each() {
        syntax::domain(webhook.at("name"), 3);
        webhook.at("rules").each().for_each(validate_rule);
        webhook.at("failurePolicy").one_of(FAILURE_POLICIES);
        webhook.at("matchPolicy").one_of(MATCH_POLICIES);
        if webhook["sideEffects"].is_null() {
            webhook.at("sideEffects").required("must specify one of None, NoneOnDryRun");
        }
        webhook.at("sideEffects").allow_one_of(&["None", "NoneOnDryRun"]);
        if !(1..=30).contains(&webhook["timeoutSeconds"].int()) {
            webhook.at("timeoutSeconds").invalid("the timeout value must be between 1 and 30 seconds");
        }
        selector::validate(webhook.at("namespaceSelector"));
        selector::validate(webhook.at("objectSelector"));
        webhook.at("reinvocationPolicy").allow_one_of(&["IfNeeded", "Never"]);
        validate_client(webhook.at("clientConfig"));
        validate_conditions(webhook.at("matchConditions"), |expression| {
            compile_condition(expression, &stored_expressions)
        });
        validate_review_versions(webhook.at("admissionReviewVersions"));
        if !webhook.at("name").is_empty() {
            webhook.at("name").unique(&mut seen);
        }
    }
}

fn validate_review_versions(versions: Field) {
    if !versions.need_because("must specify one of v1, v1beta1") {
        return;
    }
    let mut seen = BTreeSet::new();
    for version in versions.each() {
        if seen.insert(version.str()) {
            version.syntax(syntax::dns_1035_label)
        } else {
            version.invalid("duplicate version")
        }
    }
    if !holds(&versions, "v1") && !holds(&versions, "v1beta1") {
        versions.invalid("must include at least one of v1, v1beta1");
    }
}

fn validate_client(client: Field) {
    match (client.some("url"), client.some("service")) {
        (Some(url), None) => {
            let form = "desired format: https://host[/path]";
            let (scheme, rest) = url.str().split_once("://").unwrap_or_default();
            if scheme != "https" {
                url.invalid_as(scheme, &format!("'https' is the only allowed URL scheme; {form}"));
            }
            if rest.is_empty() || rest.starts_with('/') {
                url.invalid_as("", &format!("host must be specified; {form}"));
            }
            let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
            for (part, noun) in
                [(fragment, "fragments"), (rest.split_once('?').unwrap_or_default().1, "query parameters")]
            {
                if !part.is_empty() {
                    url.invalid_as(part, &format!("{noun} are not permitted in the URL"));
                }
            }
        }
        (None, Some(service)) => {
            // Kubernetes reports each of these under the other's name.
            service.at("name").holding(&service["namespace"]).need();
            service.at("namespace").holding(&service["name"]).need();
            if !(1..=65535).contains(&service["port"].int()) {
                service.at("port").invalid("port is not valid: must be between 1 and 65535, inclusive");
            }
            validate_service_path(service.at("path"));
        }
        _ => client.required("exactly one of url or service is required"),
    }
}

fn validate_service_path(path: Field) {
    if matches!(path.str(), "" | "/") {
        return;
    }
    if !path.str().starts_with('/') {
        path.invalid("must start with a '/'");
    }
    let rest = path.str().get(1..).unwrap_or_default();
    for (index, segment) in rest.strip_suffix('/').unwrap_or(rest).split('/').enumerate() {
        match segment {
            "" => path.invalid(&format!("segment[{index}] may not be empty")),
            _ => names::dns_subdomain(segment).iter().for_each(|why| path.invalid(&format!("segment[{index}]: {why}"))),
        }
    }
}

fn validate_rule(rule: Field) {
    let need_list = |name: &str, noun: &str| {
        let list = rule.at(name);
        if list.need() && list.len() > 1 && holds(&list, "*") {
            list.invalid(&format!("if '*' is present, must not specify other {noun}"));
        }
    };
    need_list("operations", "operations");
    rule.at("operations")
        .each()
        .for_each(|operation| operation.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    need_list("apiGroups", "API groups");
    need_list("apiVersions", "API versions");
    rule.at("apiVersions").each().for_each(|version| _ = version.need());
    let resources = rule.at("resources");
    resources.need();
    resources.each().for_each(|resource| _ = resource.need());
    if resources.len() > 1 && holds(&resources, "*/*") {
        resources.invalid("if '*/*' is present, must not specify other resources");
    }
    if holds(&resources, "*") && resources.each().any(|other| other.str() != "*" && !other.str().contains('/')) {
        resources.invalid("if '*' is present, must not specify other resources without subresources");
    }
    rule.at("scope").allow_one_of(&["*", "Cluster", "Namespaced"]);
}

fn validate_conditions(conditions: Field, compile: impl Fn(Field)) {
    conditions.max_items(64);
    let mut seen = BTreeSet::new();
    for condition in conditions.each() {
        if condition["expression"].str().trim().is_empty() {
            condition.at("expression").required("");
        } else {
            compile(condition.at("expression"));
        }
        condition.at("name").need_syntax(names::qualified_name);
        condition.at("name").unique(&mut seen);
    }
}

fn validate_matching(matching: Field) {
    matching.at("matchPolicy").one_of(MATCH_POLICIES);
    selector::validate(matching.at("namespaceSelector"));
    selector::validate(matching.at("objectSelector"));
    matching.at("resourceRules").each().for_each(validate_rule);
    matching.at("excludeResourceRules").each().for_each(validate_rule);
}

fn validate_policy(spec: Field) {
    spec.at("failurePolicy").one_of(FAILURE_POLICIES);
    if let Some(kind) = spec.some("paramKind") {
        kind.need_all(&["apiVersion", "kind"]);
    }
    let matching = spec.at("matchConstraints");
    if matching.need() {
        validate_matching(matching);
        matching.at("resourceRules").need();
    }
    // Policies are not enforced, so their expressions are not compiled.
    validate_conditions(spec.at("matchConditions"), |_| {});
    for variable in spec.at("variables").each() {
        variable.at("name").need_because("name is not specified");
        variable.at("expression").need_because("expression is not specified");
    }
    if spec["validations"].is_null() && spec["auditAnnotations"].is_null() {
        for name in ["validations", "auditAnnotations"] {
            spec.at(name).required("validations or auditAnnotations must contain at least one item");
        }
    }
    for validation in spec.at("validations").each() {
        validation.at("expression").need_because("expression is not specified");
        validation.at("reason").allow_one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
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
