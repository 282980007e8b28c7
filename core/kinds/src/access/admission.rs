//! Webhook configurations, and the rules and match conditions that admission policies share with them.

use std::collections::BTreeSet;

use muster_cel::MatchCondition;
use muster_model::{Json, formats::RequestUri, names};
use serde_json::{Map, Value};

use crate::{
    Column,
    check::{Field, holds},
    fill::{fill, visit},
    kind::Kind,
    selector, syntax,
    table::{AGE, NAME, age, row},
};

pub(super) const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
pub(super) const MATCH_POLICIES: &[&str] = &["Equivalent", "Exact"];

pub static VALIDATING_WEBHOOKS: Kind = Kind {
    strict_finalizers: false,
    defaults: default_webhooks,
    validate: |configuration, old| validate_webhooks(configuration.at("webhooks"), old),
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

fn default_webhooks(configuration: &mut Value) {
    visit(configuration, "webhooks", &mut |webhook| {
        default_matching(webhook);
        webhook.set_default("failurePolicy", "Fail");
        webhook.set_default("timeoutSeconds", 10);
        fill(webhook, "clientConfig.service.port", 443);
    });
}

pub(super) fn default_matching(matching: &mut Value) {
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

/// An expression that is `stored` already is spared, so that its configuration can still be updated.
fn compile_condition(expression: Field, stored: &BTreeSet<&str>) {
    if stored.contains(expression.str()) {
        return;
    }
    let source = expression.str().trim();
    if let Some(why) = MatchCondition::compile(source).compile_error() {
        expression.not_compiled(source, why);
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

pub fn validate_client(client: Field) {
    match (client.some("url"), client.some("service")) {
        (Some(url), None) => validate_url(url),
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

fn validate_url(url: Field) {
    let form = "desired format: https://host[/path]";
    let (address, fragment) = url.str().split_once('#').unwrap_or((url.str(), ""));
    let uri = match RequestUri::parse(address) {
        Ok(uri) => uri,
        // A relative URL is a URL too, and is refused for having no scheme and no host.
        Err(_) if !address.contains(':') => RequestUri::default(),
        Err(why) => return url.required(&format!("url must be a valid URL: {why}; {form}")),
    };
    let scheme = uri.scheme.to_ascii_lowercase();
    if scheme != "https" {
        url.invalid_as(scheme, &format!("'https' is the only allowed URL scheme; {form}"));
    }
    if uri.host.is_empty() {
        url.invalid_as("", &format!("host must be specified; {form}"));
    }
    if let Some(user) = uri.user {
        url.invalid_as(user, "user information is not permitted in the URL");
    }
    for (part, noun) in [(fragment, "fragments"), (uri.query.unwrap_or_default(), "query parameters")] {
        if !part.is_empty() {
            url.invalid_as(part, &format!("{noun} are not permitted in the URL"));
        }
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

pub(super) fn validate_rule(rule: Field) {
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

pub(super) fn validate_conditions(conditions: Field, compile: impl Fn(Field)) {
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
