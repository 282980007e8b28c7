//! Muster's own kind, which says what happens to simulated Pods and Services.

use muster_model::{Json, Time, time::parse_duration};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    kind::Kind,
    pod::resources,
    selector,
    syntax::unless,
    table::{AGE, NAME, age, joined, or, row, scalar_or, texts},
};

const MAX_PATTERNS: usize = 100;

pub static SIMULATION_RULE: Kind = Kind {
    validate: |rule, _| validate(rule.at("spec")),
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("Match", "Which objects the rule is about."),
        Column::text("Effects", "What happens to them."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

fn validate(spec: Field) {
    let matching = spec.at("match");
    let pods = spec.at("pods");
    if pods.entries().chain(spec["services"].entries()).next().is_none() {
        spec.required("a rule needs an effect under `pods` or `services`");
    }
    for patterns in [matching.at("namespaces"), matching.at("images")] {
        if patterns.max_items(MAX_PATTERNS) {
            patterns.each().for_each(|pattern| pattern.need_syntax(one_word));
        }
    }
    if spec["services"].entries().next().is_some() {
        matching.at("images").forbid("a Service has no image: give `services` a rule of its own");
    }
    selector::validate(matching.at("labelSelector"));
    matching.at("percent").allow_between(0, 100);
    for name in ["startDelay", "stopDelay", "runFor"] {
        pods.at(name).allow_syntax(duration);
    }
    pods.at("exitCode").allow_between(0, 255);
    pods.at("reject").max_bytes(128);
    pods.at("sandboxError").max_bytes(1024);
    for name in ["cpu", "memory", "loadCpu"] {
        resources::validate_amount("cpu", pods.at(name));
    }
}

fn one_word(text: &str) -> Vec<String> {
    unless(!text.contains([',', ' ']), "must be one name or pattern, such as 'shop-*'")
}

pub fn duration(text: &str) -> Vec<String> {
    unless(parse_duration(text).is_some(), "must be a duration such as 500ms, 30s or 1h30m")
}

fn cells(rule: &Value, now: Time) -> Vec<Value> {
    let (spec, matching) = (&rule["spec"], &rule["spec"]["match"]);
    let lists = ["namespaces", "images"].into_iter().filter(|name| matching[name].is_set());
    let mut parts: Vec<_> = lists.map(|name| format!("{name}={}", joined(texts(&matching[name]), ","))).collect();
    parts.extend(Some(&matching["labelSelector"]).filter(|labels| !selector::is_empty(labels)).map(selector::cell));
    parts.extend(matching["annotations"].entries().map(|(key, value)| format!("{key}={}", value.str())));
    parts.extend(matching["percent"].as_i64().map(|percent| format!("{percent}%")));
    let shown = |value: &Value| value.as_bool().map_or_else(|| scalar_or(value, ""), |flag| flag.to_string());
    let effects = spec["pods"].entries().chain(spec["services"].entries());
    let effects = joined(effects.map(|(name, value)| format!("{name}={}", shown(value))), ",");
    row![rule, or(&parts.join(" "), "<all>"), effects, age(rule, now)]
}
