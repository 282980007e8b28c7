//! Gives each Pod the overhead, the node selector and the tolerations of its RuntimeClass.

use muster_model::{Json, Quantity, Status, quote};
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::Halt;

const CLASSES: &str = "runtimeclasses.node.k8s.io";
const OTHER_OVERHEAD: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
const STRAY_OVERHEAD: &str = "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";

pub struct RuntimeClasses;

impl Plugin for RuntimeClasses {
    fn name(&self) -> &'static str {
        "RuntimeClass"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("pods")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[CLASSES])
    }

    fn mutate(&self, request: &Admission, pod: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        let class = class_of(request, pod)?;
        Ok(apply(&class, pod.field("spec")).map_err(|why| refusal(request, pod, &why))?)
    }

    fn validate(&self, request: &Admission, pod: &Value, _: Option<&Value>) -> Result<(), Halt> {
        let class = class_of(request, pod)?;
        if is_same_overhead(&class["overhead"]["podFixed"], &pod["spec"]["overhead"]) {
            return Ok(());
        }
        Err(refusal(request, pod, if class["overhead"].is_set() { OTHER_OVERHEAD } else { STRAY_OVERHEAD }).into())
    }
}

/// Null for a Pod that names no class.
fn class_of(request: &Admission, pod: &Value) -> Result<Value, Status> {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str() else { return Ok(Value::Null) };
    match request.cluster.objects.get(CLASSES, "", name) {
        Some(class) => class.value(),
        None => Err(refusal(request, pod, &format!("pod rejected: RuntimeClass {} not found", quote(name)))),
    }
}

fn refusal(request: &Admission, pod: &Value, why: &str) -> Status {
    request.forbid(pod, why).due_to("RuntimeClass", pod["spec"]["runtimeClassName"].str()).depending_on([CLASSES])
}

fn apply(class: &Value, spec: &mut Value) -> Result<(), String> {
    if let Some(overhead) = class.get("overhead") {
        if spec["overhead"].is_set() && !is_same_overhead(&overhead["podFixed"], &spec["overhead"]) {
            return Err(OTHER_OVERHEAD.into());
        }
        spec.set("overhead", overhead["podFixed"].clone());
    }
    let Some(scheduling) = class.get("scheduling") else { return Ok(()) };
    for (key, wanted) in scheduling["nodeSelector"].entries() {
        if let Some(given) = spec["nodeSelector"][key].as_str().filter(|given| *given != wanted.str()) {
            return Err(format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {}; pod.spec.nodeSelector[{key}] = {given}",
                wanted.str()
            ));
        }
        spec.field("nodeSelector").set(key, wanted.clone());
    }
    let tolerations = without_redundant(&[spec["tolerations"].items(), scheduling["tolerations"].items()].concat());
    spec.set("tolerations", (!tolerations.is_empty()).then_some(tolerations));
    Ok(())
}

fn is_same_overhead(one: &Value, other: &Value) -> bool {
    let is_in_other =
        |(name, amount): (&String, &Value)| other.get(name).map(Quantity::of) == Some(Quantity::of(amount));
    one.entries().count() == other.entries().count() && one.entries().all(is_in_other)
}

/// Leaves out each toleration that another covers. Of equal ones the first stays.
fn without_redundant(all: &[Value]) -> Vec<Value> {
    let mut kept: Vec<Value> = Vec::new();
    for (index, toleration) in all.iter().enumerate() {
        let later = all[index + 1..].iter().filter(|later| *later != toleration);
        if !kept.iter().chain(later).any(|other| covers(other, toleration)) {
            kept.push(toleration.clone());
        }
    }
    kept
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let takes_any_value = wide["operator"] == "Exists";
    let covers_key = wide["key"] == narrow["key"] || (wide["key"].is_null() && takes_any_value);
    let covers_effect = wide["effect"] == narrow["effect"] || wide["effect"].is_null();
    let covers_time = match wide["tolerationSeconds"].as_i64() {
        Some(most) if wide["effect"] == "NoExecute" => {
            narrow["tolerationSeconds"].as_i64().is_some_and(|it| it <= most)
        }
        _ => true,
    };
    let covers_value = takes_any_value || (narrow["operator"] == "Equal" && wide["value"] == narrow["value"]);
    wide == narrow || (covers_key && covers_effect && covers_time && covers_value)
}
