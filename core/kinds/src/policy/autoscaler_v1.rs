//! HorizontalPodAutoscalers as `autoscaling/v1` serves them: a CPU target, with all else kept in annotations.

use muster_model::{
    Json,
    schema::{conform, table},
};
use serde_json::{Map, Value, json};

use super::autoscaler::{DEFAULT_CPU_PERCENT, SOURCES, cpu_metric};
use crate::{Conversion, check::dig};

pub static CONVERSION: Conversion = Conversion { stored_as: ("autoscaling", "v2"), to_stored, from_stored };

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

/// The fields of a metric's source: the sources that have it, its name in v1, and its path in v2.
/// `*` stands for `target` in a spec and `current` in a status.
const FIELDS: [(&[&str], &str, &str); 10] = [
    (&["resource", "containerResource"], "name", "name"),
    (&["containerResource"], "container", "container"),
    (&["resource", "containerResource"], "*AverageUtilization", "*.averageUtilization"),
    (&["resource", "containerResource", "pods", "external"], "*AverageValue", "*.averageValue"),
    (&["object", "external"], "*Value", "*.value"),
    (&["object"], "averageValue", "*.averageValue"),
    (&["object"], "target", "describedObject"),
    (&["object", "pods", "external"], "metricName", "metric.name"),
    (&["object", "pods"], "selector", "metric.selector"),
    (&["external"], "metricSelector", "metric.selector"),
];

#[derive(Clone, Copy, PartialEq)]
enum Version {
    V1,
    V2,
}

fn convert_metric(metric: &Value, side: &str, into: Version) -> Value {
    let mut converted = json!({"type": metric["type"]});
    for (_, source) in SOURCES.iter().filter(|(_, source)| metric[source].is_set()) {
        for (_, v1, v2) in FIELDS.iter().filter(|(sources, ..)| sources.contains(source)) {
            let (from, to) = if into == Version::V1 { (v2, v1) } else { (v1, v2) };
            let value = dig(&metric[source], &from.replace('*', side));
            let to = to.replace('*', side);
            if value.is_set() {
                *to.split('.').fold(converted.field(source), |parent, name| parent.field(name)) = value.clone();
            }
        }
        if into == Version::V2 && side == "target" {
            let target = converted.field(source).field("target");
            let kinds = [("averageUtilization", "Utilization"), ("averageValue", "AverageValue")];
            target.set("type", kinds.iter().find(|(name, _)| target[name].is_set()).map_or("Value", |(_, kind)| kind));
        }
    }
    converted
}

/// The behaviour annotation has Go's field names, which start with a capital.
fn recased(value: &Value, recase: fn(&str) -> String) -> Value {
    let rename = |name: &str| name.split_at_checked(1).map_or(String::new(), |(first, rest)| recase(first) + rest);
    match value {
        Value::Array(items) => items.iter().map(|item| recased(item, recase)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (rename(name), recased(field, recase))).collect(),
        other => other.clone(),
    }
}

fn cpu_percent(metric: &Value, side: &str) -> Option<i64> {
    metric["resource"][side]["averageUtilization"].as_i64().filter(|_| metric["resource"]["name"] == "cpu")
}

fn from_stored(mut scaler: Value) -> Value {
    let metrics = scaler.field("spec").unset("metrics");
    let behavior = scaler.field("spec").unset("behavior");
    let current = scaler.field("status").unset("currentMetrics");
    let conditions = scaler.field("status").unset("conditions");
    let cpu = |metrics: &Value, side| metrics.items().iter().find_map(|metric| cpu_percent(metric, side));
    scaler.field("spec").set("targetCPUUtilizationPercentage", cpu(&metrics, "target"));
    scaler.field("status").set("currentCPUUtilizationPercentage", cpu(&current, "current"));
    scaler.field("status").set_default("currentReplicas", 0);
    let others = metrics.items().iter().filter(|metric| cpu_percent(metric, "target").is_none());
    for (key, kept) in [
        (METRICS, others.map(|metric| convert_metric(metric, "target", Version::V1)).collect()),
        (
            CURRENT_METRICS,
            current.items().iter().map(|metric| convert_metric(metric, "current", Version::V1)).collect(),
        ),
        (CONDITIONS, conditions),
        (BEHAVIOR, recased(&behavior, str::to_uppercase)),
    ] {
        if !crate::check::is_blank(&kept) {
            scaler.field("metadata").field("annotations").set(key, kept.to_string());
        }
    }
    scaler.set("apiVersion", "autoscaling/v1");
    scaler
}

fn to_stored(mut scaler: Value) -> Value {
    let mut annotations = scaler.field("metadata").unset("annotations");
    let mut take = |key| serde_json::from_str::<Value>(annotations.unset(key).str()).unwrap_or_default();
    let [metrics, current, conditions, behavior] = [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR].map(&mut take);
    scaler.field("metadata").set("annotations", annotations);
    scaler.set("apiVersion", "autoscaling/v2");
    let target = scaler.field("spec").unset("targetCPUUtilizationPercentage").as_i64().map(cpu_metric);
    let used = scaler.field("status").unset("currentCPUUtilizationPercentage").as_i64();
    let used = used.map(
        |percent| json!({"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": percent}}}),
    );
    scaler.field("spec").set("metrics", Value::from_iter(target.clone()));
    scaler.field("status").set("currentMetrics", used.map(|metric| vec![metric]));

    let mut whole = scaler.clone();
    let metrics = metrics.items().iter().map(|metric| convert_metric(metric, "target", Version::V2));
    whole.field("spec").set("metrics", Value::from_iter(metrics.chain(target)));
    whole.field("spec").set("behavior", recased(&behavior, str::to_lowercase));
    whole.field("status").set("conditions", conditions);
    if current.is_set() {
        let current = current.items().iter().map(|metric| convert_metric(metric, "current", Version::V2));
        whole.field("status").set("currentMetrics", Value::from_iter(current));
    }
    // The annotations are free text. If they do not fit the type they are ignored, as in Kubernetes.
    let mut stored = conformed(whole).or_else(|| conformed(scaler)).unwrap_or(Value::Object(Map::new()));
    // Kubernetes gives this default as it converts, which shows in what an apply across versions removes.
    stored.field("spec").set_default("metrics", vec![cpu_metric(DEFAULT_CPU_PERCENT)]);
    stored
}

fn conformed(mut scaler: Value) -> Option<Value> {
    conform(&mut scaler, table().kind("autoscaling/v2", "HorizontalPodAutoscaler")?).ok()?;
    Some(scaler)
}
