//! HorizontalPodAutoscalers, as `autoscaling/v2` has them.

use muster_model::{Json, Quantity, Time, names};
use serde_json::{Value, json};

use crate::{
    Column,
    check::Field,
    fill::visit,
    kind::Kind,
    syntax,
    table::{AGE, NAME, age, joined, or_none, row, scalar_or},
};

pub const DEFAULT_CPU_PERCENT: i64 = 80;
const POSITIVE: &str = "must be greater than 0";
/// Each type of metric, and the field that describes one.
pub const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub static AUTOSCALER: Kind = Kind {
    checks_prefix_on_update: false,
    defaults,
    prepare_create: |scaler| scaler.set("status", json!({"desiredReplicas": 0, "currentMetrics": null})),
    validate: |scaler, _| validate(scaler.at("spec")),
    validate_status: |status, _, _| {
        status.at("currentReplicas").not_negative();
        status.at("desiredReplicas").not_negative();
    },
    columns: &[
        NAME,
        Column::text("Reference", "What it scales."),
        Column::text("Targets", "The current and the target value of each metric."),
        Column::text("MinPods", "The fewest replicas that it sets."),
        Column::text("MaxPods", "The most replicas that it sets."),
        Column::text("Replicas", "How many replicas there are."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

pub fn cpu_metric(percent: i64) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}})
}

fn defaults(scaler: &mut Value) {
    let spec = scaler.field("spec");
    spec.set_default("minReplicas", 1);
    if spec["metrics"].is_null() {
        spec.list("metrics").push(cpu_metric(DEFAULT_CPU_PERCENT));
    }
    visit(spec, "behavior", &mut |behavior| {
        let policy = |kind: &str, value: i64| json!({"type": kind, "value": value, "periodSeconds": 15});
        behavior.field("scaleUp").set_default("stabilizationWindowSeconds", 0);
        for (direction, policies) in
            [("scaleUp", vec![policy("Pods", 4), policy("Percent", 100)]), ("scaleDown", vec![policy("Percent", 100)])]
        {
            let rules = behavior.field(direction);
            rules.set_default("selectPolicy", "Max");
            rules.set_default("policies", policies);
            // Behind a feature gate that is off by default.
            rules.unset("tolerance");
        }
    });
}

fn validate(spec: Field) {
    spec.at("minReplicas").at_least(1, "must be greater than or equal to 1");
    spec.at("maxReplicas").at_least(1, POSITIVE);
    spec.at("maxReplicas").at_least(spec["minReplicas"].int(), "must be greater than or equal to `minReplicas`");
    let target = spec.at("scaleTargetRef");
    validate_reference(target);
    let version = target.at("apiVersion");
    if version.str().matches('/').count() > 1 {
        version.invalid(&format!("unexpected GroupVersion string: {}", version.str()));
    } else if target["kind"] != "ReplicationController"
        && version.str().split_once('/').is_none_or(|(group, _)| group.is_empty())
    {
        version.invalid("apiVersion must specify API group");
    }
    let metrics = spec.at("metrics");
    metrics.each().for_each(validate_metric);
    let scales_from_zero = metrics.items().iter().any(|metric| matches!(metric["type"].str(), "Object" | "External"));
    if spec["minReplicas"] == 0 && !scales_from_zero {
        metrics.forbidden("must specify at least one Object or External metric to support scaling to zero replicas");
    }
    [spec.some("behavior.scaleUp"), spec.some("behavior.scaleDown")].into_iter().flatten().for_each(validate_rules);
}

fn validate_reference(reference: Field) {
    reference.at("kind").need_syntax(syntax::path_segment);
    reference.at("name").need_syntax(syntax::path_segment);
}

fn validate_metric(metric: Field) {
    let kind = metric.at("type");
    kind.need_because("must specify a metric source type");
    kind.one_of(&["ContainerResource", "External", "Object", "Pods", "Resource"]);
    let mut present: Vec<_> = SOURCES.iter().map(|(_, name)| *name).filter(|name| metric[name].is_set()).collect();
    if let Some(name) = present.first() {
        validate_source(name, metric.at(name));
    }
    let expected = SOURCES.iter().find(|(known, _)| *known == kind.str()).map(|(_, name)| *name);
    if let Some(name) = expected {
        metric.at(name).need_because("must populate information for the given metric source");
    }
    present.sort_unstable();
    for name in present.iter().filter(|name| present.len() > 1 && Some(**name) != expected) {
        metric.at(name).forbidden("must populate the given metric source only");
    }
}

