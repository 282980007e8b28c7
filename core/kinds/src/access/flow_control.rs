//! FlowSchemas and PriorityLevelConfigurations.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::{Value, json};

use crate::{
    Column,
    check::{Field, holds},
    fill::{fill, fill_zero},
    kind::{Kind, clear_status},
    metadata,
    table::{AGE, NAME, age, condition, or, or_none, row, texts},
};

pub static FLOW_SCHEMA: Kind = Kind {
    defaults: |schema| fill_zero(schema, "spec.matchingPrecedence", 1000),
    prepare_create: clear_status,
    prepare_status: metadata::keep,
    validate: |schema, _| validate_schema(schema.at("spec"), schema["metadata"]["name"].str()),
    validate_status: |status, _, _| {
        let mut seen = BTreeSet::new();
        for condition in status.at("conditions").each() {
            condition.at("type").unique(&mut seen);
            condition.at("type").need();
        }
    },
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("PriorityLevel", "The level that its requests get."),
        Column::text("MatchingPrecedence", "Its place among the schemas; the lowest is tried first."),
        Column::text("DistinguisherMethod", "How its requests are split into flows."),
        AGE,
        Column::text("MissingPL", "Whether its priority level is missing."),
    ],
    cells: schema_cells,
    ..Kind::PLAIN
};

pub static PRIORITY_LEVEL: Kind = Kind {
    defaults: default_level,
    validate: |level, _| validate_level(level.at("spec"), level["metadata"]["name"].str()),
    columns: &[
        NAME,
        Column::text("Type", "Exempt or Limited."),
        Column::text("NominalConcurrencyShares", "Its share of the server."),
        Column::text("Queues", "How many queues it has."),
        Column::text("HandSize", "How many queues a flow can use."),
        Column::text("QueueLengthLimit", "How many requests a queue holds."),
        AGE,
    ],
    cells: level_cells,
    ..FLOW_SCHEMA
};

fn validate_schema(spec: Field, name: &str) {
    let precedence = spec.at("matchingPrecedence");
    precedence.at_least(1, "must be a positive value");
    if precedence.int() > 10_000 {
        precedence.invalid("must not be greater than 10000");
    }
    if precedence.int() == 1 && name != "exempt" {
        precedence.invalid("only the schema named 'exempt' may have matchingPrecedence 1");
    }
    let methods = ["ByNamespace", "ByUser"];
    if let Some(method) = spec.some("distinguisherMethod").filter(|method| !methods.contains(&method["type"].str())) {
        method.at("type").holding(&method).unsupported(&methods);
    }
    let level = spec.at("priorityLevelConfiguration.name");
    if level.need_because("must reference a priority level") {
        level.syntax(names::dns_subdomain);
    }
    for rule in spec.at("rules").each() {
        rule.at("subjects").need_because("subjects must contain at least one value");
        rule.at("subjects").each().for_each(validate_subject);
        if rule["resourceRules"].is_null() && rule["nonResourceRules"].is_null() {
            rule.required("at least one of resourceRules and nonResourceRules has to be non-empty");
        }
        rule.at("resourceRules").each().for_each(validate_resource_rule);
        rule.at("nonResourceRules").each().for_each(validate_url_rule);
    }
    if mandatory_schema(name).is_some_and(|fixed| fixed != *spec) {
        spec.invalid(&format!("spec of '{name}' must equal the fixed value"));
    }
}

