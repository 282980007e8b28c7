//! FlowSchemas and PriorityLevelConfigurations.

use muster_model::{Json, Time, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::{fill, fill_zero},
    kind::{Kind, clear_status},
    table::{AGE, NAME, age, condition, or, or_none, row},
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
    if let Some(method) = spec.some("distinguisherMethod") {
        method.at("type").one_of(&["ByNamespace", "ByUser"]);
    }
    let level = spec.at("priorityLevelConfiguration.name");
    if level.need_because("must reference a priority level") {
        level.syntax(names::dns_subdomain);
    }
    for rule in spec.at("rules").each() {
        rule.at("subjects").need_because("subjects must contain at least one value");
        rule.at("subjects").each().for_each(|subject| subject.at("kind").one_of(&["Group", "ServiceAccount", "User"]));
        if rule["resourceRules"].is_null() && rule["nonResourceRules"].is_null() {
            rule.required("at least one of resourceRules and nonResourceRules has to be non-empty");
        }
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
    limited.at("lendablePercent").between(0, 100);
    let (response, queuing) = (limited.at("limitResponse"), limited.at("limitResponse.queuing"));
    match response["type"].str() {
        "Reject" => queuing.forbid("must be nil if limited.limitResponse.type is not Limited"),
        "Queue" if queuing.need_because("must not be empty if limited.limitResponse.type is Limited") => {
            ["queueLengthLimit", "queues", "handSize"]
                .iter()
                .for_each(|name| queuing.at(name).at_least(1, "must be positive"));
        }
        _ => response.at("type").one_of(&["Queue", "Reject"]),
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
