//! An object's state in a few words, from its status alone.

use muster_catalog::{History, PodCounts, Runs, WorkloadKind};
use muster_model::{Json, Name, Time};
use muster_workload::{Phase, Pod};
use serde::Serialize;
use serde_json::Value;

use crate::{Object, object::condition};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Health {
    #[default]
    Healthy,
    Progressing,
    Failing,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub health: Health,
    /// Empty for a kind that has no state.
    pub text: String,
    /// Where a Pod is bound.
    pub node: Name,
    pub(crate) phase: Phase,
}

fn state(health: Health, text: impl Into<String>) -> State {
    State { health, text: text.into(), ..State::default() }
}

fn healthy_if(is_so: bool, otherwise: Health) -> Health {
    if is_so { Health::Healthy } else { otherwise }
}

impl State {
    pub(crate) fn of(object: &Object) -> Self {
        let own = match object.built_in_kind() {
            "Pod" => return pod(object),
            "Node" => node(&object.value()),
            "HorizontalPodAutoscaler" => autoscaler(&object.value()),
            "PodDisruptionBudget" => budget(&object.value()),
            "PersistentVolumeClaim" | "PersistentVolume" | "Namespace" => phased(&object.value()),
            "Service" => state(Health::Healthy, object.value()["spec"]["type"].str()),
            "" => custom(&object.value()),
            _ => object.workload().map(|kind| workload(kind, &object.value())).unwrap_or_default(),
        };
        if object.meta.is_deleting() { state(Health::Progressing, "Terminating") } else { own }
    }

    pub(crate) fn has_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Adds a remark if it applies.
    fn and(self, applies: bool, health: Health, remark: &str) -> Self {
        if applies { state(self.health.max(health), format!("{}, {remark}", self.text)) } else { self }
    }
}

fn pod(object: &Object) -> State {
    let pod: Pod = serde_json::from_slice(&object.json).unwrap_or_default();
    let (health, text) = match pod.phase {
        _ if object.meta.is_deleting() => (Health::Progressing, "Terminating".into()),
        Phase::Running if pod.is_ready() => (Health::Healthy, "Running".into()),
        Phase::Succeeded => (Health::Healthy, "Completed".into()),
        _ => unready_pod(&object.value()),
    };
    State { health, text, node: pod.node, phase: pod.phase }
}

/// In the words of `kubectl get pods`.
fn unready_pod(pod: &Value) -> (Health, String) {
    const STATUS_COLUMN: usize = 2;
    let cells = muster_kinds::rules("", "v1", "pods").map(|rules| rules.cells(pod, Time::default()));
    match cells.as_ref().and_then(|cells| cells.get(STATUS_COLUMN)).map_or("", Json::str) {
        "Pending" if condition(pod, "PodScheduled")["reason"] == "Unschedulable" => {
            (Health::Failing, "Pending, unschedulable".into())
        }
        "Running" => (Health::Progressing, "Running, not ready".into()),
        word @ ("Pending" | "ContainerCreating" | "PodInitializing" | "SchedulingGated") => {
            (Health::Progressing, word.into())
        }
        word if word.starts_with("Init:") && word.contains('/') => (Health::Progressing, word.into()),
        word => (Health::Failing, word.into()),
    }
}

fn workload(kind: &WorkloadKind, object: &Value) -> State {
    match kind.runs {
        Runs::Replicas | Runs::OnEachNode => long_running(kind, object),
        Runs::ToCompletion => job(object),
        Runs::OnSchedule => cron_job(object),
    }
}

fn long_running(kind: &WorkloadKind, object: &Value) -> State {
    let spec = &object["spec"];
    let status = &object["status"];
    let PodCounts { wanted, present, ready, available, updated } = kind.pod_counts(spec, status).unwrap_or_default();
    let strategy = &spec["updateStrategy"];
    let is_rolled = kind.history == Some(History::ReplicaSets) || strategy["type"] == "RollingUpdate";
    let is_behind = is_rolled && updated < present.min(wanted) - strategy["rollingUpdate"]["partition"].int();
    let is_seen = status["observedGeneration"].int() >= object["metadata"]["generation"].int();
    let is_whole = [present, ready, available] == [wanted; 3] && is_seen;
    let progress = condition(object, "Progressing");
    let failure = condition(object, "ReplicaFailure");
    let has_failed = failure["status"] == "True";
    state(healthy_if(is_whole, Health::Progressing), format!("{ready}/{wanted} ready"))
        .and(is_behind, Health::Progressing, &format!("{updated} up to date"))
        .and(spec["paused"].is_true(), Health::Progressing, "paused")
        .and(has_failed, Health::Failing, failure["reason"].str())
        .and(progress["status"] == "False", Health::Failing, progress["reason"].str())
}