/// The spec of a FlowSchema that Kubernetes depends on, and lets nobody change.
fn mandatory_schema(name: &str) -> Option<Value> {
    let (precedence, method, groups): (_, _, &[_]) = match name {
        "exempt" => (1, None, &["system:masters"]),
        "catch-all" => (10_000, Some(json!({"type": "ByUser"})), &["system:unauthenticated", "system:authenticated"]),
        _ => return None,
    };
    let subjects: Vec<_> = groups.iter().map(|group| json!({"kind": "Group", "group": {"name": group}})).collect();
    let everything = json!({
        "subjects": subjects,
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": true, "namespaces": ["*"]}],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    });
    let mut spec =
        json!({"priorityLevelConfiguration": {"name": name}, "matchingPrecedence": precedence, "rules": [everything]});
    spec.set("distinguisherMethod", method);
    Some(spec)
}

fn validate_subject(subject: Field) {
    const MEMBERS: [(&str, &str); 3] = [("ServiceAccount", "serviceAccount"), ("User", "user"), ("Group", "group")];
    if !MEMBERS.iter().any(|(kind, _)| subject["kind"] == *kind) {
        return subject.at("kind").unsupported(&["Group", "ServiceAccount", "User"]);
    }
    for (kind, name) in MEMBERS {
        let member = subject.at(name);
        if subject["kind"] != kind {
            member.forbid(&format!("{name} is forbidden when subject kind is not '{kind}'"));
        } else if member.need_because(&format!("{name} is required when subject kind is '{kind}'")) {
            member.at("name").need();
            if kind == "ServiceAccount" {
                validate_account(member);
            }
        }
    }
}

fn validate_account(account: Field) {
    if !matches!(account["name"].str(), "" | "*") {
        account.at("name").syntax(names::dns_subdomain);
    }
    if account.at("namespace").need_because("must specify namespace for service account") {
        account.at("namespace").syntax(names::dns_label);
    }
}

/// Whether a list has `*`, which must then be all that it has.
fn is_wildcard(list: Field, noun: &str) -> bool {
    if holds(&list, "*") && list.len() > 1 {
        list.invalid(&format!("if '*' is present, must not specify other {noun}"));
    }
    holds(&list, "*")
}

fn validate_verbs(verbs: Field) {
    const VERBS: &[&str] =
        &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
    verbs.need_because("verbs must contain at least one value");
    if !is_wildcard(verbs, "verbs") && !texts(&verbs).all(|verb| VERBS.contains(&verb)) {
        verbs.unsupported(VERBS);
    }
}

fn validate_resource_rule(rule: Field) {
    validate_verbs(rule.at("verbs"));
    rule.at("apiGroups").need_because("resource rules must supply at least one api group");
    is_wildcard(rule.at("apiGroups"), "api groups");
    rule.at("resources").need_because("resource rules must supply at least one resource");
    is_wildcard(rule.at("resources"), "resources");
    let namespaces = rule.at("namespaces");
    if !rule["clusterScope"].is_true() {
        namespaces.need_because("resource rules that are not cluster scoped must supply at least one namespace");
    }
    if is_wildcard(namespaces, "namespaces") {
        return;
    }
    for name in namespaces.each() {
        for problem in names::dns_label(name.str()) {
            name.invalid(&format!("each member of this list must be '*' or a DNS-1123 label; {problem}"));
        }
    }
}

fn validate_url_rule(rule: Field) {
    validate_verbs(rule.at("verbs"));
    let urls = rule.at("nonResourceURLs");
    urls.need_because("nonResourceURLs must contain at least one value");
    if !is_wildcard(urls, "non-resource URLs") {
        urls.each().for_each(|url| url.syntax(url_path));
    }
}

fn url_path(path: &str) -> Vec<String> {
    let problems = [
        (path.is_empty(), "must not be empty"),
        (!path.starts_with('/'), "must start with slash"),
        (path.contains(' '), "must not contain white-space"),
        (path.contains("//"), "must not contain double slash"),
        (path.strip_suffix("/*").unwrap_or(path).contains('*'), "wildcard can only do suffix matching"),
    ];
    problems.iter().filter(|(applies, _)| *applies).take(1).map(|(_, problem)| (*problem).into()).collect()
}

fn default_level(level: &mut Value) {
    fill(level, "spec.exempt.nominalConcurrencyShares", 0);
    fill(level, "spec.exempt.lendablePercent", 0);
    fill(level, "spec.limited.nominalConcurrencyShares", 30);
    fill(level, "spec.limited.lendablePercent", 0);
    fill_zero(level, "spec.limited.limitResponse.queuing.handSize", 8);
    fill_zero(level, "spec.limited.limitResponse.queuing.queues", 64);
    fill_zero(level, "spec.limited.limitResponse.queuing.queueLengthLimit", 50);
}

fn validate_level(spec: Field, name: &str) {
    if (name == "exempt") != (spec["type"] == "Exempt") {
        spec.at("type").invalid("must be 'Exempt' if and only if `name` is 'exempt'");
    }
    let limited = spec.at("limited");
    match spec["type"].str() {
        "Exempt" => {
            limited.forbid("must be nil if the type is not Limited");
            validate_shares(spec.at("exempt"));
        }
        "Limited" => {
            spec.at("exempt").forbid("must be nil if the type is Limited");
            if limited.need_because("must not be empty when type is Limited") {
                validate_limited(limited);
            }
        }
        _ => spec.at("type").unsupported(&["Exempt", "Limited"]),
    }
    let catch_all = json!({
        "type": "Limited",
        "limited": {"nominalConcurrencyShares": 5, "lendablePercent": 0, "limitResponse": {"type": "Reject"}},
    });
    if name == "exempt" && (spec["type"] != "Exempt" || limited.is_set()) {
        spec.invalid("spec of 'exempt' except the 'spec.exempt' field must equal the fixed value");
    } else if name == "catch-all" && *spec != catch_all {
        spec.invalid("spec of 'catch-all' must equal the fixed value");
    }
}

fn validate_shares(level: Field) {
    level.at("nominalConcurrencyShares").at_least(0, "must be a non-negative integer");
    level.at("lendablePercent").between(0, 100);
}

fn validate_limited(limited: Field) {
    validate_shares(limited);
    limited.at("borrowingLimitPercent").at_least(0, "if specified, must be a non-negative integer");
    let response = limited.at("limitResponse");
    let queuing = limited.at("limitResponse.queuing");
    match response["type"].str() {
        "Reject" => queuing.forbid("must be nil if limited.limitResponse.type is not Limited"),
        "Queue" if queuing.need_because("must not be empty if limited.limitResponse.type is Limited") => {
            validate_queuing(queuing);
        }
        _ => response.at("type").one_of(&["Queue", "Reject"]),
    }
}

fn validate_queuing(queuing: Field) {
    queuing.at("queueLengthLimit").at_least(1, "must be positive");
    let queues = queuing["queues"].int();
    queuing.at("queues").at_least(1, "must be positive");
    if queues > 10_000_000 {
        queuing.at("queues").invalid("must not be greater than 10000000");
    }
    let hand = queuing.at("handSize");
    let size = hand.int();
    // A flow's hand of queues is dealt from the bits of one hash.
    let bits_needed = (queues as f64).log2() * size as f64;
    if size < 1 {
        hand.invalid("must be positive");
    } else if size > queues {
        hand.invalid(&format!("should not be greater than queues ({queues})"));
    } else if bits_needed > 60.0 {
        hand.invalid(&format!(
            "required entropy bits of deckSize {queues} and handSize {size} should not be greater than 60"
        ));
    }
}

fn schema_cells(schema: &Value, now: Time) -> Vec<Value> {
    let spec = &schema["spec"];
    row![
        schema,
        spec["priorityLevelConfiguration"]["name"].str(),
        spec["matchingPrecedence"].int(),
        or_none(spec["distinguisherMethod"]["type"].str()),
        age(schema, now),
        or(condition(schema, "Dangling")["status"].str(), "?"),
    ]
}

fn level_cells(level: &Value, now: Time) -> Vec<Value> {
    let limited = &level["spec"]["limited"];
    let queuing = &limited["limitResponse"]["queuing"];
    let [shares, queues, hand, length] =
        [&limited["nominalConcurrencyShares"], &queuing["queues"], &queuing["handSize"], &queuing["queueLengthLimit"]]
            .map(|count| if count.is_set() { count.clone() } else { "<none>".into() });
    row![level, level["spec"]["type"].str(), shares, queues, hand, length, age(level, now)]
}
