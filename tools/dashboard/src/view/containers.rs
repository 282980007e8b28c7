//! The containers of a Pod or a template, and the log of each.

use muster_catalog::WorkloadKind;
use muster_explain::{Health, Object};
use muster_model::Json;
use muster_pod_behaviour::story::Story;
use serde_json::{Value, json};

use crate::mirror::shortened;

const MAX_CONTAINERS: usize = 30;
/// Each list of a Pod's spec, the list of its statuses, and what the page calls its members.
const LISTS: [(&str, &str, &str); 3] = [
    ("initContainers", "initContainerStatuses", "init"),
    ("containers", "containerStatuses", ""),
    ("ephemeralContainers", "ephemeralContainerStatuses", "ephemeral"),
];

pub fn is_pod(object: &Object) -> bool {
    object.group().is_empty() && object.kind == "Pod"
}

/// A Pod's spec, or that of a workload's template. It is `null` for any other object.
pub fn pod_spec_of<'a>(object: &Object, value: &'a Value) -> &'a Value {
    if is_pod(object) {
        return &value["spec"];
    }
    let workload = WorkloadKind::named(&object.kind).filter(|kind| kind.group == object.group());
    workload.and_then(|kind| value.pointer(kind.pod_spec)).unwrap_or(&Value::Null)
}

pub fn of(object: &Object, value: &Value) -> Vec<Value> {
    let spec = pod_spec_of(object, value);
    let mut rows = Vec::new();
    for (list, statuses, role) in LISTS {
        for container in spec[list].items().iter().take(MAX_CONTAINERS) {
            let status = value["status"][statuses].items().iter().find(|status| status["name"] == container["name"]);
            let state = status.map(state_of);
            rows.push(json!({
                "name": container["name"],
                "role": role,
                "image": shortened(container["image"].str()),
                "health": state.as_ref().map(|(health, _)| health),
                "state": state.as_ref().map(|(_, text)| text),
                "restarts": status.map(|status| status["restartCount"].int()),
                "ports": container["ports"].items().iter().map(port).collect::<Vec<_>>(),
                "requests": container["resources"]["requests"],
                "limits": container["resources"]["limits"],
            }));
        }
    }
    rows
}

fn state_of(status: &Value) -> (Health, String) {
    let state = &status["state"];
    if let Some(code) = state["terminated"]["exitCode"].as_i64() {
        let health = if code == 0 { Health::Healthy } else { Health::Failing };
        return (health, format!("Exited with {code}"));
    }
    match state["waiting"]["reason"].as_str() {
        Some(reason @ ("ContainerCreating" | "PodInitializing")) => (Health::Progressing, reason.into()),
        Some(reason) => (Health::Failing, shortened(reason)),
        None if status["ready"].is_true() => (Health::Healthy, "Running".into()),
        None => (Health::Progressing, "Running, not ready".into()),
    }
}

fn port(port: &Value) -> String {
    let number = format!("{}/{}", port["containerPort"], port["protocol"].str());
    match port["name"].as_str() {
        Some(name) => format!("{name} {number}"),
        None => number,
    }
}

/// What `kubectl logs` would give for each container: its lines, or why there are none.
pub fn logs(pod: &Object) -> Value {
    let value = pod.value();
    let containers = LISTS.iter().flat_map(|(list, ..)| value["spec"][list].items()).take(MAX_CONTAINERS);
    let log = |container: &Value| match Story::begin(&value, container["name"].str(), false) {
        Ok((_, lines)) => {
            let lines: Vec<_> = lines.iter().map(|line| (line.at, shortened(&line.text))).collect();
            json!({"name": container["name"], "lines": lines})
        }
        Err(refusal) => json!({"name": container["name"], "refusal": shortened(&refusal.message)}),
    };
    json!({"pod": pod.target(), "containers": containers.map(log).collect::<Vec<_>>()})
}
