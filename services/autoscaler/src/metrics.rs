//! How many replicas one metric asks for.

use muster_model::{Json, Quantity, quantity::Format};
use muster_pod_behaviour::{Container, MeteredPod, Usage};
use serde_json::{Value, json};

use crate::view::{Metric, ResourceMetric};

/// A ratio of usage to target that is this near to one changes nothing.
const TOLERANCE: f64 = 0.1;

/// A Pod of the target, with its usage if it runs.
pub type Sample<'a> = (&'a MeteredPod, Option<Usage>);

pub struct Proposal {
    pub replicas: i64,
    /// What messages call the metric.
    pub name: String,
    pub status: Value,
}

pub struct Failure {
    pub reason: String,
    pub why: String,
    /// What the summary of all failures calls the metric.
    pub name: String,
}

pub fn propose(metric: &Metric, samples: &[Sample], current: i64) -> Result<Proposal, Failure> {
    let failure = |name, why| Failure { reason: format!("FailedGet{}Metric", metric.r#type), name, why };
    let Some(source) = &metric.resource else {
        let name = metric.custom["metric"]["name"].str();
        let why = format!("unable to get metric {name}: Muster serves no custom or external metrics");
        return Err(failure(metric.r#type.to_lowercase(), why));
    };
    let resource = &source.name;
    let is_share = source.target.average_value.is_none();
    let (replicas, reading) = calculate(source, samples, current).map_err(|why| {
        let why = format!("failed to get {resource} {}: {why}", if is_share { "utilization" } else { "usage" });
        failure(format!("{resource} {}", if source.container.is_some() { "container" } else { "resource" }), why)
    })?;

    let mut described = json!({"name": resource, "current": reading});
    described.set("container", source.container.as_deref());
    let (field, scope) =
        if source.container.is_some() { ("containerResource", "container ") } else { ("resource", "") };
    let name = match is_share {
        true => format!("{resource} {scope}resource utilization (percentage of request)"),
        false => format!("{resource} resource"),
    };
    Ok(Proposal { replicas, name, status: json!({"type": metric.r#type, field: described}) })
}

/// Sums over some Pods, in thousandths.
#[derive(Clone, Copy, Default)]
struct Totals {
    pods: i128,
    usage: i128,
    requests: i128,
}

impl Totals {
    fn plus(self, other: Self) -> Self {
        Self { pods: self.pods + other.pods, usage: self.usage + other.usage, requests: self.requests + other.requests }
    }

    fn average(self) -> i64 {
        self.usage.checked_div(self.pods).unwrap_or(0).try_into().unwrap_or(i64::MAX)
    }

    fn percent(self) -> i32 {
        (self.usage * 100).checked_div(self.requests).unwrap_or(0).try_into().unwrap_or(i32::MAX)
    }
}

/// Gives the replicas, and the metric's present value.
///
/// Four Pods use 90% of their requests against a target of 60%: the ratio is 1.5, and 1.5 × 4 = 6 replicas. If two
/// more are not ready yet, they count as idle: 60% over six Pods is on target, so the size stays while they start.
fn calculate(source: &ResourceMetric, samples: &[Sample], current: i64) -> Result<(i64, Value), String> {
    let [measured, unready, missing] = totals(source, samples)?;
    let goal = &source.target;
    let ratio_of = |totals: Totals| match goal.average_value {
        Some(value) => totals.average() as f64 / value.millis() as f64,
        None => f64::from(totals.percent()) / goal.average_utilization as f64,
    };
    let first_ratio = ratio_of(measured);
    // Pods without a reading are taken to be idle when scaling up, and busy when scaling down.
    let assumed = if first_ratio > 1.0 {
        measured.plus(unready).plus(missing)
    } else {
        let usage = match goal.average_value {
            Some(value) => missing.pods * i128::from(value.millis()),
            None => missing.requests * i128::from(goal.average_utilization.max(100)) / 100,
        };
        measured.plus(Totals { usage, ..missing })
    };
    let ratio = ratio_of(assumed);
    let proportional = ((ratio * assumed.pods as f64).ceil() as i64).min(i32::MAX.into());
    // In a surge, or before all Pods are made, their number is not `current`. It must not turn the direction round.
    let replicas = match (first_ratio > 1.0, ratio) {
        (true, ratio) if ratio > 1.0 + TOLERANCE => proportional.max(current),
        (false, ratio) if ratio < 1.0 - TOLERANCE => proportional.min(current),
        _ => current,
    };

    let format = if source.name == "memory" { Format::Binary } else { Format::Decimal };
    let mut reading = json!({"averageValue": Quantity::from_millis(measured.average(), format)});
    reading.set("averageUtilization", goal.average_value.is_none().then(|| measured.percent()));
    Ok((replicas, reading))
}

/// Of the Pods that have a reading, those that are not ready for one, and those that lack one.
fn totals(source: &ResourceMetric, samples: &[Sample]) -> Result<[Totals; 3], String> {
    let resource = source.name.as_str();
    if samples.iter().all(|(_, usage)| usage.is_none()) {
        return Err(format!(
            "unable to get metrics for resource {resource}: no metrics returned from resource metrics API"
        ));
    }
    let [mut measured, mut unready, mut missing] = [Totals::default(); 3];
    for (pod, usage) in samples.iter().filter(|(pod, _)| !pod.metadata.is_deleting() && pod.phase() != "Failed") {
        let (group, usage) = match usage.and_then(|usage| usage_of(source, pod, usage)) {
            _ if pod.phase() == "Pending" => (&mut unready, 0),
            None => (&mut missing, 0),
            Some(_) if resource == "cpu" && !pod.is_ready() => (&mut unready, 0),
            Some(usage) => (&mut measured, usage.millis()),
        };
        let requests = if source.target.average_value.is_none() { request_of(source, pod)?.millis() } else { 0 };
        *group = group.plus(Totals { pods: 1, usage: usage.into(), requests: requests.into() });
    }
    match measured {
        Totals { pods: 0, .. } => Err("did not receive metrics for targeted pods (pods might be unready)".into()),
        Totals { requests: 0, .. } if source.target.average_value.is_none() => {
            Err("no metrics returned matched known pods".into())
        }
        _ => Ok([measured, unready, missing]),
    }
}

fn is_counted(source: &ResourceMetric, container: &Container) -> bool {
    source.container.as_ref().is_none_or(|name| *name == container.name)
}

/// `None` if the Pod lacks the container, or the resource is not measured.
fn usage_of(source: &ResourceMetric, pod: &MeteredPod, usage: Usage) -> Option<Quantity> {
    let position = pod.containers().position(|container| is_counted(source, container))?;
    let usage = if position == 0 { usage } else { Usage::default() };
    match source.name.as_str() {
        "cpu" => Some(usage.cpu),
        "memory" => Some(usage.memory),
        _ => None,
    }
}

fn request_of(source: &ResourceMetric, pod: &MeteredPod) -> Result<Quantity, String> {
    if let Some(whole) = pod.spec.resources.requests.get(&source.name).filter(|_| source.container.is_none()) {
        return Ok(*whole);
    }
    let request = |container: &Container| {
        container.resources.requests.get(&source.name).copied().ok_or_else(|| {
            format!("missing request for {} in container {} of Pod {}", source.name, container.name, pod.metadata.name)
        })
    };
    pod.containers().filter(|container| is_counted(source, container)).map(request).sum()
}