fn validate_source(name: &str, source: Field) {
    let is_resource = matches!(name, "resource" | "containerResource");
    if name == "object" {
        validate_reference(source.at("describedObject"));
    }
    if !is_resource && source.at("metric.name").need_because("must specify a metric name") {
        source.at("metric.name").syntax(syntax::path_segment);
    }
    if is_resource && source.at("name").need_because("must specify a resource name") && name == "containerResource" {
        crate::pod::resources::validate_container_name(source["name"].str(), source.at("name"));
    }
    if name == "containerResource" && source.at("container").need_because("must specify a container") {
        source.at("container").syntax(names::dns_label);
    }
    let target = source.at("target");
    validate_target(target);
    let [value, average, utilization] = ["value", "averageValue", "averageUtilization"].map(|name| target.at(name));
    match (name, value.is_set(), average.is_set(), utilization.is_set()) {
        ("object", false, false, _) => average.required("must set either a target value or averageValue"),
        ("external", false, false, _) => {
            average.required("must set either a target value for metric or a per-pod target")
        }
        ("external", true, true, _) => {
            value.forbidden("may not set both a target value for metric and a per-pod target")
        }
        ("pods", _, false, _) => average.required("must specify a positive target averageValue"),
        (_, _, false, false) if is_resource => {
            utilization.required("must set either a target raw value or a target utilization")
        }
        (_, _, true, true) if is_resource => {
            average.forbidden("may not set both a target raw value and a target utilization")
        }
        _ => {}
    }
}

fn validate_target(target: Field) {
    let kind = target.at("type");
    kind.need_because("must specify a metric target type");
    if !["Utilization", "Value", "AverageValue"].contains(&kind.str()) {
        kind.invalid("must be either Utilization, Value, or AverageValue");
    }
    for amount in [target.some("value"), target.some("averageValue")].into_iter().flatten() {
        if Quantity::of(&amount) <= Quantity::ZERO {
            amount.invalid("must be positive");
        }
    }
    target.at("averageUtilization").allow_at_least(1, POSITIVE);
}

fn validate_rules(rules: Field) {
    let at_most = |field: Field, most: i64| {
        if field.int() > most {
            field.invalid(&format!("must be less than or equal to {most}"));
        }
    };
    rules.at("stabilizationWindowSeconds").allow_at_least(0, "must be greater than or equal to zero");
    at_most(rules.at("stabilizationWindowSeconds"), 3600);
    rules.at("selectPolicy").allow_one_of(&["Disabled", "Max", "Min"]);
    if rules["policies"].items().is_empty() {
        rules.at("policies").required("must specify at least one Policy");
    }
    for policy in rules.at("policies").each() {
        policy.at("type").one_of(&["Percent", "Pods"]);
        policy.at("value").at_least(1, "must be greater than zero");
        policy.at("periodSeconds").at_least(1, "must be greater than zero");
        at_most(policy.at("periodSeconds"), 1800);
    }
}

fn progress(metric: &Value, status: &Value) -> String {
    let Some((_, name)) = SOURCES.iter().find(|(kind, _)| metric["type"] == *kind) else {
        return "<unknown type>".into();
    };
    let source = &metric[name];
    let current = &status[name]["current"];
    let pair = |field: &str, unit: &str| {
        let shown =
            |value: &Value, missing: &str| if value.is_set() { scalar_or(value, "") + unit } else { missing.into() };
        format!("{}/{}", shown(&current[field], "<unknown>"), shown(&source["target"][field], "<auto>"))
    };
    match (*name, source["target"]["averageValue"].is_set()) {
        ("pods", _) => pair("averageValue", ""),
        ("object" | "external", true) => pair("averageValue", "") + " (avg)",
        ("object" | "external", false) => pair("value", ""),
        (_, true) => format!("{}: {}", source["name"].str(), pair("averageValue", "")),
        (_, false) => format!("{}: {}", source["name"].str(), pair("averageUtilization", "%")),
    }
}

fn cells(scaler: &Value, now: Time) -> Vec<Value> {
    let spec = &scaler["spec"];
    let status = &scaler["status"];
    let metrics = spec["metrics"].items();
    let shown =
        metrics.iter().enumerate().take(2).map(|(index, metric)| progress(metric, &status["currentMetrics"][index]));
    let more = if metrics.len() > 2 { format!(" + {} more...", metrics.len() - 2) } else { String::new() };
    row![
        scaler,
        format!("{}/{}", spec["scaleTargetRef"]["kind"].str(), spec["scaleTargetRef"]["name"].str()),
        or_none(&(joined(shown, ", ") + &more)),
        scalar_or(&spec["minReplicas"], "<unset>"),
        spec["maxReplicas"].int(),
        status["currentReplicas"].int(),
        age(scaler, now),
    ]
}