fn job(job: &Value) -> State {
    let status = &job["status"];
    let failure = condition(job, "Failed");
    let tally = format!("{}/{} succeeded", status["succeeded"].int(), job["spec"]["completions"].as_i64().unwrap_or(1));
    if condition(job, "Complete")["status"] == "True" {
        state(Health::Healthy, format!("Complete, {tally}"))
    } else if failure["status"] == "True" {
        state(Health::Failing, format!("Failed, {}", failure["reason"].str()))
    } else if job["spec"]["suspend"].is_true() {
        state(Health::Progressing, format!("Suspended, {tally}"))
    } else {
        state(Health::Progressing, format!("{} active, {tally}", status["active"].int()))
    }
}

fn cron_job(cron_job: &Value) -> State {
    let spec = &cron_job["spec"];
    let active = cron_job["status"]["active"].items().len();
    let text = format!("{}, {active} active", spec["schedule"].str());
    state(Health::Healthy, text).and(spec["suspend"].is_true(), Health::Progressing, "suspended")
}

fn node(node: &Value) -> State {
    let is_ready = condition(node, "Ready")["status"] == "True";
    let is_silenced = node["metadata"]["annotations"][muster_model::keys::DOWN] == "true";
    state(healthy_if(is_ready, Health::Failing), if is_ready { "Ready" } else { "NotReady" })
        .and(is_ready && is_silenced, Health::Failing, "silent")
        .and(node["spec"]["unschedulable"].is_true(), Health::Progressing, "cordoned")
}

/// An autoscaler's reason while its target is at zero, where someone has put it on purpose.
pub(crate) const SCALING_DISABLED: &str = "ScalingDisabled";
/// Its reasons for lacking a metric that only an adapter serves, and so no simulated cluster.
pub(crate) const UNSERVED_METRICS: [&str; 3] =
    ["FailedGetPodsMetric", "FailedGetObjectMetric", "FailedGetExternalMetric"];

fn autoscaler(scaler: &Value) -> State {
    let (spec, target) = (&scaler["spec"], &scaler["spec"]["scaleTargetRef"]);
    let text = format!(
        "{}/{} at {} of {} to {}",
        target["kind"].str().to_lowercase(),
        target["name"].str(),
        scaler["status"]["currentReplicas"].int(),
        spec["minReplicas"].int(),
        spec["maxReplicas"].int(),
    );
    let conditions = ["AbleToScale", "ScalingActive"].map(|kind| condition(scaler, kind));
    let failure = conditions.into_iter().find(|condition| condition["status"] == "False");
    let reason = failure.map_or("", |it| it["reason"].str());
    let is_excused = reason == SCALING_DISABLED || UNSERVED_METRICS.contains(&reason);
    state(Health::Healthy, text).and(failure.is_some(), healthy_if(is_excused, Health::Failing), reason)
}

fn budget(budget: &Value) -> State {
    let [allowed, expected] = ["disruptionsAllowed", "expectedPods"].map(|field| budget["status"][field].int());
    let noun = if allowed == 1 { "disruption" } else { "disruptions" };
    state(healthy_if(allowed > 0 || expected == 0, Health::Failing), format!("{allowed} {noun} allowed"))
}

fn phased(object: &Value) -> State {
    match object["status"]["phase"].str() {
        phase @ "Pending" => state(Health::Progressing, phase),
        phase @ ("Lost" | "Failed") => state(Health::Failing, phase),
        phase => state(Health::Healthy, phase),
    }
}

/// The condition by which most operators say whether an object works, or `null`.
pub(crate) fn readiness(object: &Value) -> &Value {
    ["Ready", "Available"]
        .into_iter()
        .map(|kind| condition(object, kind))
        .find(|it| it.is_set())
        .unwrap_or(&Value::Null)
}

fn custom(object: &Value) -> State {
    let found = readiness(object);
    match (found["type"].str(), found["reason"].str()) {
        ("", _) => state(Health::Healthy, object["status"]["phase"].str()),
        (kind, _) if found["status"] == "True" => state(Health::Healthy, kind),
        (kind, reason) => state(Health::Failing, format!("Not{kind}")).and(!reason.is_empty(), Health::Failing, reason),
    }
}
