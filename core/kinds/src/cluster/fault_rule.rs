//! Muster's own kind, which makes some requests of one user go wrong. The gateway carries it out.

use muster_model::{Json, Time};
use serde_json::Value;

use super::simulation_rule::duration;
use crate::{
    Column,
    check::Field,
    kind::{Kind, clear_status},
    table::{AGE, NAME, age, joined, or, row, texts},
};

const FAULTS: &[&str] = &["Conflict", "Cut", "HoldReply", "Lag", "LoseReply", "Refuse"];
const WRITE_VERBS: &[&str] = &["create", "delete", "deletecollection", "patch", "update"];

pub static FAULT_RULE: Kind = Kind {
    prepare_create: clear_status,
    validate: |rule, old| validate(rule.at("spec"), old),
    validate_status: |status, _, _| status.at("hits").not_negative(),
    columns: &[
        NAME,
        Column::text("User", "Whose requests go wrong."),
        Column::text("Fault", "How they go wrong."),
        Column::text("Match", "Which requests the rule is about."),
        Column::integer("Hits", "How many writes have gone wrong so far."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

fn validate(spec: Field, old: Option<&Value>) {
    // A rule counts writes from its creation, so a changed rule would have a count that belongs to another.
    if let Some(old) = old {
        return spec.immutable(&old["spec"]);
    }
    spec.at("user").need();
    spec.at("fault").need_one_of(FAULTS);
    let fault = spec["fault"].str();
    if fault == "Lag" {
        spec.at("delay").need_syntax(duration);
    } else {
        spec.at("delay").forbid("only a Lag has a delay");
    }
    if matches!(fault, "Lag" | "Cut") {
        for field in ["nth", "times", "match.verbs"] {
            spec.at(field).forbid("a Lag or a Cut is about watches, and lasts until the rule is deleted");
        }
        return;
    }
    spec.at("match.verbs").each().for_each(|verb| verb.one_of(WRITE_VERBS));
    for field in ["nth", "times"] {
        spec.at(field).allow_at_least(1, "must be at least 1");
    }
}

fn cells(rule: &Value, now: Time) -> Vec<Value> {
    let spec = &rule["spec"];
    let matching = &spec["match"];
    let verbs = joined(texts(&matching["verbs"]), ",");
    let parts = [&verbs, matching["resource"].str(), matching["namespace"].str(), matching["name"].str()];
    let parts = joined(parts.into_iter().filter(|part| !part.is_empty()), " ");
    row![
        rule,
        spec["user"].str(),
        spec["fault"].str(),
        or(&parts, "<all>"),
        rule["status"]["hits"].int(),
        age(rule, now)
    ]
}
