//! FlowSchemas and PriorityLevelConfigurations.

use muster_model::{Json, Time, names};
use serde_json::Value;

use crate::{
    Column,
    check::{Field, holds},
    fill::{fill, fill_zero},
    kind::{Kind, clear_status},
    table::{AGE, NAME, age, condition, or, or_none, row, texts},
};

pub static FLOW_SCHEMA: Kind = Kind {
    defaults: |schema| fill_zero(schema, "spec.matchingPrecedence", 1000),
    prepare_create: clear_status,
    validate: |schema, _| validate_schema(schema.at("spec")),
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
    validate: |level, _| validate_level(level.at("spec")),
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

fn validate_schema(spec: Field) {
    let precedence = spec.at("matchingPrecedence");
    precedence.at_least(1, "must be a positive value");
    if precedence.int() > 10_000 {
        precedence.invalid("must not be greater than 10000");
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
        }
    }
}

fn validate_verbs(verbs: Field) {
    const VERBS: &[&str] =
        &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
    verbs.need_because("verbs must contain at least one value");
    if !holds(&verbs, "*") && !texts(&verbs).all(|verb| VERBS.contains(&verb)) {
        verbs.unsupported(VERBS);
    }
}

fn validate_resource_rule(rule: Field) {
    validate_verbs(rule.at("verbs"));
    rule.at("apiGroups").need_because("resource rules must supply at least one api group");
    rule.at("resources").need_because("resource rules must supply at least one resource");
    let namespaces = rule.at("namespaces");
    if !rule["clusterScope"].is_true() {
        namespaces.need_because("resource rules that are not cluster scoped must supply at least one namespace");
    }
    for name in namespaces.each().filter(|name| name.str() != "*") {
        for problem in names::dns_label(name.str()) {
            name.invalid(&format!("each member of this list must be '*' or a DNS-1123 label; {problem}"));
        }
    }
}

fn validate_url_rule(rule: Field) {
    validate_verbs(rule.at("verbs"));
    let urls = rule.at("nonResourceURLs");
    urls.need_because("nonResourceURLs must contain at least one value");
    for url in urls.each().filter(|url| url.str() != "*" && !url.str().starts_with('/')) {
        url.invalid(if url.is_empty() { "must not be empty" } else { "must start with slash" });
    }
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

fn validate_level(spec: Field) {
    let limited = spec.at("limited");
    match spec["type"].str() {
        "Exempt" => return limited.forbid("must be nil if the type is not Limited"),
        "Limited" => spec.at("exempt").forbid("must be nil if the type is Limited"),
        _ => return spec.at("type").unsupported(&["Exempt", "Limited"]),
    }
    if !limited.need_because("must not be empty when type is Limited") {
        return;
    }
    limited.at("nominalConcurrencyShares").at_least(0, "must be a non-negative integer");
    let response = limited.at("limitResponse");
    let queuing = limited.at("limitResponse.queuing");
    match response["type"].str() {
        "Reject" => queuing.forbid("must be nil if limited.limitResponse.type is not Limited"),
        "Queue" if queuing.need_because("must not be empty if limited.limitResponse.type is Limited") => {
            ["queueLengthLimit", "queues", "handSize"]
                .iter()
                .for_each(|name| queuing.at(name).at_least(1, "must be positive"));
        }
        _ => response.at("type").one_of(&["Queue", "Reject"]),
    }
    if queuing["handSize"].int() > queuing["queues"].int() {
        queuing.at("handSize").invalid(&format!("should not be greater than queues ({})", queuing["queues"]));
    }
    limited.at("lendablePercent").between(0, 100);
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
