//! LimitRanges.

use std::collections::BTreeSet;

use muster_model::{Json, Quantity, names};
use serde_json::Value;

use crate::{
    check::Field,
    fill::{fill_entries, nullify_empty, round_quantities, visit},
    kind::Kind,
    pod::resources,
    table::{NAME_AND_CREATED_AT, name_and_created_at},
};

const LISTS: [&str; 5] = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];

pub static LIMIT_RANGE: Kind = Kind {
    defaults: |range| {
        visit(range, "spec.limits", &mut default_limit);
        nullify_empty(range.field("spec"), "limits");
    },
    prepare_create: |range| {
        let uid = range["metadata"]["uid"].clone();
        range.field("metadata").set_default("name", uid);
    },
    validate: |range, _| validate(range.at("spec.limits")),
    creates_on_update: true,
    columns: NAME_AND_CREATED_AT,
    cells: name_and_created_at,
    ..Kind::PLAIN
};

fn default_limit(limit: &mut Value) {
    if limit["type"] == "Container" {
        for (list, from) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            fill_entries(limit, list, &limit[from].clone());
        }
    }
    LISTS.iter().for_each(|list| round_quantities(limit, list));
}

fn validate(limits: Field) {
    let mut seen = BTreeSet::new();
    for limit in limits.each() {
        let kind = limit.at("type");
        kind.syntax(names::qualified_name);
        let is_standard = ["Pod", "Container", "PersistentVolumeClaim"].contains(&kind.str());
        if !is_standard && !kind.str().contains('/') && names::qualified_name(kind.str()).is_empty() {
            kind.invalid("must be a standard limit type or fully qualified");
        }
        kind.unique(&mut seen);
        let mut named = BTreeSet::new();
        for list in LISTS.map(|list| (list, limit.at(list))) {
            if kind.str() == "Pod" && list.0.starts_with("default") {
                list.1.forbid("may not be specified when `type` is 'Pod'");
                continue;
            }
            for (name, _) in list.1.value.entries() {
                match kind.str() {
                    "Pod" | "Container" => resources::validate_container_name(name, list.1.key(name)),
                    _ => resources::validate_name(name, list.1.key(name)),
                }
                named.insert(name);
            }
        }
        if kind.str() == "PersistentVolumeClaim"
            && limit["min"]["storage"].is_null()
            && limit["max"]["storage"].is_null()
        {
            limit
                .at("limits")
                .required("either minimum or maximum storage value is required, but neither was provided");
        }
        named.into_iter().for_each(|name| validate_order(limit, name));
    }
}

/// The amounts of one resource must rise from `min` through the defaults to `max`.
fn validate_order(limit: Field, name: &str) {
    let [max, min, default, request, ratio] =
        LISTS.map(|list| limit[list][name].is_set().then(|| Quantity::of(&limit[list][name])));
    let report = |list: &str, detail: String| limit.at(list).key(name).invalid(&detail);
    for (list, shown, (lower_name, lower), (upper_name, upper)) in [
        ("min", "min", ("min", min), ("max", max)),
        ("defaultRequest", "defaultRequest", ("min", min), ("default request", request)),
        ("defaultRequest", "defaultRequest", ("default request", request), ("max", max)),
        ("defaultRequest", "defaultRequest", ("default request", request), ("default limit", default)),
        ("default", "min", ("min", min), ("default", default)),
        ("default", "max", ("default", default), ("max", max)),
    ] {
        if let Some((lower, upper)) = lower.zip(upper).filter(|(lower, upper)| lower > upper) {
            let detail = format!("{lower_name} value {lower} is greater than {upper_name} value {upper}");
            limit.at(list).key(name).invalid_as(&limit[shown][name], &detail);
        }
    }
    if let Some(ratio) = ratio.filter(|ratio| ratio.millis() < 1000) {
        report("maxLimitRequestRatio", format!("ratio {ratio} is less than 1"));
    }
    if let (Some(ratio), Some(min), Some(max)) = (ratio, min, max) {
        let widest = max.millis() as f64 / min.millis() as f64;
        if ratio.millis() as f64 / 1000.0 > widest {
            report("maxLimitRequestRatio", format!("ratio {ratio} is greater than max/min = {widest:.6}"));
        }
    }
    if let Some((default, request)) = default.zip(request).filter(|(default, request)| default != request)
        && !resources::can_overcommit(name)
    {
        report(
            "defaultRequest",
            format!("default value {default} must equal to defaultRequest value {request} in {name}"),
        );
    }
}
